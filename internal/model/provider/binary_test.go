package provider_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// These scenarios run the real binary on every provider, behind a server that
// refuses what the provider refuses.

type reply = modeltest.Reply

var providers = []string{"bedrock", "openai", "ollama", "anthropic"}

// A user has a folder, and a model that --model and the environment name.
type user struct {
	t        *testing.T
	dir      string
	provider string
	server   *modeltest.Server
	env      []string
}

func onEveryProvider(t *testing.T, scenario func(*testing.T, *user)) {
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) { scenario(t, &user{t: t, dir: t.TempDir(), provider: provider}) })
	}
}

func (u *user) serve(config modeltest.Config) {
	config.Protocol = modeltest.Protocol(strings.Replace(u.provider, "ollama", "openai", 1))
	u.server = modeltest.Serve(u.t, config)
	u.env = u.server.Env()
}

func (u *user) replies(replies ...reply) {
	u.serve(modeltest.Config{Script: modeltest.Replies(replies...)})
}

func (u *user) write(name, content string) { agenttest.Write(u.t, filepath.Join(u.dir, name), content) }

func (u *user) plugins(builtins ...string) {
	config := ""
	for _, name := range builtins {
		config += fmt.Sprintf("[[plugin]]\nsource = \"builtin:%s\"\n", name)
	}
	u.write("agent.toml", config)
}

// run runs a command that must exit with status.
func (u *user) run(status int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	command := agenttest.Command(u.t, u.dir, append(args, "--model", u.provider+":"+u.server.Model())...)
	var out, diagnostics strings.Builder
	command.Env, command.Stdout, command.Stderr = append(command.Env, u.env...), &out, &diagnostics
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) || command.ProcessState.ExitCode() != status {
		u.t.Fatalf("%q: %v, want status %d\n%s%s", args, err, status, &out, &diagnostics)
	}
	return out.String(), diagnostics.String()
}

// prints runs a command that must succeed, without a warning.
func (u *user) prints(want string, args ...string) {
	u.t.Helper()
	if stdout, stderr := u.run(0, args...); stdout != want || stderr != "" {
		u.t.Errorf("%q printed %q, and on stderr %q; want %q", args, stdout, stderr, want)
	}
}

// fails runs a command that must print nothing but one line of error.
func (u *user) fails(status int, fragment string, args ...string) {
	u.t.Helper()
	if stdout, stderr := u.run(status, args...); stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, fragment) {
		u.t.Errorf("%q printed %q, and on stderr %q; want one line with %q", args, stdout, stderr, fragment)
	}
}

func (u *user) result(status int, args ...string) (result host.Result) {
	u.t.Helper()
	stdout, _ := u.run(status, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		u.t.Fatal(err)
	}
	return result
}

func (u *user) lastRequest() *modeltest.Request {
	requests := u.server.Requests()
	return requests[len(requests)-1]
}

func (u *user) sent(fragments ...string) {
	u.t.Helper()
	for _, fragment := range fragments {
		if raw := string(u.lastRequest().Raw); !strings.Contains(raw, fragment) {
			u.t.Errorf("no %q in the request %.2000s", fragment, raw)
		}
	}
}

func generate(count int) []modeltest.Call {
	return []modeltest.Call{{Name: "generate_large_data", Input: fmt.Sprintf(`{"count":%d}`, count)}}
}

func TestRunNeedsNoConfigFile(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.replies(reply{Text: "東京です。"}, reply{Text: "Yes."})
		u.prints("東京です。\n", "run", "日本の首都は?")
		u.sent("日本の首都は?", "retrieve_offloaded_content")

		u.write(".env", strings.Join(u.env, "\r\n"))
		u.env = nil
		u.prints("Yes.\n", "run", "Is .env enough?")
	})
}

func TestAToolTurnWithItsUsage(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.plugins("printer", "largedata")
		usage := pluginapi.Usage{InputTokens: 100, OutputTokens: 10, CacheReadTokens: 80}
		calls := append(generate(1), modeltest.Call{Name: "generate_large_data", Input: `{"count":`})
		turn := []reply{{Reasoning: "Hm.", Text: "Looking.", Calls: calls, Usage: usage}, {Text: "User_1.", Usage: usage}}
		u.replies(slices.Concat(turn, turn)...)
		u.prints("Looking.\nTool #1: generate_large_data\n\nTool #2: generate_large_data\nUser_1.\n", "run", "Who?")
		u.sent("user1@example.com", "not a JSON object")
		if got := u.result(0, "run", "Who?"); got.Usage != usage.Add(usage) || len(got.Cycles) != 2 {
			t.Errorf("%+v", got)
		}
	})
}

