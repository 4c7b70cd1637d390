package server

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	ct "github.com/agenthost/agenthost/test/componenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// soakConfig has every kind of guest, a question before the component's tool, and a workflow.
var soakConfig = loadConfig + `
[[plugin]]
source = "./shout.js"
[[plugin]]
source = "./whisper.py"
shared = true
[[plugin]]
source = "./echo.wasm"
[[plugin]]
source = "builtin:approval"
config = { default = "allow", rules = [{ action = "ask", tool = "echo" }] }
[[subagent]]
name = "review"
description = "Drafts and reviews."
config = "./review.toml"
`

var soakFiles = map[string]string{
	"shout.js":   "/** Shouts.\n * @param {string} text */\nexport function shout(text) { return text.toUpperCase(); }\n",
	"whisper.py": "def whisper(text: str) -> str:\n    'Whispers.'\n    return text.lower()\n",
	"echo.wasm": string(ct.Component{Exports: []ct.Func{
		{Name: "echo", Signature: "(n:u32) u32", Body: ct.Arg(0)},
	}}.Bytes()),
	"review.toml": `step = [{ name = "draft", config = "./step.toml" }, { name = "check", config = "./step.toml", after = ["draft"], prompt = "{draft}" }]`,
}

var soakCalls = []modeltest.Call{
	usersCall[0], {Name: "shout", Input: `{"text":"Hey"}`}, {Name: "whisper", Input: `{"text":"Hey"}`},
	{Name: "echo", Input: `{"n":7}`}, {Name: "review", Input: `{"prompt":"A title."}`},
}

