package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type misbehaviour struct {
	action string
	policy Policy
	kind   ErrorKind
	text   string
}

func (c misbehaviour) run(t *testing.T) {
	t.Run(c.action, func(t *testing.T) {
		pool := guestPool(t, c.policy)
		_, err := do(t, pool, c.action)
		wantError(t, err, c.kind, c.text)
		if e, ok := errors.AsType[*Error](err); ok && (len(e.Stderr) > maxPrinted || len(e.Message) > 200) {
			t.Errorf("kept %d bytes of stderr and %d of message", len(e.Stderr), len(e.Message))
		}
		pool.policy.Timeout = time.Minute
		wantOutput(t, pool, "count", "1")
	})
}

func TestAMisbehavingGuestCostsOneErrorAndItsInstance(t *testing.T) {
	brief := Policy{Timeout: 300 * time.Millisecond}
	small := Policy{Memory: 32 << 20, MaxOutput: 1024}
	for _, c := range []misbehaviour{
		{"spin", brief, Timeout, `timeout = "300ms"`},
		{"sleep", brief, Timeout, `timeout = "300ms"`},
		{"babble", brief, Timeout, `timeout = "300ms"`},
		{"hoard -1", small, OutOfMemory, `memory = "32MiB"`},
		{"recurse", small, OutOfMemory, `memory = "32MiB"`},
		{"alloc 1000000", small, OutOfMemory, `memory = "32MiB"`},
		{"alloc 1", small, OutOfMemory, `memory = "32MiB"`},
		{"alloc -12", small, OutOfMemory, `memory = "32MiB"`},
		{"vars", small, OutOfMemory, "variables are over the limit of 1MiB"},
		{"flood 1025", small, TooLarge, `max_output = "1KiB"`},
		{"panic out of cheese", small, Crashed, "it crashed: panic: out of cheese"},
		{"exit 0", small, Crashed, "exit status 0, and no reply"},
		{"exit 3", small, Crashed, "exit status 3"},
		{"header", small, Crashed, "not in a block"},
		{"wild", small, Crashed, "outside its memory"},
		{"ask anyone", small, Crashed, `host function "ask"`},
	} {
		c.run(t)
	}
}

func TestAReportedErrorKeepsTheInstance(t *testing.T) {
	pool := guestPool(t, Policy{MaxOutput: 4})
	_, err := do(t, pool, "fail no such city")
	wantError(t, err, Reported, "no such city")
	wantOutput(t, pool, "count", "2")
	wantOutput(t, pool, "flood 4", "xxxx")
	wantOutput(t, pool, "echo", "")
}

func TestAMemoryCapBelowTheModulesMinimum(t *testing.T) {
	_, err := do(t, guestPool(t, Policy{Memory: 64 << 10}), "count")
	wantError(t, err, OutOfMemory, `to start (memory = "64KiB")`)
}

func TestAGuestCannotGrowTheFileTable(t *testing.T) {
	_, err := do(t, guestPool(t, Policy{}), "renumber")
	wantError(t, err, Reported, "ot supported")
}

func TestCancellingStopsAGuest(t *testing.T) {
	for _, action := range []string{"spin", "sleep"} {
		pool := guestPool(t, Policy{Timeout: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := pool.Call(ctx, Call{Export: "do", Input: inputFor(pool, action)})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", action, err)
		}
	}
}

func TestHostFunctionsAndThePausedDeadline(t *testing.T) {
	const limit = 500 * time.Millisecond
	pool := guestPool(t, Policy{Timeout: time.Minute})
	wantOutput(t, pool, "count", "1")
	ask := func(host func(ctx context.Context) error) ([]byte, error) {
		return pool.Call(t.Context(), Call{Export: "do", Input: []byte("ask this"), Host: func(ctx context.Context, name string, input []byte) ([]byte, error) {
			return []byte(name + " " + string(input)), host(ctx)
		}})
	}
	pool.policy.Timeout = limit
	output, err := ask(func(ctx context.Context) error {
		defer PauseDeadline(ctx)()
		time.Sleep(2 * limit)
		return nil
	})
	if string(output) != "ask this" || err != nil {
		t.Errorf("paused: got %q, %v", output, err)
	}
	_, err = ask(func(ctx context.Context) error {
		PauseDeadline(ctx)()
		<-ctx.Done()
		return ctx.Err()
	})
	wantError(t, err, Timeout, "500ms")

	pool.policy.Timeout = time.Minute
	if _, err = ask(func(context.Context) error { return os.ErrPermission }); !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v, want the host's error", err)
	}
}

func TestClockAndRandomnessAreReal(t *testing.T) {
	pool := newPool(t, guest(t), Policy{}, PoolOptions{Fresh: true})
	text, _ := do(t, pool, "now")
	if now, err := time.Parse(time.RFC3339, text); err != nil || time.Since(now).Abs() > time.Hour {
		t.Errorf("the guest's time is %q", text)
	}
	first, _ := do(t, pool, "random")
	if second, _ := do(t, pool, "random"); first == second {
		t.Errorf("two instances both drew %q", first)
	}
}

func TestOnlyGrantedVariablesPass(t *testing.T) {
	t.Setenv("PRIVATE", "yes")
	wantOutput(t, guestPool(t, Policy{}), "env", "")
	wantOutput(t, guestPool(t, Policy{Env: map[string]string{"TZ": "UTC"}}), "env", "TZ=UTC")
}

func TestGuestOutputNeverReachesTheHostsOwn(t *testing.T) {
	t.Setenv("EXTISM_ENABLE_WASI_OUTPUT", "1")
	pool := guestPool(t, Policy{})
	terminal, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	must(t, err)
	defer terminal.Close()
	var logged string
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = terminal, terminal
	_, err = pool.Call(t.Context(), Call{Export: "do", Input: inputFor(pool, "print hi"), Log: func(level, message string) { logged += level + " " + message }})
	os.Stdout, os.Stderr = stdout, stderr
	if shown, _ := os.ReadFile(terminal.Name()); len(shown) > 0 || logged != "debug hihi" || err != nil {
		t.Errorf("shown %q, logged %q, error %v", shown, logged, err)
	}
}

func TestTheLogIsBounded(t *testing.T) {
	var log strings.Builder
	_, err := guestPool(t, Policy{}).Call(t.Context(), Call{Export: "do", Input: []byte("log 200"), Log: func(_, message string) { log.WriteString(message) }})
	if err != nil || log.Len() > maxLogBytes+100 || !strings.HasSuffix(log.String(), "over 1MiB)") {
		t.Errorf("logged %d bytes, error %v", log.Len(), err)
	}
}
