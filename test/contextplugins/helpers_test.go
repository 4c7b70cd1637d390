package contextplugins

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

type (
	request = modeltest.Request
	reply   = modeltest.Reply
	args    = map[string]any
)

var protocols = []modeltest.Protocol{modeltest.Bedrock, modeltest.OpenAI, modeltest.Anthropic}

func builtin(name, config string) string {
	return fmt.Sprintf("[[plugin]]\nsource = \"builtin:%s\"\nconfig = { %s }\n", name, config)
}

var (
	offloader  = builtin("offloader", "")
	sql        = builtin("sql", "")
	window     = builtin("window", "")
	summarizer = builtin("summarizer", "")
	largedata  = builtin("largedata", "")
	loader     = fmt.Sprintf("[[plugin]]\nsource = %q\nallow = { read = { \"/data\" = \"./data\" } }\n",
		checkout.Path("test", "contextplugins", "testdata", "load"))
)

// setup describes an agent and its model.
type setup struct {
	toml     string
	protocol modeltest.Protocol // Bedrock by default
	// limit is the model's real context. Only model, the further keys under
	// [model], tells the agent of it.
	limit int
	model string
	// summary answers the summarizer's requests.
	summary modeltest.Script
}

type agent struct {
	t      testing.TB
	dir    string
	server *modeltest.Server
	// env is for a run with no agent.toml, which reads no .env.
	env []string

	mu    sync.Mutex
	steps []modeltest.Script
}

var compiled sync.Once

func start(t testing.TB, s setup) *agent {
	t.Helper()
	// Otherwise each of the parallel tests would compile the same modules.
	compiled.Do(func() {
		dir := newAgent(t, setup{toml: offloader + sql + window + summarizer + largedata + loader}).dir
		if output, err := agenttest.Command(t, dir, "check").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	})
	return newAgent(t, s)
}

func newAgent(t testing.TB, s setup) *agent {
	a := &agent{t: t, dir: t.TempDir()}
	a.server = modeltest.Serve(t, modeltest.Config{Protocol: cmp.Or(s.protocol, modeltest.Bedrock), ContextTokens: s.limit, Script: func(r *request) reply {
		if isForSummary(r) {
			return s.summary(r)
		}
		return a.nextStep()(r)
	}})
	a.write("agent.toml", s.toml+a.server.TOML()+s.model)
	a.write(".env", strings.Join(a.server.Env(), "\n"))
	a.write("data/.keep", "")
	return a
}

func isForSummary(r *request) bool { return strings.HasPrefix(r.Last(), "<transcript>") }

func (a *agent) nextStep() (step modeltest.Script) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.steps) == 0 {
		return say("Done.")
	}
	step, a.steps = a.steps[0], a.steps[1:]
	return step
}

// plan gives the model's next replies. After them it says "Done.".
func (a *agent) plan(steps ...modeltest.Script) *agent {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.steps = steps
	return a
}

func say(text string) modeltest.Script { return func(*request) reply { return reply{Text: text} } }

func use(tool string, a args) modeltest.Call {
	input, _ := json.Marshal(a)
	return modeltest.Call{Name: tool, Input: string(input)}
}

func call(calls ...modeltest.Call) modeltest.Script {
	return func(*request) reply { return reply{Calls: calls} }
}

// users fetches about 107 tokens for each user.
func users(count int) modeltest.Script { return call(use("generate_large_data", args{"count": count})) }

func load(files ...string) modeltest.Script { return call(use("load", args{"files": files})) }

func times(n int, step modeltest.Script) []modeltest.Script {
	return slices.Repeat([]modeltest.Script{step}, n)
}

var referenceLine = regexp.MustCompile(`(?m)^  (\d+_\d+_\S+) \(.*\)$`)

// lastReference is the newest one that a request shows, or "".
func lastReference(r *request) string {
	found := referenceLine.FindAllStringSubmatch(text(r), -1)
	if found == nil {
		return ""
	}
	return found[len(found)-1][1]
}

// retrieve asks about the newest reference, unless the arguments name one.
func retrieve(a args) modeltest.Script {
	return func(r *request) reply {
		input := args{"reference": lastReference(r)}
		for key, value := range a {
			input[key] = value
		}
		return reply{Calls: []modeltest.Call{use("retrieve_offloaded_content", input)}}
	}
}

