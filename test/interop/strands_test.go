//go:build integration && unix

// Package interop has agenthost and the real Strands Agents take turns on one session.
package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
	"github.com/agenthost/agenthost/test/testservers"
)

func TestIntegrationStrands(t *testing.T) {
	for _, kind := range []string{"folder", "s3"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			root, env := t.TempDir(), []string(nil)
			if kind == "s3" {
				var variables map[string]string
				root, variables = testservers.S3(t)
				for name, value := range variables {
					env = append(env, name+"="+value)
				}
			}
			t.Run("begun by Strands", func(t *testing.T) { begunByStrands(newPair(t, root+"/a", env)) })
			t.Run("in snapshots", func(t *testing.T) { inSnapshots(newPair(t, root+"/c", env)) })
			t.Run("begun by agenthost", func(t *testing.T) { begunByAgenthost(newPair(t, root+"/b", env)) })
		})
	}
}

func begunByStrands(p *pair) {
	p.strands(calling("ledger", "{}"))
	theirs := p.reference()

	// A field from a later Strands outlives our rewrite of the file.
	const agentKey = "session_s/agents/agent_default/agent.json"
	_, err := p.sessions.Store().Put(p.Context(), agentKey, bytes.Replace(p.file(agentKey), []byte("{"), []byte(`{"from_later": [1.50],`), 1), store.PutOptions{})
	p.check(err)
	p.agenthost("--state", "city=東京", retrieving(theirs, "entry 1234:"))
	p.expectSent("amount 8638", "Strands said: call ledger")
	p.contains(string(p.file(agentKey)), `"from_later"`, "1.50", `"city": "東京"`)
	p.agenthost(calling("generate_large_data", `{"count":100}`))
	ours := p.reference()

	output := p.strands(retrieving(ours, "user77@"), "my secret is hunter2")
	p.contains(output, `"city": "東京"`)
	p.expectSent("amount 8638", "user77@example.com")
	p.prompts[len(p.prompts)-1] = "[User input redacted.]"

	p.agenthost("after the guardrail")
	p.expectWholeLogSent()
	messages, _ := json.Marshal(p.expectLog().Messages)
	if sent, _ := json.Marshal(p.lastRequest().Messages); bytes.Contains(append(sent, messages...), []byte("hunter2")) {
		p.Errorf("the redacted prompt came back: %s\n%s", sent, messages)
	}

	p.check(p.sessions.Remove(p.Context(), "s"))
	p.prompts = nil
	p.strands(retrieving(theirs, "entry"), retrieving(ours, "user"))
	p.expectSent("not found: "+theirs, "not found: "+ours)
}

func begunByAgenthost(p *pair) {
	pdf := []byte("%PDF-1.7\r\n\x00\xff")
	p.check(os.WriteFile(filepath.Join(p.dir, "report.pdf"), pdf, 0o666))
	p.agenthost("--attach", "report.pdf", "read this")
	p.agenthost("--attach", "report.pdf", "and again")
	var prompts []string
	for i := range 22 {
		prompts = append(prompts, fmt.Sprint("strands ", i))
	}
	p.strands(prompts...)
	if first := p.model.Requests()[2].Messages[0].Content; !slices.ContainsFunc(first, func(b api.Block) bool { return bytes.Equal(b.Data, pdf) }) {
		p.Errorf("Strands sent our first message as %+v", first)
	}

	// Each side goes on from where the other's window has trimmed.
	p.agenthost("after their trim")
	if stored := p.expectLog(); stored.Messages[0].HiddenBy != "strands" {
		p.Errorf("the first message is %+v", stored.Messages[0])
	}
	start := modeltest.Text(p.lastRequest().Messages[0].Content)
	output := p.strands("after our trim")
	if got := modeltest.Text(p.lastRequest().Messages[0].Content); got != start {
		p.Errorf("Strands starts at %q, and we at %q", got, start)
	}
	p.expectSent("re after their trim")
	p.contains(output, fmt.Sprintf(`"messages": %d`, p.expectLog().Total))
	p.agenthost("the end")
	p.expectSent("re after our trim")
	p.expectLog()
}