func TestATurnOutlastsFaults(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.replies(reply{Fault: modeltest.Throttled}, reply{Text: "void", Fault: modeltest.Cut}, reply{Text: "Whole."}, reply{Text: "Half", Stop: pluginapi.StopMaxTokens}, reply{Text: "Rest."})
		u.prints("Whole.\n", "run", "--session", "s", "--quiet", "Go.")
		if got := u.result(1, "run", "--session", "s", "More."); got.StopReason != pluginapi.StopMaxTokens {
			t.Errorf("%+v", got)
		}
		u.prints("Rest.\n", "run", "--session", "s", "Go on.")
		u.sent("Whole.", "Half")
		if strings.Contains(string(u.lastRequest().Raw), "void") {
			t.Error("the reply that was cut is in the history")
		}
	})
}

func TestTheWindowAnswersAnOverflow(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.plugins("window", "largedata")
		u.serve(modeltest.Config{ContextTokens: 1000, Script: modeltest.Replies(reply{Calls: generate(15)}, reply{Text: "It fits."})})
		u.prints("It fits.\n", "run", "Go.")
		if u.server.Requests()[1].Refused == nil {
			t.Error("the server refused nothing")
		}
	})
}

// Each provider takes a turn with reasoning and a call, twice round.
func TestASessionMovesBetweenProviders(t *testing.T) {
	u := &user{t: t, dir: t.TempDir()}
	var said []string
	for i, provider := range slices.Concat(providers, providers) {
		u.provider = provider
		u.write("agent.toml", fmt.Sprintf("[model]\nprovider = %q\nreasoning_tokens = 1024\n[[plugin]]\nsource = \"builtin:largedata\"", provider))
		answer := fmt.Sprintf("Answer %d.", i)
		// Every model uses the same id, and one that Bedrock would refuse.
		call := modeltest.Call{ID: "functions.generate:0", Name: "generate_large_data", Input: `{"count": 1}`}
		u.replies(reply{Reasoning: "Thought of " + provider, Calls: []modeltest.Call{call}}, reply{Text: answer})
		u.prints(answer+"\n", "run", "--session", "s", "Next.")
		u.sent(said...)
		said = append(said, answer)

		raw := string(u.lastRequest().Raw)
		all, own := strings.Count(raw, "Thought of "), strings.Count(raw, "Thought of "+provider)
		if results := strings.Count(raw, "user1@example.com"); results != i+1 || all != own || own != 1+i/len(providers) {
			t.Errorf("turn %d on %s: %d results, and %d thoughts of which %d are its own", i+1, provider, results, all, own)
		}
	}
}

func TestSchema(t *testing.T) {
	const schema = `{"type":"object","properties":{"id":{"type":"integer"}}}`
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.plugins("printer", "largedata")
		u.write("id.json", "\ufeff"+schema+"\r\n")
		u.replies(reply{Text: "Looking.", Calls: generate(1)}, reply{}, reply{Text: schema}, reply{Text: `{"id": "one"}`}, reply{Text: "Here:\n```json\n{\"id\": 9007199254740993}\n```"})
		u.prints(`{"id":9007199254740993}`+"\n", "run", "--schema", "id.json", "Who?")
		u.sent("it is not JSON", "it repeats the schema", "integer")
		if system := u.lastRequest().System; !strings.Contains(system, schema) {
			t.Errorf("the system prompt is %q", system)
		}

		u.replies(reply{Text: `It would look like {"id":0}, but I cannot tell.`}, reply{Text: `So it is {"id":7}. Anything else?`})
		u.prints(`{"id":7}`+"\n", "run", "--schema", "id.json", "Who?")

		u.serve(modeltest.Config{Script: func(*modeltest.Request) reply { return reply{Text: "[]"} }})
		u.fails(1, "did not fit the schema in 4 tries", "run", "--schema", "id.json", "Who?")
		u.write("id.json", `{"type": "object",}`)
		u.fails(2, "the schema", "run", "--schema", "id.json", "Who?")
		if n := len(u.server.Requests()); n != 4 {
			t.Errorf("%d requests", n)
		}
	})
}