// turn is one run of the binary.
type turn struct {
	host.Result
	stderr  string
	process *os.ProcessState
	// Each request of the turn is in one of these lists.
	accepted, refused, summaries []*request
}

func (t turn) last() *request { return t.accepted[len(t.accepted)-1] }

func (t turn) sent() (bytes int) {
	for _, r := range t.accepted {
		bytes += len(r.Raw)
	}
	return bytes
}

// try runs a turn of session "s", unless the flags name another, or "" for none. The
// server may refuse a request only for its size.
func (a *agent) try(prompt string, flags ...string) turn {
	a.t.Helper()
	before := len(a.server.Requests())
	var stderr bytes.Buffer
	if at := slices.Index(flags, "--session"); at < 0 {
		flags = append(flags, "--session", "s")
	} else if flags[at+1] == "" {
		flags = slices.Delete(flags, at, at+2)
	}
	command := agenttest.Command(a.t, a.dir, append([]string{"run", "--json"}, flags...)...)
	command.Env = append(command.Env, a.env...)
	command.Stdin, command.Stderr = strings.NewReader(prompt), &stderr
	stdout, err := command.Output()
	result := turn{stderr: stderr.String(), process: command.ProcessState}
	if json.Unmarshal(stdout, &result.Result) != nil {
		a.t.Fatalf("%v: %s%s", err, stdout, &stderr)
	}
	for _, r := range a.server.Requests()[before:] {
		switch {
		case r.Check() != nil || r.Refused != nil && !strings.Contains(r.Refused.Error(), " maximum"):
			a.t.Fatalf("an illegal request: %v", r.Refused)
		case r.Refused != nil:
			result.refused = append(result.refused, r)
		case isForSummary(r):
			result.summaries = append(result.summaries, r)
		default:
			result.accepted = append(result.accepted, r)
		}
	}
	return result
}

// run is try for a turn that must reach its answer.
func (a *agent) run(prompt string, flags ...string) turn {
	a.t.Helper()
	result := a.try(prompt, flags...)
	if !result.Answered() {
		a.t.Fatalf("the turn %.40q ended with %s: %s\n%s", prompt, result.StopReason, result.Error, result.stderr)
	}
	return result
}

// chat runs the prompts in one process, and returns their requests.
func (a *agent) chat(prompts ...string) []*request {
	a.t.Helper()
	before := len(a.server.Requests())
	command := agenttest.Command(a.t, a.dir, "chat", "--session", "s")
	command.Stdin = strings.NewReader(strings.Join(prompts, "\n"))
	if output, err := command.CombinedOutput(); err != nil {
		a.t.Fatalf("%v: %s", err, output)
	}
	return a.server.Requests()[before:]
}

func (a *agent) write(name, content string) {
	a.t.Helper()
	agenttest.Write(a.t, filepath.Join(a.dir, name), content)
}

func (a *agent) read(name string) string {
	a.t.Helper()
	data, err := os.ReadFile(filepath.Join(a.dir, name))
	if err != nil {
		a.t.Fatal(err)
	}
	return string(data)
}

// log returns the stored messages of session "s".
func (a *agent) log() (messages []string) {
	for id := 0; ; id++ {
		data, err := os.ReadFile(filepath.Join(a.dir, fmt.Sprintf("sessions/session_s/agents/agent_default/messages/message_%d.json", id)))
		if err != nil {
			return messages
		}
		messages = append(messages, string(data))
	}
}

// text is all that a request's messages and results say.
func text(r *request) string {
	var parts []string
	for _, m := range r.Messages {
		parts = append(parts, modeltest.Text(m.Content))
	}
	return strings.Join(parts, "\n")
}

func has(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %.200q in:\n%.2500s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.2500s", part, text)
		}
	}
}

// logFile has about 10 tokens a line.
func logFile(lines int) string {
	var out strings.Builder
	for i := 1; i <= lines; i++ {
		fmt.Fprintf(&out, "10:00:00 INFO request %06d has ended.\n", i)
	}
	return out.String()
}