func inSnapshots(p *pair) {
	p.flags = []string{"--snapshots"}
	p.strands("I live in Nara", calling("ledger", "{}"))
	theirs := p.reference()
	p.expectLog()
	if listed, err := p.sessions.List(p.Context()); err != nil || len(listed) != 1 || listed[0].Title != "I live in Nara" {
		p.Errorf("listed %+v, %v", listed, err)
	}
	p.agenthost("--state", "city=東京", retrieving(theirs, "entry 1234:"))
	p.expectSent("I live in Nara", "amount 8638", "Strands said: call ledger")

	p.contains(p.strands("back in Strands"), `"city": "東京"`)
	p.expectSent("amount 8638")
	var prompts []string
	for i := range 17 {
		prompts = append(prompts, fmt.Sprint("strands ", i))
	}
	p.agenthost("once more")
	p.expectWholeLogSent()
	p.strands(prompts...)
	p.agenthost("after their trim")
	if stored := p.expectLog(); stored.Messages[0].HiddenBy != "strands" {
		p.Errorf("the first message is %+v", stored.Messages[0])
	}

	p.check(p.sessions.Remove(p.Context(), "s"))
	p.prompts = nil
	p.agenthost("anew")
	p.expectLog()
}

// obey makes the call that a prompt spells out, blocks a secret as a Bedrock
// guardrail does, and otherwise repeats the prompt.
func obey(request *modeltest.Request) modeltest.Reply {
	last := request.Messages[len(request.Messages)-1].Content
	switch words := strings.SplitN(last[0].Text, " ", 3); {
	case last[0].Type == api.ToolResultBlock:
		return modeltest.Reply{Text: "done"}
	case words[0] == "call":
		return modeltest.Reply{Calls: []modeltest.Call{{Name: words[1], Input: words[2]}}}
	case strings.Contains(last[0].Text, "secret"):
		return modeltest.Reply{Events: []modeltest.Event{
			{Name: "messageStart", Data: `{"role":"assistant"}`},
			{Name: "contentBlockDelta", Data: `{"contentBlockIndex":0,"delta":{"text":"blocked"}}`},
			{Name: "contentBlockStop", Data: `{"contentBlockIndex":0}`},
			{Name: "messageStop", Data: `{"stopReason":"guardrail_intervened"}`},
			{Name: "metadata", Data: `{"usage":{"inputTokens":1,"outputTokens":1,"totalTokens":2},"metrics":{"latencyMs":1},"trace":{"guardrail":
				{"inputAssessment":{"g":{"wordPolicy":{"customWords":[{"match":"secret","action":"BLOCKED","detected":true}],"managedWordLists":[]}}}}}}`},
		}}
	}
	return modeltest.Reply{Text: "re " + modeltest.Text(last)}
}

// pair is the two programs, with one model and one session.
type pair struct {
	*testing.T
	root, dir  string
	env, flags []string
	model      *modeltest.Server
	sessions   *host.Sessions
	prompts    []string // of both, in order
}

func newPair(t *testing.T, root string, storeEnv []string) *pair {
	p := &pair{T: t, root: root, model: modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: obey})}
	p.dir = agenttest.Project(t, p.model, fmt.Sprintf(`
plugin = [{ source = "builtin:offloader" }, { source = "builtin:window" }, { source = "builtin:largedata" }]
agent = { instruction = "Strands said: {strands_said?}" }
storage = { sessions = %q, artifacts = %q }`, root+"/sessions", root+"/artifacts"))
	if p.env = storeEnv; storeEnv == nil {
		p.env = p.model.Env()
	}
	agenttest.Write(t, filepath.Join(p.dir, ".env"), strings.Join(p.env, "\n"))
	var err error
	p.sessions, err = host.OpenSessions(t.Context(), host.Options{ConfigFile: filepath.Join(p.dir, "agent.toml")})
	p.check(err)
	t.Cleanup(func() { p.check(p.sessions.Close()) })
	return p
}

