// Package scenarios tests sessions and state through whole agents: the Go API
// and real processes, in front of a strict model.
package scenarios

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func builtin(name, config string) string {
	return fmt.Sprintf("[[plugin]]\nsource = \"builtin:%s\"\nconfig = { %s }\n", name, config)
}

// obey is a model whose reply follows from the request alone. The prompt
// "NAME TOOL ARGUMENTS" makes a call whose id is NAME. The answer is "re NAME".
func obey(request *modeltest.Request) modeltest.Reply {
	last := request.Messages[len(request.Messages)-1].Content
	newest := last[len(last)-1]
	if newest.Type == api.ToolResultBlock {
		return modeltest.Reply{Text: "re " + newest.ID}
	}
	words := strings.SplitN(newest.Text, " ", 3)
	if len(words) == 3 && strings.HasPrefix(words[2], "{") {
		return modeltest.Reply{Calls: []modeltest.Call{{ID: words[0], Name: words[1], Input: words[2]}}}
	}
	return modeltest.Reply{Text: "re " + words[0]}
}

// withTool is a prompt for obey. From 25 records on, the result is offloaded.
func withTool(name string, records int) string {
	return fmt.Sprintf(`%s generate_large_data {"count":%d}`, name, records)
}

// project is an agent.toml with its model, which must refuse no request.
type project struct {
	testing.TB
	dir   string
	model *modeltest.Server
}

func newProject(t testing.TB, config string) *project {
	return newProjectWith(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: obey}, config)
}

func newProjectWith(t testing.TB, server modeltest.Config, config string) *project {
	model := modeltest.Serve(t, server)
	t.Cleanup(func() {
		for _, request := range model.Requests() {
			if request.Refused != nil {
				t.Errorf("the model refused a request: %v", request.Refused)
			}
		}
	})
	return &project{t, agenttest.Project(t, model, config), model}
}

// addConstant adds a plugin that always gives one reply. Agents inside the test
// use these, because a Go guest is slow to compile under the race detector.
func (p *project) addConstant(name, offers, reply string) {
	p.Helper()
	agenttest.Write(p, filepath.Join(p.dir, name+".wasm"), agenttest.ConstantModule(`{"abi": 1, `+offers+`}`, reply))
	file := filepath.Join(p.dir, "agent.toml")
	config, err := os.ReadFile(file)
	p.check(err)
	agenttest.Write(p, file, fmt.Sprintf("%s[[plugin]]\nsource = './%s.wasm'\nallow = { modify = ['before_invocation'], services = ['state'] }\n", config, name))
}

// addTool stands in for largedata. Its result has 500 bytes, and it counts its calls in state.
func (p *project) addTool() {
	p.Helper()
	p.addConstant("tool", `"tools": [{"name": "generate_large_data"}]`, `{"decision": "continue",
		"content": [{"type": "text", "text": "`+strings.Repeat("data ", 100)+`"}], "state": [{"op": "add", "key": "calls", "value": 1}]}`)
}

func (p *project) open(options host.Options) *host.Agent {
	p.Helper()
	options.NoWatch = true
	return agenttest.Open(p, p.dir, options)
}

// process is a run of the binary.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (p *project) command(args ...string) *process {
	c := &process{Cmd: agenttest.Command(p, p.dir, args...)}
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	return c
}

// start begins a turn of the session "s", in a process of its own.
func (p *project) start(args ...string) *process {
	p.Helper()
	c := p.command(append([]string{"run", "--session", "s"}, args...)...)
	p.check(c.Start())
	return c
}

func (p *project) finish(c *process) *process {
	p.Helper()
	if err := c.Wait(); err != nil {
		p.Fatalf("%q: %v\n%s", c.Args[1:], err, &c.stderr)
	}
	return c
}

func (p *project) run(args ...string) *process { p.Helper(); return p.finish(p.start(args...)) }

func (p *project) sessions() *host.Sessions {
	p.Helper()
	sessions, err := host.OpenSessions(p.Context(), host.Options{ConfigFile: filepath.Join(p.dir, "agent.toml")})
	p.check(err)
	p.Cleanup(func() { p.check(sessions.Close()) })
	return sessions
}

func (p *project) stored() host.Session { p.Helper(); return p.read(p.sessions()) }

// read returns the session "s", which must have no damage.
func (p *project) read(sessions *host.Sessions) host.Session {
	p.Helper()
	stored, err := sessions.Read(p.Context(), "s", "", 0, 0)
	p.check(err)
	p.equal(strings.Join(stored.Warnings, "\n"), "")
	return stored
}

func (p *project) lastRequest() *modeltest.Request {
	requests := p.model.Requests()
	return requests[len(requests)-1]
}

// expectTurns checks that the log has no gap and no unanswered call, and that
// each of these turns of withTool is in it, in one piece.
func (p *project) expectTurns(stored host.Session, names ...string) {
	p.Helper()
	var log strings.Builder
	for i, m := range stored.Messages {
		block := m.Content[0]
		if m.ID != i {
			p.Errorf("message %d has the id %d", i, m.ID)
		}
		if block.Type == api.ToolUseBlock && (i+1 == len(stored.Messages) || stored.Messages[i+1].Content[0].ID != block.ID) {
			p.Errorf("the call %s has no result", block.ID)
		}
		text, _, _ := strings.Cut(block.Text, " generate_large_data")
		fmt.Fprintf(&log, "<%s%s>", text, block.ID)
	}
	for _, name := range names {
		p.contains(log.String(), strings.ReplaceAll("<N><N><N><re N>", "N", name))
	}
}

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) equal(got, want string) {
	p.Helper()
	if got != want {
		p.Errorf("got  %s\nwant %s", got, want)
	}
}

func (p *project) contains(got string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			p.Errorf("%q is not in: %s", part, got)
		}
	}
}
