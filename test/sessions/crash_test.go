//go:build unix

package scenarios

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// The kills are spread over the time that a turn takes. Wherever each lands,
// the same must hold.
func TestKillingATurnAtAnyMomentLosesNoOther(t *testing.T) {
	t.Parallel()
	p := newProject(t, "[agent]\noutput_key = 'last'\n"+builtin("offloader", "")+builtin("largedata", "")+builtin("window", "window_size = 6"))
	succeeded := []string{"warm0", "warm1", "warm2"}
	var usual time.Duration
	for _, name := range succeeded {
		started := time.Now()
		p.run(withTool(name, 30))
		usual = time.Since(started)
	}
	const kills = 20
	for i := range kills {
		name := fmt.Sprint("victim", i)
		victim := p.start(withTool(name, 30))
		timer := time.AfterFunc(usual*time.Duration(i)/kills, func() { _ = victim.Process.Kill() })
		if victim.Wait() == nil {
			succeeded = append(succeeded, name)
		} else if victim.ProcessState.Exited() {
			t.Fatalf("after a kill, a turn fails: %s", &victim.stderr)
		}
		timer.Stop()
	}
	p.run(withTool("after", 30))
	stored := p.stored()
	p.expectTurns(stored, append(succeeded, "after")...)
	p.equal(string(stored.State["last"]), `"re after"`)
}

// slowSite is a site whose first request never ends.
func slowSite(t *testing.T) (address string, reached <-chan struct{}, requests *atomic.Int32) {
	first, count := make(chan struct{}), new(atomic.Int32)
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if count.Add(1) == 1 {
			close(first)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(site.Close)
	return site.Listener.Addr().String(), first, count
}

// await waits for something that a process is to do.
func (p *project) await(done <-chan struct{}) {
	p.Helper()
	select {
	case <-done:
	case <-time.After(2 * time.Minute):
		p.Fatal("the process did not get that far")
	}
}

func TestACrashInAToolFreesTheSessionAndClosesTheCall(t *testing.T) {
	t.Parallel()
	address, reached, requests := slowSite(t)
	p := newProject(t, builtin("summarizer", "max_messages = 5, keep_recent = 2")+
		builtin("fetch", "")+fmt.Sprintf("timeout = '10m'\nallow = { hosts = [%q] }\n", address))
	for _, prompt := range []string{"one", "two", "three"} {
		p.run(prompt)
	}
	holder := p.start("--state", "order=42", `pay fetch {"url":"http://`+address+`/pay"}`)
	p.await(reached)
	summaries := len(p.stored().Inserted)

	// While it lives, others are refused or wait.
	neighbour := &project{t, agenttest.Project(t, p.model, fmt.Sprintf("storage.sessions = %q", filepath.Join(p.dir, "sessions"))), p.model}
	other := neighbour.open(host.Options{})
	_, err := other.Run(t.Context(), host.Turn{SessionID: "s", Prompt: "impatient", Wait: -1})
	if !errors.Is(err, host.ErrBusy) || !errors.Is(p.sessions().Remove(t.Context(), "s"), host.ErrBusy) {
		t.Errorf("a second writer got %v", err)
	}
	pruned, err := p.sessions().Prune(t.Context(), host.PruneOptions{Before: time.Now().Add(time.Hour)})
	if err != nil || len(pruned.Sessions) != 0 || len(pruned.Kept) != 1 {
		t.Errorf("pruning gave %+v, %v", pruned, err)
	}
	impatient := p.start("--wait", "0", "impatient")
	if err := impatient.Wait(); impatient.ProcessState.ExitCode() != 1 {
		t.Errorf("a second process ended with %v", err)
	}
	p.contains(impatient.stderr.String(), "the session is in use")
	var warnings string
	agenttest.Run(t, other, host.Turn{SessionID: "s", Prompt: "patient", OnEvent: func(event api.Event) {
		if event.Type == api.ProgressEvent && strings.Contains(event.Text, "waiting for another turn") {
			_ = holder.Process.Kill()
			_ = holder.Wait()
		} else if event.Type == api.WarningEvent {
			warnings += event.Text
		}
	}})
	p.contains(warnings, `a call of "fetch"`, "outcome is unknown")
	p.contains(string(p.lastRequest().Raw), "outcome unknown")

	// The conversation goes on, and is still summarized.
	for _, prompt := range []string{"four", "five"} {
		p.equal(p.run(prompt).stderr.String(), "")
	}
	stored := p.stored()
	p.expectTurns(stored)
	p.equal(string(stored.State["order"]), "42")
	if requests.Load() != 1 || summaries == 0 || len(stored.Inserted) == summaries {
		t.Errorf("the tool ran %d times; there were %d summaries, then %d", requests.Load(), summaries, len(stored.Inserted))
	}
}

func TestACrashKeepsTheStateThatStoredMessagesCaused(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{})
	server := modeltest.Config{Protocol: modeltest.Bedrock, Script: func(request *modeltest.Request) modeltest.Reply {
		reply := obey(request)
		if reply.Text == "re a" {
			close(reached)
			reply.Fault = modeltest.Hang
		}
		return reply
	}}
	p := newProjectWith(t, server, builtin("largedata", "")+builtin("state", `rules = [{ hook = "after_tool", jq = ".calls += 1" }]`))
	victim := p.start("--state", "city=Osaka", withTool("a", 1))
	p.await(reached)
	p.check(victim.Process.Kill())
	_ = victim.Wait()

	stored := p.stored()
	p.equal(fmt.Sprintf("%s", stored.State), `map[calls:1 city:"Osaka"]`)
	p.equal(fmt.Sprintf("%s %s", stored.Messages[0].State, stored.Messages[1].State), `[{city "Osaka" user}] [{calls 1 state}]`)
}