func calling(tool, arguments string) string { return "call " + tool + " " + arguments }

func retrieving(reference, pattern string) string {
	return calling("retrieve_offloaded_content", fmt.Sprintf(`{"reference":%q,"pattern":%q}`, reference, pattern))
}

// reference returns the artifact that the newest tool result names.
func (p *pair) reference() string {
	p.Helper()
	match := regexp.MustCompile(`\[Stored references:\]\n +(\S+)`).FindStringSubmatch(p.lastRequest().Last())
	if match == nil {
		p.Fatalf("nothing was offloaded: %.300s", p.lastRequest().Last())
	}
	return match[1]
}

func (p *pair) strands(prompts ...string) string {
	p.Helper()
	p.prompts = append(p.prompts, prompts...)
	command := exec.CommandContext(p.Context(), checkout.Path(".tools", "strands", "bin", "python"), append([]string{
		filepath.Join("testdata", "strands_turn.py"), "--model", p.model.Model(), "--endpoint", p.model.URL,
		"--sessions", p.root + "/sessions", "--artifacts", p.root + "/artifacts", "--session", "s",
	}, append(p.flags, prompts...)...)...)
	command.Env = append([]string{"PYTHONUTF8=1"}, p.env...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		p.Fatalf("Strands, which scripts/install/python.sh installs: %v\n%s", err, &stderr)
	}
	return string(output)
}

// agenthost runs a turn that must give no warning. The prompt comes last.
func (p *pair) agenthost(args ...string) {
	p.Helper()
	p.prompts = append(p.prompts, args[len(args)-1])
	output, err := agenttest.Command(p, p.dir, append([]string{"run", "--session", "s"}, args...)...).CombinedOutput()
	if err != nil || bytes.Contains(output, []byte("warning")) {
		p.Fatalf("agenthost: %v\n%s", err, output)
	}
}

func (p *pair) lastRequest() *modeltest.Request {
	requests := p.model.Requests()
	return requests[len(requests)-1]
}

func (p *pair) expectSent(parts ...string) {
	p.Helper()
	sent := p.lastRequest().System
	for _, m := range p.lastRequest().Messages {
		sent += "\n" + modeltest.Text(m.Content)
	}
	p.contains(sent, parts...)
}

// expectLog checks that the log has every prompt in order, each with its answer.
func (p *pair) expectLog() host.Session {
	p.Helper()
	stored, err := p.sessions.Read(p.Context(), "s", "", 0, 0)
	p.check(err)
	var prompts []string
	for i, m := range stored.Messages {
		if m.ID != i || m.Role != []api.Role{api.User, api.Assistant}[i%2] {
			p.Errorf("message %d is %+v", i, m)
		}
		if m.Role == api.User && m.Content[0].Type == api.TextBlock {
			prompts = append(prompts, m.Content[0].Text)
		}
	}
	if !slices.Equal(prompts, p.prompts) || stored.Total%2 != 0 || len(stored.Warnings) > 0 {
		p.Errorf("the log has %d messages, and warns %q\ngot  %q\nwant %q", stored.Total, stored.Warnings, prompts, p.prompts)
	}
	return stored
}

func (p *pair) expectWholeLogSent() {
	p.Helper()
	if sent, stored := len(p.lastRequest().Messages), p.expectLog().Total; sent != stored-1 {
		p.Errorf("the last request had %d of %d messages", sent, stored-1)
	}
}

func (p *pair) file(key string) []byte {
	p.Helper()
	object, err := p.sessions.Store().Get(p.Context(), key)
	p.check(err)
	return object.Data
}

func (p *pair) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *pair) contains(got string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			p.Errorf("%q is not in: %s", part, got)
		}
	}
}