func TestAttachments(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	files := []struct{ name, content string }{
		{"really a png.jpg", picture.String()}, {"報告_1.pdf", "%PDF-1.7\n\x00"}, {"q1.csv", "city,n\n東京,1\n"}, {"memo.docx", "PK\x03\x04\x00"},
	}
	// The form in which each file arrives, or a warning that it was left out.
	forms := map[string][]string{
		"bedrock":   {"png", "pdf", "csv", "docx"},
		"openai":    {"png", "pdf", "text", "warning"},
		"anthropic": {"png", "pdf", "text", "warning"},
		"ollama":    {"png", "warning", "text", "warning"},
	}
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.replies(reply{Text: "Seen."}, reply{Text: "Still."})
		args := []string{"run", "--session", "s", "Look."}
		for _, file := range files {
			u.write(file.name, file.content)
			args = append(args, "--attach", file.name)
		}
		// The second turn reads them back from the stored session.
		for _, args := range [][]string{args, {"run", "--session", "s", "Again."}} {
			_, stderr := u.run(0, args...)
			content := u.lastRequest().Messages[0].Content
			for i, file := range files {
				form := forms[u.provider][i]
				arrived := slices.ContainsFunc(content, func(b pluginapi.Block) bool {
					return cmp.Or(b.Format, "text") == form && strings.Contains(b.Text+string(b.Data), file.content)
				})
				if !arrived && (form != "warning" || !strings.Contains(stderr, file.name)) {
					t.Errorf("%s did not arrive as %s: %+v\n%s", file.name, form, content, stderr)
				}
			}
		}
	})
}

func TestFailuresNameTheirRemedy(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.replies(reply{Fault: modeltest.Denied})
		u.fails(1, map[string]string{
			"bedrock": "check that this account has access to us.anthropic.", "openai": "check the key in OPENAI_API_KEY",
			"ollama": "api_key_env", "anthropic": "check the key in ANTHROPIC_API_KEY",
		}[u.provider], "run", "Hello")

		u.server.Close()
		_, stderr := u.run(1, "run", "--trace", "Hello")
		if !strings.Contains(stderr, "no model server is running at 127.0.0.1:") || strings.Contains(stderr, "retry") {
			t.Errorf("want the cause, and no retry:\n%s", stderr)
		}
	})
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	for provider, want := range map[string]string{"openai": "set OPENAI_API_KEY", "anthropic": "set ANTHROPIC_API_KEY", "bedrock": "run `aws configure`"} {
		u := &user{t: t, dir: t.TempDir(), provider: provider}
		u.replies()
		// Only the vendors' own addresses demand a key. The proxy keeps a call
		// that should not be made on this machine.
		u.env = append(u.env, "AWS_ACCESS_KEY_ID=", "OPENAI_API_KEY=", "OPENAI_BASE_URL=", "ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=",
			"HTTPS_PROXY="+u.server.URL, "NO_PROXY=", "no_proxy=")
		u.fails(2, want, "check")
		// AWS's credentials are looked for at the first call, which keeps the start fast.
		u.fails(map[string]int{"openai": 2, "anthropic": 2, "bedrock": 1}[provider], want, "run", "Hello")
		if n := len(u.server.Requests()); n != 0 {
			t.Errorf("%s: %d requests", provider, n)
		}
	}
}

func TestTheManualsExamples(t *testing.T) {
	pages := ""
	for _, name := range []string{"guide/models.md", "reference/scripted-model.md"} {
		page, err := os.ReadFile(checkout.Path("docs", name))
		if err != nil {
			t.Fatal(err)
		}
		pages += string(page)
	}
	examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(pages, -1)
	u := &user{t: t, dir: t.TempDir(), provider: "bedrock"}
	u.replies()
	for _, example := range examples[:len(examples)-1] {
		u.write("agent.toml", example[1])
		check := agenttest.Command(t, u.dir, "check")
		check.Env = append(check.Env, u.env...)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s%s", example[1], output)
		}
	}
	u.plugins("largedata")
	u.write("replies.toml", examples[len(examples)-1][1])
	output, err := agenttest.Command(t, u.dir, "run", "--model", "script:replies.toml", "Who is first?").Output()
	if err != nil || string(output) != "The first is User_1.\n" {
		t.Errorf("the script gave %q, %v", output, err)
	}
}