// A limit on the size of files stands in for a full disk: the kernel takes part
// of a write, and refuses the rest.
func TestAWriteThatDoesNotFitFailsTheTurnAndLosesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, builtin("largedata", ""))
	p.run(withTool("before", 1))
	shell, err := exec.LookPath("sh")
	p.check(err)
	for _, blocks := range []string{"0", "8"} {
		cramped := p.command("run", "--session", "s", "--json", withTool("cramped", 100))
		cramped.Path, cramped.Args = shell, slices.Concat([]string{"sh", "-c", `ulimit -f "$0" && exec "$@"`, blocks}, cramped.Args)
		if err := cramped.Run(); cramped.ProcessState.ExitCode() != 1 {
			t.Errorf("with %s blocks, the turn ended with %v", blocks, err)
		}
		p.contains(strings.ToLower(cramped.stderr.String()), `session "s"`, "file too large")
		p.contains(cramped.stdout.String(), `"stop_reason":"error"`)
	}
	p.run(withTool("after", 1))
	p.expectTurns(p.stored(), "before", "after")
}

func TestResumeAfterARealKillRepeatsNoStepAndNoTool(t *testing.T) {
	t.Parallel()
	address, reached, requests := slowSite(t)
	p := newProject(t, fmt.Sprintf(`step = [
		{ name = "one", config = "step.toml", prompt = "one" },
		{ name = "two", config = "step.toml", after = ["one"], prompt = 'pay fetch {"url":"http://%s/pay"}' },
		{ name = "three", config = "step.toml", after = ["two"], prompt = "three" }]`, address))
	agenttest.Write(t, filepath.Join(p.dir, "step.toml"), builtin("fetch", "")+fmt.Sprintf("timeout = '10m'\nallow = { hosts = [%q] }\n", address))
	victim := p.start("Go.")
	p.await(reached)
	p.check(victim.Process.Kill())
	_ = victim.Wait()

	resumed := p.command("resume", "s")
	p.check(resumed.Start())
	p.equal(p.finish(resumed).stdout.String(), "re three\n")
	p.contains(resumed.stderr.String(), `step two: the last turn stopped during a call of "fetch"; its outcome is unknown`)
	p.equal(fmt.Sprint(requests.Load(), len(p.model.Requests())), "1 4")
}
