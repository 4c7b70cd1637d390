package contextplugins

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/charmap"

	"github.com/agenthost/agenthost/test/modeltest"
)

const headCountSQL = "SELECT department, COUNT(*) AS users FROM users GROUP BY department"

func query(sql string) modeltest.Script { return call(use("query_data", args{"sql": sql})) }

// cities has 3,376 rows, and is well over what fetch and read_file show at once.
func cities(names ...string) string {
	var out strings.Builder
	out.WriteString("id,city,remark\n")
	for i := range 3376 {
		fmt.Fprintf(&out, "%d,%s,nothing to report for this row so far\n", i+1, names[i%len(names)])
	}
	return out.String()
}

func TestHeadCountBySQLTakesAFifteenthOfTheBytes(t *testing.T) {
	t.Parallel()
	const task = "Count 200 users per department."
	for _, protocol := range protocols {
		without := start(t, setup{toml: window + largedata, protocol: protocol}).plan(users(200)).run(task)
		with := start(t, setup{toml: offloader + sql + window + largedata, protocol: protocol}).plan(users(200), query(headCountSQL)).run(task)
		if got := with.last().Last(); got != "department,users\nEngineering,40\nHR,40\nMarketing,40\nSales,40\nSupport,40" {
			t.Errorf("%s: the query gave %s", protocol, got)
		}
		t.Logf("%s: %d bytes with the offloader, %d without", protocol, with.sent(), without.sent())
		if 15*with.sent() > without.sent() {
			t.Errorf("%s: that is over a fifteenth", protocol)
		}
	}
}

func TestAQueryThatWasWrittenAsTextRunsOnceInATurn(t *testing.T) {
	t.Parallel()
	const written = `Here is the query: {"name": "query_data", "arguments": {"sql": "SELECT AVG(salary) pay FROM users"}}`
	write := func(*request) reply { return reply{Text: written} }
	for _, protocol := range protocols {
		run := start(t, setup{toml: offloader + sql + largedata, protocol: protocol}).plan(users(200), write, write).run("What is the average salary?")
		if got := run.last().Last(); len(run.accepted) != 3 || got != "pay\n150500" {
			t.Fatalf("%s: request %d ended with %q", protocol, len(run.accepted), got)
		}
		if said := modeltest.Text(run.last().Messages[3].Content); said != "Here is the query:" {
			t.Errorf("%s: of the reply's text, %q is left", protocol, said)
		}
	}
	if run := start(t, setup{toml: sql + "exclude_tools = ['query_data']\n"}).plan(write).run("Show a call."); len(run.accepted) != 1 {
		t.Errorf("a tool that is not on offer was called: %s", run.last().Last())
	}
}

func TestTheDefaultAgentAnswersAboutAttachments(t *testing.T) {
	t.Parallel()
	a := start(t, setup{protocol: modeltest.OpenAI})
	if err := os.Remove(filepath.Join(a.dir, "agent.toml")); err != nil {
		t.Fatal(err)
	}
	a.env = a.server.Env()
	a.write("trips.csv", cities("Oslo", "Rome"))
	a.write("places.json", `[{"city": "Oslo", "land": {"code": "NO"}}]`)
	run := a.plan(
		query("SELECT land_code, COUNT(*) n FROM trips JOIN places USING (city) GROUP BY 1"),
		retrieve(args{"reference": "trips.csv", "query": "length", "pattern": "", "line_range": nil, "context_lines": "", "offset": nil}),
	).run("How many went north?", "--model", "openai:local", "--attach", "trips.csv", "--attach", "places.json")

	prompt := run.accepted[0].Last()
	has(t, prompt, "\nTable trips, 3,376 rows:\n", " city: text 'Oslo'|'Rome'\n", "\nTable places, 1 row:\n")
	if len(prompt) > 1000 || !strings.HasSuffix(prompt, "How many went north?") {
		t.Errorf("the prompt is:\n%.1200s", prompt)
	}
	has(t, run.accepted[1].Last(), "land_code,n\nNO,1688")
	if got := run.last().Last(); got != "3376" {
		t.Errorf("by the file's name, jq gave %s", got)
	}
}

