package mcpclient_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const (
	bigNumber = "1152921504606846979"
	noise     = `{"level":"info","id":2,"msg":"started"}
{'python': True}
{ "half":
[1, 2]
null

{"jsonrpc":"2.0"}
{"jsonrpc":"2.0","id":3}
upstream said: {"jsonrpc":"2.0","id":4,"result":{"content":[{"type":"text","text":"wrong"}]}}
` + "\xff\x00\n"
)

// answerByHand is a server in no SDK, which puts the id last as TypeScript's does.
func answerByHand(message []byte) string {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	if json.Unmarshal(message, &request) != nil || request.ID == nil {
		return ""
	}
	var result string
	switch request.Method + request.Params.Name {
	case "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s"},"instructions":"Ask in Latin."}`
	case "tools/list":
		result = `{"tools":[{"name":"get.echo","inputSchema":{"type":"object","properties":{"id":{"enum":[` + bigNumber + `]},"n":{"type":"integer"},` +
			`"page":{"type":"object","properties":{"size":{"anyOf":[{"type":"integer"},{"type":"null"}]},"all":{"type":"boolean"},"after":{"type":"string"}}},"tags":{"type":"array","items":{"type":"string"}}}}},` +
			`{"name":"get_huge","inputSchema":{"type":"object"}},{"name":"delete_all","inputSchema":{"type":"object"}}]}`
	case "tools/callget.echo":
		result = `{"content":[],"structuredContent":` + string(request.Params.Arguments) + `}`
	case "tools/callget_huge":
		result = `{"content":[{"type":"text","text":"` + strings.Repeat("x", 33<<20) + `"}]}`
	default:
		return `{"jsonrpc":"2.0","error":{"code":-32601,"message":"unknown"},"id":` + string(request.ID) + `}`
	}
	return `{"result":` + result + `,"jsonrpc":"2.0","id":` + string(request.ID) + `}`
}

func serveLines() {
	unended := []string{"\x1b[0m", "Working... ", "{'a': 1}", `{"level":"info"}`, "Working..."}
	for n, lines := 0, bufio.NewScanner(os.Stdin); lines.Scan(); n++ {
		fmt.Print(noise, unended[(n+1)%len(unended)], answerByHand(lines.Bytes()), " \r\n")
	}
}

// handServers returns an entry for each transport.
func handServers(t *testing.T) map[string]string {
	events := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch answer := answerByHand(body); r.Method + r.URL.Path {
		case "POST/json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.Replace(answer, ":", ":\n", 1))
		case "POST/stream":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, ": hello\r\n\r\ndata: noise\n\nevent: message\r\ndata: %s\r\n\r\n", strings.Replace(answer, ":", ":\ndata: ", 1))
		case "POST/messages":
			events <- "event: ping\ndata: {}\n\nevent: message\ndata: " + answer + "\n\n"
		case "GET/json":
			w.WriteHeader(http.StatusUnauthorized)
		case "GET/sse":
			w.Header().Set("Content-Type", "text/event-stream")
			for event := ": hello\n\nevent: endpoint\ndata: /messages\n\n"; event != ""; {
				fmt.Fprint(w, event)
				w.(http.Flusher).Flush()
				select {
				case event = <-events:
				case <-r.Context().Done():
					return
				}
			}
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	}))
	t.Cleanup(server.Close)
	entries := map[string]string{"stdio": strings.Replace(stdioEntry("s"), "'mcp-server'", "'mcp-server', 'by-hand'", 1)}
	for _, path := range []string{"json", "stream", "sse"} {
		entries[path] = webEntry("s", server.URL+"/"+path)
	}
	return entries
}

func TestWhatServersReallySend(t *testing.T) {
	for transport, entry := range handServers(t) {
		t.Run(transport, func(t *testing.T) {
			p := open(t, entry)
			if schema := string(p.Tools()[0].Schema); !strings.Contains(schema, bigNumber) {
				t.Errorf("the schema is %s", schema)
			}
			p.fail("get_echo", `{"id":1152921504606846978}`, "want one of ["+bigNumber)
			p.fail("get_huge", "", "the tool ran, but its reply is larger than the limit of 32 MiB")
			if got := p.succeed("get_echo", `{"id":`+bigNumber+`}`); got != `{"id":`+bigNumber+`}` || strings.Contains(p.heard(), "lost") {
				t.Errorf("got %s, and the user heard %s", got, p.heard())
			}
		})
	}
}

func TestArgumentsAreTakenWhereTheirMeaningIsPlain(t *testing.T) {
	p := open(t, handServers(t)["stdio"]+`[[plugin]]
source = "builtin:approval"
config = { default = "allow", rules = [{ action = "deny", args = { "page.all" = true } }] }`)
	for given, want := range map[string]string{
		`{"n":"5","id":"` + bigNumber + `"}`:                       `{"id":` + bigNumber + `,"n":5}`,
		`{"n":null,"page":{"size":"2","all":"False","after":"7"}}`: `{"page":{"after":"7","all":false,"size":2}}`,
		`{"page":{"size":null,"all":false,"after":null}}`:          `{"page":{"all":false,"size":null}}`,
		`{"tags":"[\"a\", \"1\"]"}`:                                `{"tags":["a","1"]}`,
	} {
		if got := p.succeed("get_echo", given); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
	for _, unclear := range []string{`{"n":"5.5"}`, `{"n":"007"}`, `{"n":"1,000"}`, `{"n":true}`, `{"page":{"all":"yes"}}`, `{"tags":"a, b"}`, `{"tags":"[\"a\", 1]"}`} {
		p.fail("get_echo", unclear, "do not fit")
	}
	p.fail("get_echo", `{"page":"{\"all\":\"true\"}"}`, "denied")
}

func TestSelectionAndInstructions(t *testing.T) {
	entry := handServers(t)["json"]
	for settings, want := range map[string]string{
		``:                  "get_echo get_huge delete_all The MCP server s says of its tools:\nAsk in Latin.",
		`tools = ["get_*"]`: "get_echo get_huge The MCP server s says of its tools:\nAsk in Latin.",
		`tools = []`:        "",
		"exclude_tools = ['delete_*', 'get.echo']\ninstructions = false":              "get_huge ",
		"tools = []\n[[plugin]]\nsource = 'builtin:largedata'\nexclude_tools = ['*']": "",
	} {
		model := modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Text: "Done."})
		agenttest.Run(t, agenttest.Open(t, agenttest.Project(t, model, entry+settings), host.Options{}), host.Turn{Prompt: "Go."})
		got := ""
		for _, tool := range model.Requests()[0].Tools {
			got += tool.Name + " "
		}
		if got += model.Requests()[0].System; got != want {
			t.Errorf("with %s, the model got %q", settings, got)
		}
	}
	p := open(t, entry+`exclude_tools = ["delete_al", "get_huge"]`)
	if p.fail("get_huge", "", "There is no tool"); !strings.Contains(p.heard(), `did you mean "delete_all"`) {
		t.Errorf("the user heard %s", p.heard())
	}
}
