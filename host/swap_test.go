package host_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/atomicfile"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// rewrite replaces agent.toml, but for its model, and reloads nothing.
func (s *stage) rewrite(config string) { s.replace("agent.toml", config+"\n"+s.model.TOML()) }

func (s *stage) replace(name, content string) {
	s.t.Helper()
	if err := atomicfile.Write(filepath.Join(s.dir, name), []byte(content)); err != nil {
		s.t.Fatal(err)
	}
}

// awaitSwap returns the nth report of a swap, from 1.
func (s *stage) awaitSwap(n int) api.Event {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); len(s.seen(api.SwapEvent)) < n; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("swap %d was never reported", n)
		}
	}
	return s.seen(api.SwapEvent)[n-1]
}

const versionEntry = "[[plugin]]\nsource = \"./version.wasm\"\n"

func versionTool(version any) string {
	return agenttest.ConstantModule(`{"abi": 1, "tools": [{"name": "version"}]}`, deciding(api.Continue, fmt.Sprint("v", version)))
}

// askVersionTwice answers with both results.
func askVersionTwice(r *modeltest.Request) reply {
	time.Sleep(10 * time.Millisecond) // so that turns which run without end leave the swaps some CPU
	n := len(r.Messages)
	if n < 3 || !strings.HasPrefix(r.Last(), "v") || !strings.HasPrefix(modeltest.Text(r.Messages[n-3].Content), "v") {
		return calling("version", `{}`)
	}
	return reply{Text: modeltest.Text(r.Messages[n-3].Content) + " " + r.Last()}
}

func versionStage(t *testing.T, config string, forget bool) *stage {
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: askVersionTwice, Forget: forget})
	dir := agenttest.Project(t, model, config+versionEntry)
	agenttest.Write(t, filepath.Join(dir, "version.wasm"), versionTool(0))
	return openStage(t, model, dir)
}

func TestAChangedModuleTakesEffectByItself(t *testing.T) {
	s := versionStage(t, "[agent]\noutput_key = \"last\"\n", false)
	s.say("One.")
	s.replace("version.wasm", versionTool(1))
	same(t, s.awaitSwap(1).Text, "reloaded: changed version")
	state, err := s.SetState(t.Context(), host.Turn{SessionID: "s"})
	same(t, err, nil)
	same(t, string(state["last"]), `"v0 v0"`)
	s.say("Two.")
	same(t, s.results(), []string{"v0", "v0", "v1", "v1"})
}

func TestATurnSeesOneSetOfPlugins(t *testing.T) {
	s := versionStage(t, "", false)
	result := agenttest.Run(t, s.Agent, host.Turn{Prompt: "Go.", OnEvent: func(event api.Event) {
		if event.Type == api.ToolResultEvent && event.Cycle == 1 {
			s.replace("version.wasm", versionTool(1))
			s.awaitSwap(1)
		}
	}})
	same(t, []string{result.Text, s.say("Again.").Text}, []string{"v0 v0", "v1 v1"})
}

func TestABrokenFileChangesNothingAndIsReportedOnce(t *testing.T) {
	whole := versionTool(1)
	for name, c := range map[string]struct{ file, content, report string }{
		"half a module": {"version.wasm", whole[:len(whole)/2], "plugin version"},
		"half a config": {"agent.toml", "[[plugin]]\nsource = \"./vers", "agent.toml:2"},
		"a new need":    {"version.wasm", agenttest.ConstantModule(`{"abi": 1, "needs": {"hosts": ["example.com"]}}`, ""), `hosts = ["example.com"]`},
	} {
		t.Run(name, func(t *testing.T) {
			s := versionStage(t, "", false)
			s.replace(c.file, c.content)
			report := s.awaitSwap(1)
			same(t, report.IsError, true)
			holds(t, report.Text, c.report)
			same(t, s.say("One.").Text, "v0 v0")
			failsWith(t, s.Reload(t.Context()), c.report)
			holds(t, s.Info().SwapError, c.report)
			same(t, len(s.seen(api.SwapEvent)), 1)

			s.replace("version.wasm", whole)
			s.rewrite(versionEntry)
			same(t, s.say("Two.").Text, "v1 v1")
			same(t, s.Info().SwapError, "")
		})
	}
}

func TestEachFileThatMayMendAFailedBuildIsWatched(t *testing.T) {
	s := versionStage(t, "", false)
	save := func(file, content, nextError string) {
		t.Helper()
		s.replace(file, content)
		for n := 1; nextError != "" && !strings.Contains(s.awaitSwap(n).Text, nextError); n++ {
		}
	}
	save("mine/go.mod", "module example\ngo 1.24\n", "")
	save("mine/main.go", "package main\nimport _ `example/part`\nfunc main() {}", "")
	save("agent.toml", "[[plugin]]\nsource = './mine'\n"+s.model.TOML(), "example/part")
	save("mine/part/part.go", "package part\nimport _ `embed`\n//go:embed word.txt\nvar word string\nvar _ = first", "word.txt")
	save("mine/part/word.txt", "word", "undefined: first")
	save("mine/part/part.go", "package part\nvar _ = second", "undefined: second")
}

