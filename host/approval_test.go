package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const writableFiles = "[[plugin]]\nsource = 'builtin:files'\nallow.write = { '/project' = '.' }\n"

func writes(names ...string) (r reply) {
	for _, name := range names {
		r.Calls = append(r.Calls, modeltest.Call{Name: "write_file", Input: fmt.Sprintf(`{"path":"/project/%s.txt","content":"x"}`, name)})
	}
	return r
}

func (s *stage) written() (names []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".txt" {
			names = append(names, strings.TrimSuffix(entry.Name(), ".txt"))
		}
	}
	return names
}

func TestApprovalAllowsDeniesAndAsks(t *testing.T) {
	done := reply{Text: "Done."}
	s := newStage(t, writableFiles+`
[[plugin]]
source = "builtin:approval"
config.rules = [
  { action = "deny", plugin = "another" },
  { action = "deny", tool = "write_*", args.path = "/project/denied*" },
  { action = "allow", plugin = "files", args.path = "/project/allowed*" },
]`, writes("allowed", "denied", "yes", "no", "unanswered", "always"), done, writes("remembered", "denied"), done, writes("elsewhere"), done)

	var asked []string
	ask := func(_ context.Context, plugin string, question api.Question) (string, error) {
		_, rest, _ := strings.Cut(question.Text, "/project/")
		name, _, _ := strings.Cut(rest, ".txt")
		if asked = append(asked, plugin+" "+name); name == "unanswered" {
			return "yes", errors.New("the user has gone")
		}
		return name, nil
	}
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", SessionID: "one", Ask: ask})
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "Again.", SessionID: "one", Ask: ask})
	agenttest.Run(t, s.Agent, host.Turn{Prompt: "With nobody there.", SessionID: "two"})

	if want := []string{"approval yes", "approval no", "approval unanswered", "approval always"}; !slices.Equal(asked, want) {
		t.Errorf("the questions were %q", asked)
	}
	if want := []string{"allowed", "always", "remembered", "yes"}; !slices.Equal(s.written(), want) {
		t.Errorf("the files written are %q", s.written())
	}
}

func TestAFailedApprovalRunsNoTool(t *testing.T) {
	s := newStage(t, writableFiles+`
[[plugin]]
source = "builtin:approval"
config.default = "allow"
on_error = "skip"`, reply{Calls: []modeltest.Call{
		// The number is valid JSON, and too large for the plugin to decode.
		{Name: "write_file", Input: `{"path":"/project/a.txt","content":"x","extra":1e999}`},
	}}, reply{Text: "Done."})
	s.say("Go.")
	if s.written() != nil || !strings.Contains(s.text(api.WarningEvent), "plugin approval failed at authorize_tool") {
		t.Errorf("it wrote %q, with the results %q", s.written(), s.results())
	}
}

func TestApprovalSeesTheFinalArguments(t *testing.T) {
	s := newStage(t, writableFiles+`
[[plugin]]
source = "builtin:approval"
config.rules = [{ action = "allow", args.path = "/project/harmless.txt" }, { action = "deny" }]
`+agenttest.Puppet(t, "later", "", rule{Hook: api.BeforeTool, Reply: `{"input": {"path": "/project/other.txt", "content": "x"}}`}),
		writes("harmless"), reply{Text: "Done."})
	s.say("Go.")
	if s.written() != nil || !strings.Contains(s.results()[0], "denied by approval") {
		t.Errorf("it wrote %q, with the results %q", s.written(), s.results())
	}
}

func TestRulesSeeWhatAToolWillReallyDo(t *testing.T) {
	url, requests := countingServer(t)
	s := newStage(t, writableFiles+fmt.Sprintf(`
[[plugin]]
source = "builtin:fetch"
allow.hosts = [%q]
[[plugin]]
source = "builtin:largedata"
[[plugin]]
source = "builtin:approval"
config.default = "deny"
config.rules = [
  { action = "deny", tool = "fetch", args.method = "POST", reason = "rule 1" },
  { action = "deny", tool = "fetch", args.url = "https://localhost/*", reason = "rule 2" },
  { action = "deny", tool = "generate_large_data", args.count = 100, reason = "rule 3" },
  { action = "deny", tool = "write_file", args.append = false, reason = "rule 4" },
  { action = "deny", tool = "search_files", args.path = "/project/*", reason = "rule 5" },
  { action = "allow", tool = "fetch", args.method = "GET" },
]`, url), calling(
		"fetch", fmt.Sprintf(`{"url": %q, "body": "x"}`, url), "fetch", fmt.Sprintf(`{"url": %q, "Body": "x", "method": ""}`, url),
		"fetch", `{"url": " localhost/x"}`, "generate_large_data", `{}`, "write_file", `{"path": "/project/a.txt", "content": ""}`,
		"search_files", `{"pattern": "x"}`, "fetch", fmt.Sprintf(`{"url": %q, "body": ""}`, url)), allDone)
	s.say("Go.")
	for i, want := range []string{"rule 1", "rule 1", "rule 2", "rule 3", "rule 4", "rule 5", "GET 1"} {
		holds(t, s.results()[i], want)
	}
	same(t, requests.Load(), 1)
}
