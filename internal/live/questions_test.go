//go:build live && unix

package live_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/agenttest"
	"github.com/agenthost/agenthost/internal/modeltest"
	"github.com/agenthost/agenthost/internal/testservers"
)

// Each answer is a pattern that must match whole words of a finished reply.
var questions = []struct{ question, answer string }{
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

// TestQuestions scores the model on the 200 users, with the offloader and
// without. Wrong answers are its findings: only a failed turn fails it.
func TestQuestions(t *testing.T) {
	contextTokens, err := strconv.Atoi(cmp.Or(os.Getenv("LIVE_CONTEXT"), "8192"))
	if err != nil {
		t.Fatalf("LIVE_CONTEXT: %v", err)
	}
	url := testservers.Llama(t, contextTokens)
	for _, builtins := range [][]string{{"offloader", "window", "largedata"}, {"window", "largedata"}} {
		t.Run(strings.Join(builtins, "+"), func(t *testing.T) {
			begun := newAgent(t, settings{provider: "openai", url: url, model: "max_tokens = 100", builtins: builtins})
			generateUsers(begun)
			var right, calls, input, output int
			for _, q := range questions {
				// Copies of one session share their prefix in the server's cache.
				a := agent{t, t.TempDir()}
				if err := os.CopyFS(a.dir, os.DirFS(begun.dir)); err != nil {
					t.Fatal(err)
				}
				result, trace := a.run(q.question)
				if result.Error != "" {
					t.Errorf("%s: %s\n%s", q.question, result.Error, trace)
				}
				mark := "wrong"
				if result.Answered() && regexp.MustCompile(`\b(`+q.answer+`)\b`).MatchString(result.Text) {
					mark, right = "right", right+1
				}
				calls, input, output = calls+len(toolsOf(result)), input+result.Usage.InputTokens, output+result.Usage.OutputTokens
				fmt.Printf("%s  %s\n       %.200q\n       %s, tools %v, %d tokens in, %d out\n",
					mark, q.question, result.Text, result.StopReason, toolsOf(result), result.Usage.InputTokens, result.Usage.OutputTokens)
			}
			fmt.Printf("%d of %d right, %d tool calls, %d tokens in, %d out\n", right, len(questions), calls, input, output)
		})
	}
}

// generateUsers plays the session's first turn from a loopback server, so that
// every model is asked about the same result. The tool and the plugins do run.
func generateUsers(a agent) {
	server := modeltest.New(a.t, modeltest.Anthropic,
		modeltest.Reply{Calls: []modeltest.Call{{ID: "users", Name: "generate_large_data", Input: `{"count":200}`}}},
		modeltest.Reply{Text: "The data is ready. What would you like to know?"})
	// Another provider's name sets base_url aside, and .env gives the server.
	agenttest.Write(a.t, filepath.Join(a.dir, ".env"), "ANTHROPIC_API_KEY=test-key\nANTHROPIC_BASE_URL="+server.URL)
	a.ask("--model", "anthropic:"+server.Model(), "Generate the user data.")
}

func toolsOf(result host.Result) (tools []string) {
	for _, cycle := range result.Cycles {
		tools = append(tools, cycle.Tools...)
	}
	return tools
}