func TestEveryRoleIsSwapped(t *testing.T) {
	const tool = "[[plugin]]\nsource = \"builtin:largedata\"\n"
	fetch := calling("generate_large_data", `{"count": 200}`)
	s := newStage(t, tool, fetch, allDone, fetch, allDone)
	s.say("One.")
	same(t, len(s.results()[0]), 85201)

	s.rewrite(tool + `
[[plugin]]
source = "builtin:offloader"
[[plugin]]
source = "builtin:window"
config = { window_size = 0 }
[[plugin]]
source = "builtin:printer"
` + agenttest.Puppet(t, "updater", `services = ["state"]`, rule{Hook: api.BeforeInvocation, Reply: `{"state": [{"op": "add", "key": "n", "value": 1}]}`}))
	result := s.say("Two.")
	same(t, s.conversation()[0], "Two.")
	holds(t, s.results()[0], "[Offloaded: ")
	same(t, s.text(api.OutputEvent), "\nTool #1: generate_large_data\nDone.\n")
	same(t, string(result.State["n"]), "1")
}

func TestTheStoresCannotBeSwapped(t *testing.T) {
	s := newStage(t, "")
	s.rewrite("[storage]\nsessions = \"./elsewhere\"")
	failsWith(t, s.Reload(t.Context()), "restart it")
}

// footprint is what the process holds. Guests and machine code lie outside the
// Go heap, so Linux's count of mappings stands for them.
type footprint struct{ heapMiB, goroutines, mappings int }

func measureFootprint() footprint {
	runtime.GC() // lets finalizers run before the second collection
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	maps, _ := os.ReadFile("/proc/self/maps")
	return footprint{int(stats.HeapAlloc >> 20), runtime.NumGoroutine(), strings.Count(string(maps), "\n")}
}

func Test200SwapsUnderConcurrentTurns(t *testing.T) {
	printer := func(n int) string {
		return fmt.Sprintf("[[plugin]]\nsource = \"builtin:printer\"\ntimeout = \"%ds\"\n", 60+n)
	}
	s := versionStage(t, printer(0), true)
	var turns atomic.Int64
	swapUnderLoad := func(from, to int) {
		ctx, stop := context.WithCancel(t.Context())
		var workers sync.WaitGroup
		defer workers.Wait()
		defer stop()
		turnEnded := make(chan struct{}, 1)
		for range 4 {
			workers.Go(func() {
				for ctx.Err() == nil {
					result, err := s.Run(t.Context(), host.Turn{Prompt: "Go."})
					if first, second, _ := strings.Cut(result.Text, " "); err != nil || first != second || first == "" {
						t.Errorf("a turn gave %q, %v", result.Text, err)
					}
					turns.Add(1)
					select {
					case turnEnded <- struct{}{}:
					default:
					}
				}
			})
		}
		for n := from; n <= to; n++ {
			s.replace("version.wasm", versionTool(n))
			s.rewrite(printer(n) + versionEntry)
			same(t, s.Reload(t.Context()), nil)
			<-turnEnded
		}
	}

	swapUnderLoad(1, 10)
	before := measureFootprint()
	swapUnderLoad(11, 210)
	after := measureFootprint()
	same(t, s.say("Last.").Text, "v210 v210")
	t.Logf("%d turns; before %+v, after %+v", turns.Load(), before, after)
	if after.heapMiB > before.heapMiB+8 || after.goroutines > before.goroutines+30 || after.mappings > before.mappings+80 {
		t.Errorf("the process grew from %+v to %+v", before, after)
	}
}

func TestASlowReloadHoldsUpNoTurn(t *testing.T) {
	version := versionTool(time.Now().UnixNano()) // a module that no cache has
	asked, release := make(chan struct{}), make(chan struct{})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		<-release
		fmt.Fprint(w, version)
	}))
	defer web.Close()
	finish := sync.OnceFunc(func() { close(release) })
	defer finish()
	defer time.AfterFunc(time.Minute, finish).Stop()
	s := versionStage(t, "", false)
	s.rewrite(fmt.Sprintf("[[plugin]]\nsource = '%s/version.wasm'\nsha256 = %q\n", web.URL, checkout.Digest([]byte(version))))

	// The turn that finds the change waits for it, until it is cancelled.
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-asked; cancel() }()
	_, _ = s.try(ctx, "One.")
	<-asked
	same(t, errors.Is(s.Reload(ctx), context.Canceled), true)

	same(t, s.say("Two.").Text, "v0 v0")
	holds(t, s.text(api.WarningEvent), "this turn runs with the plugins as they were")
	finish()
	same(t, s.awaitSwap(1).Text, "reloaded: changed version")
}