// BenchmarkSoak serves for -benchtime, with swaps, cancellations, clients that
// vanish and a faulty model. It fails if the server's needs grow meanwhile.
func BenchmarkSoak(b *testing.B) {
	const clients, swapEvery = 20, 5
	model := modeltest.Serve(b, modeltest.Config{Protocol: modeltest.OpenAI, Forget: true, Script: faultyModel})
	dir := agenttest.Project(b, model, soakConfig)
	for name, content := range soakFiles {
		agenttest.Write(b, filepath.Join(dir, name), content)
	}
	agenttest.Write(b, filepath.Join(dir, "step.toml"), plugins("window")+model.TOML())
	b.Setenv("AGENTHOST_PYTHON_WASM", checkout.Path(".tools", "interpreters", "python.wasm"))
	b.Setenv("AGENTHOST_JS_WASM", checkout.Path(".tools", "interpreters", "qjs.wasm"))
	if output, err := agenttest.Command(b, dir, "check").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	s := launch(b, dir)
	load := &soakLoad{b: b, url: s.url, modelHost: strings.Split(model.URL, "/")[2], client: newLoadClient(clients), counts: map[string]int{}}
	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for i := range clients {
		running.Go(func() { load.run(ctx, i) })
	}

	samples := map[string][]float64{}
	for second := 0; b.Loop(); second++ {
		if second%swapEvery == 0 {
			swap(b, dir, model, second/swapEvery)
		}
		time.Sleep(time.Second)
		files, err := os.ReadDir(s.proc("fd"))
		check(b, err)
		samples["open-files"] = append(samples["open-files"], float64(len(files)))
		samples["goroutines"] = append(samples["goroutines"], decode[struct{ Goroutines float64 }](s.call(200, "GET", "/healthz", "")).Goroutines)
		samples["MB"] = append(samples["MB"], s.memory("VmRSS")/1e6)
	}
	stop()
	running.Wait()
	s.awaitTurns(0)

	log := s.stderr.String()
	b.Logf("%v, swaps: %d, failed swaps: %d", load.counts, strings.Count(log, `"reloaded: `), strings.Count(log, `"not reloaded`))
	for _, call := range soakCalls {
		if load.counts[call.Name+" ok"] == 0 {
			b.Errorf("no call of %s succeeded", call.Name)
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, values := range samples {
		// The first quarter fills pools and caches.
		quarter := len(values) / 4
		if quarter == 0 {
			b.Fatal("that is too short to tell: use make soak")
		}
		early, late := median(values[quarter:2*quarter]), median(values[len(values)-quarter:])
		b.ReportMetric(early, name+"-early")
		b.ReportMetric(late, name+"-late")
		if late > 1.15*early+10 {
			b.Errorf("%s grew from %.0f to %.0f", name, early, late)
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func faultyModel(request *modeltest.Request) modeltest.Reply {
	reply := modeltest.Reply{Delay: rand.N(time.Second), Text: "A short answer."}
	if len(request.Tools) > 0 && !isToolResult(request) && rand.N(2) == 0 {
		reply.Calls = []modeltest.Call{soakCalls[rand.N(len(soakCalls))]}
	}
	if rand.N(8) == 0 {
		faults := []modeltest.Fault{modeltest.Throttled, modeltest.Unavailable, modeltest.Overflow, modeltest.Denied, modeltest.Cut, modeltest.HalfFrame, modeltest.Drop}
		reply.Fault, reply.MidStream = faults[rand.N(len(faults))], rand.N(2) == 0
	}
	return reply
}

// swap changes a plugin's settings each time. Now and then it also adds a module
// that the server has never seen, changes the model, or breaks the file.
func swap(b *testing.B, dir string, model *modeltest.Server, round int) {
	config := fmt.Sprintf("%s%smax_tokens = %d\n", strings.Replace(soakConfig, "= 4", fmt.Sprint("= ", 4+round%5), 1), model.TOML(), 1000+round/3)
	switch round % 12 {
	case 3, 4, 5:
		module, err := os.ReadFile(checkout.Path("bin", "plugins", "time.wasm"))
		check(b, err)
		// A custom section, named for the minute.
		agenttest.Write(b, filepath.Join(dir, "clock.wasm"), fmt.Sprintf("%s\x00\x03\x02%02d", module, round/12%100))
		config += "[[plugin]]\nsource = \"./clock.wasm\"\n"
	case 8:
		config += "[[plugin]\n"
	}
	agenttest.Write(b, filepath.Join(dir, "agent.toml"), config)
}

type soakLoad struct {
	b   *testing.B
	url string
	// modelHost is named in every error that is the model's.
	modelHost string
	client    *loadClient

	mu     sync.Mutex
	counts map[string]int
}

// run is one user, who starts a new session every ten turns, and deletes every other old one.
func (l *soakLoad) run(ctx context.Context, user int) {
	for turn := 0; ctx.Err() == nil; turn++ {
		session := fmt.Sprintf("s%d-%d", user, turn/10)
		l.count(l.turn(session))
		if turn%10 == 9 {
			l.request("GET", session)
		}
		if turn%20 == 19 {
			l.request("DELETE", session)
		}
	}
}

func (l *soakLoad) count(outcome string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[outcome]++
}

func (l *soakLoad) turn(session string) string {
	ctx, hangUp := context.WithCancel(l.b.Context())
	defer hangUp()
	var meddling sync.WaitGroup
	defer meddling.Wait()
	if meddle := rand.N(10); meddle < 2 {
		meddling.Go(func() {
			if time.Sleep(rand.N(500 * time.Millisecond)); meddle == 0 {
				hangUp()
			} else {
				l.request("POST", session+"/cancel")
			}
		})
	}
	url := l.url + "/v1/sessions/" + session
	result, err := l.client.result(ctx, url+"/turns", `{"prompt": "Go on.", "pause": true, "cancel_pending": true}`)
	if err == nil && len(result.Pending) > 0 && rand.N(3) > 0 { // else the next prompt cancels it
		meddling.Wait()
		l.count("resumed")
		result, err = l.client.result(ctx, url+"/resume", fmt.Sprintf(`{"pause": true, "answers": {%q: "yes"}}`, result.Pending[0].ID))
	}
	for _, call := range result.ToolCalls {
		l.count(call.Name + " " + call.Outcome)
	}
	switch {
	case ctx.Err() != nil:
		return "vanished"
	case err != nil:
		l.b.Error(err)
	case result.StopReason == pluginapi.StopError && !strings.Contains(result.Error, l.modelHost):
		l.b.Errorf("a turn failed through no fault of the model: %s", result.Error)
	}
	return string(result.StopReason)
}

func (l *soakLoad) request(method, path string) {
	status, data, err := l.client.do(l.b.Context(), method, l.url+"/v1/sessions/"+path, "")
	if err != nil || status >= http.StatusInternalServerError {
		l.b.Errorf("%s %s: %d %s %v", method, path, status, data, err)
	}
}
