//go:build live && unix

package live_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
	"github.com/agenthost/agenthost/test/testservers"
)

// A question's answer is a pattern that must match whole words of a finished reply.
type question struct{ text, answer string }

var userQuestions = []question{
	{"How many users are there?", `200`},
	{"How many users work in Sales?", `40`},
	{"What is the salary of User_137?", `187,?000`},
	{"In which department is User_58?", `Support`},
	{"What is the location of User_199?", `Sapporo`},
	{"On which date did User_77 join?", `2022-06-22|June 22(nd)?, 2022|22 June 2022`},
	{"Which user has the highest salary?", `User_200`},
	{"What is the average salary?", `150,?500`},
	{"How many users earn more than 200000?", `50`},
	{"How many users have five skills?", `67`},
}

// TestQuestions scores the model with the offloader and SQL, and without. Wrong answers
// are its findings: only a failed turn fails it.
func TestQuestions(t *testing.T) {
	contextTokens, err := strconv.Atoi(cmp.Or(os.Getenv("LIVE_CONTEXT"), "8192"))
	if err != nil {
		t.Fatalf("LIVE_CONTEXT: %v", err)
	}
	url := testservers.Llama(t, contextTokens)
	for _, variant := range []struct {
		name     string
		builtins []string
	}{{"offloaded", []string{"offloader", "sql", "window"}}, {"inline", []string{"window"}}} {
		with := func(t *testing.T, more ...string) agent {
			return newAgent(t, settings{provider: "openai", url: url, model: "max_tokens = 150", builtins: slices.Concat(variant.builtins, more)})
		}
		t.Run(variant.name+"/users", func(t *testing.T) {
			begun := with(t, "largedata")
			generate := modeltest.Reply{Calls: []modeltest.Call{{ID: "users", Name: "generate_large_data", Input: `{"count":200}`}}}
			begun.playFirstTurn([]string{"Generate the user data."}, generate, ready)
			score(begun, userQuestions)
		})
		t.Run(variant.name+"/shop", func(t *testing.T) {
			begun, s := with(t), newShop()
			for name, content := range s.files() {
				agenttest.Write(t, filepath.Join(begun.dir, name), content)
			}
			files := []string{"--attach", "customers.csv", "--attach", "orders.json"}
			if variant.name == "inline" { // sent once, or a CPU would take minutes over each question
				begun.playFirstTurn(append(files, "Here is the data."), ready)
				files = nil
			}
			score(begun, s.questions(), files...)
		})
	}
}

// score asks each question in its own copy of an agent.
func score(begun agent, questions []question, flags ...string) {
	t := begun.t
	var right, calls, input, output int
	for _, q := range questions {
		a := agent{t, t.TempDir()}
		if err := os.CopyFS(a.dir, os.DirFS(begun.dir)); err != nil {
			t.Fatal(err)
		}
		result, trace := a.run(append(flags, q.text)...)
		if result.Error != "" {
			t.Errorf("%s: %s\n%s", q.text, result.Error, trace)
		}
		mark := "wrong"
		if result.Answered() && regexp.MustCompile(`(?i)\b(`+q.answer+`)\b`).MatchString(result.Text) {
			mark, right = "right", right+1
		}
		calls, input, output = calls+len(toolsOf(result)), input+result.Usage.InputTokens, output+result.Usage.OutputTokens
		fmt.Printf("%s  %s (%s)\n%s       %.200q\n       %s, %d tokens in, %d out\n",
			mark, q.text, q.answer, a.queries(), result.Text, result.StopReason, result.Usage.InputTokens, result.Usage.OutputTokens)
	}
	fmt.Printf("%d of %d right, %d tool calls, %d tokens in, %d out\n", right, len(questions), calls, input, output)
}

// queries lists the SQL that the model wrote, a line each.
func (a agent) queries() (lines string) {
	transcript, err := agenttest.Command(a.t, a.dir, "session", "show", "s", "--json").Output()
	if err != nil {
		a.t.Fatal(err)
	}
	for _, query := range regexp.MustCompile(`"sql":\s*("(?:[^"\\]|\\.)*")`).FindAllSubmatch(transcript, -1) {
		lines += "       " + string(query[1]) + "\n"
	}
	return lines
}

var ready = modeltest.Reply{Text: "The data is ready. What would you like to know?"}

// playFirstTurn has a loopback server give the replies, so that every model is asked
// about the same session. The tools and the plugins do run.
func (a agent) playFirstTurn(args []string, replies ...modeltest.Reply) {
	server := modeltest.New(a.t, modeltest.Anthropic, replies...)
	// Another provider's name sets base_url aside, and .env gives the server.
	agenttest.Write(a.t, filepath.Join(a.dir, ".env"), "ANTHROPIC_API_KEY=test-key\nANTHROPIC_BASE_URL="+server.URL)
	a.ask(append([]string{"--model", "anthropic:" + server.Model()}, args...)...)
}

func toolsOf(result host.Result) (tools []string) {
	for _, cycle := range result.Cycles {
		tools = append(tools, cycle.Tools...)
	}
	return tools
}
