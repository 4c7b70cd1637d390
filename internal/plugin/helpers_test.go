package plugin_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

type files map[string]string

func project(t testing.TB, model *modeltest.Server, config string, more files) string {
	t.Helper()
	dir := agenttest.Project(t, model, config)
	for name, content := range more {
		agenttest.Write(t, filepath.Join(dir, name), content)
	}
	return dir
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%.2000s", part, got)
		}
	}
}

func openError(t *testing.T, dir string) string {
	t.Helper()
	agent, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), CacheDir: checkout.CacheDir(), NoModel: true})
	if err == nil {
		agent.Close()
		t.Fatal("the agent opened")
	}
	return err.Error()
}

// transcript collects logs and warnings.
type transcript struct{ strings.Builder }

func (r *transcript) add(event api.Event) {
	if event.Type == api.LogEvent || event.Type == api.WarningEvent {
		r.WriteString(string(event.Type) + ": " + event.Text + "\n")
	}
}

// shown is a tool result as text; that of a failure starts with "error: ".
func shown(result api.Block) string {
	if result.IsError {
		return "error: " + modeltest.Text(result.Content)
	}
	return modeltest.Text(result.Content)
}

func callTool(t *testing.T, agent *host.Agent, turn host.Turn, name, arguments string) api.Block {
	t.Helper()
	result, err := agent.CallTool(t.Context(), turn, name, json.RawMessage(arguments))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// step is a tool call, and how its result must start as shown; "…" stands for
// any text.
type step struct{ tool, arguments, want string }

// modelFor makes the calls, one in each reply, and then answers.
func modelFor(t *testing.T, steps []step) *modeltest.Server {
	var replies []modeltest.Reply
	for _, s := range steps {
		replies = append(replies, modeltest.Reply{Calls: []modeltest.Call{{Name: s.tool, Input: s.arguments}}})
	}
	return modeltest.New(t, modeltest.Anthropic, append(replies, modeltest.Reply{Text: "All done."})...)
}

// runSteps runs one turn in the real binary, and returns all that it printed.
func runSteps(t *testing.T, dir string, model *modeltest.Server, steps []step, env ...string) string {
	t.Helper()
	command := agenttest.Command(t, dir, "run", "--session", "s", "--trace", "Go.")
	command.Env = append(command.Env, env...)
	output, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "All done.") {
		t.Fatalf("%v\n%s", err, output)
	}
	for i, s := range steps {
		messages := model.Requests()[i+1].Messages
		got := shown(messages[len(messages)-1].Content[0])
		start, later, _ := strings.Cut(s.want, "…")
		if rest, ok := strings.CutPrefix(got, start); !ok || !strings.Contains(rest, later) {
			t.Errorf("%s %s: got %.500q, want %q", s.tool, s.arguments, got, s.want)
		}
	}
	return string(output)
}