func TestDataIsStoredWholeFromEverySource(t *testing.T) {
	t.Parallel()
	legacy, err := charmap.Windows1251.NewEncoder().String(cities("Москва", "Казань", "Самара", "Тверь"))
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, legacy) }))
	defer web.Close()
	tools := mcp.NewServer(&mcp.Implementation{Name: "files"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "download"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "file:///trips.csv", Blob: []byte(legacy)}}}}, nil, nil
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	defer remote.Close()
	a := start(t, setup{toml: offloader + sql +
		builtin("fetch", "") + fmt.Sprintf("allow = { hosts = [%q] }\n", web.URL) +
		builtin("files", "") + "allow = { read = { \"/data\" = \"./data\" } }\n" +
		fmt.Sprintf("[[mcp]]\nname = 'remote'\nurl = %q\n", remote.URL)})
	a.write("data/trips.csv", legacy)

	ask := []modeltest.Script{
		query("SELECT COUNT(*), COUNT(DISTINCT city), SUM(city = 'Казань') FROM trips"),
		retrieve(args{"query": ".[0].city", "encoding": "koi8-r"}),
		call(use("retrieve_offloaded_content", args{"reference": "trips", "query": ".[0].city", "encoding": "koi8-r"})),
	}
	for name, get := range map[string]modeltest.Call{
		"fetch": use("fetch", args{"url": web.URL + "/trips.csv?v=1"}), "files": use("read_file", args{"path": "trips.csv"}), "mcp": use("download", args{}), "attach": {},
	} {
		steps, flags := append([]modeltest.Script{call(get)}, ask...), []string{"--session", name}
		if get.Name == "" {
			steps, flags = ask, append(flags, "--attach", "data/trips.csv")
		}
		requests := a.plan(steps...).run("Count them.", flags...).accepted
		requests = requests[len(requests)-4:]
		has(t, requests[0].Last(), "Table trips, 3,376 rows", "[Read as Windows-1251; it is not Unicode.]")
		has(t, requests[1].Last(), "\n3376,4,844\n")
		has(t, requests[2].Last(), `"лНЯЙБЮ"`)
		has(t, requests[3].Last(), `"лНЯЙБЮ"`)
	}
}

func TestChangesRunInCallOrder(t *testing.T) {
	t.Parallel()
	grant := "allow = { write = { \"/data\" = \"./data\" } }\n"
	a := start(t, setup{toml: builtin("files", "") + grant + sql + grant})
	calls := []modeltest.Call{use("write_file", args{"path": "a.csv", "content": "n,v\n0,a\n"})}
	for i, edit := range []string{"ab", "bc", "cd"} {
		calls = append(calls,
			use("edit_file", args{"path": "a.csv", "old": "0," + edit[:1], "new": "0," + edit[1:]}),
			use("write_file", args{"path": "a.csv", "content": fmt.Sprintf("%d,x\n", i+1), "append": true}))
	}
	calls = append(calls,
		use("export_data", args{"sql": "SELECT * FROM a", "path": "b.csv"}), use("move_file", args{"path": "b.csv", "to": "c/d.csv"}),
		use("delete_file", args{"path": "a.csv"}), use("list_files", args{"glob": "*.csv"}))
	results := a.plan(call(calls...)).run("Go.").last().Last()
	if got := a.read("data/c/d.csv"); got != "n,v\n0,d\n1,x\n2,x\n3,x\n" || !strings.HasSuffix(results, "/data:\nc/d.csv 20 B") {
		t.Errorf("the file holds %q, after:\n%s", got, results)
	}
}

func TestTheEncodingOfAttachedAndPipedTextIsNamedOrGiven(t *testing.T) {
	t.Parallel()
	a := start(t, setup{protocol: modeltest.OpenAI})
	a.write("note.txt", "\xa3\xf3d\x9f")
	guessed := a.run("caf\xe9", "--attach", "note.txt", "--session", "")
	has(t, guessed.last().Last(), "café", "£ódŸ", "[Read as Windows-1252")
	has(t, guessed.stderr, "stdin is not Unicode", "note.txt is not Unicode, and was read as Windows-1252")
	given := a.run("Krak\xf3w \xb3", "--attach", "note.txt", "--encoding", "windows-1250", "--session", "")
	has(t, given.last().Last(), "Kraków ł", "Łódź")
}
