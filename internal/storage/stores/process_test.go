package stores

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host/store"
)

const (
	roleVariable     = "STORES_TEST_ROLE"
	locationVariable = "STORES_TEST_LOCATION"
	updatesEach      = 20
	padding          = 100_000
)

// roles are what the test binary does when it is started as a second process.
var roles = map[string]func(context.Context, store.Store) error{
	"update": func(ctx context.Context, s store.Store) error {
		for range updatesEach {
			if err := Update(ctx, s, "count", increment); err != nil {
				return err
			}
		}
		return nil
	},
	// It writes through the lock, and prints each number that was acknowledged.
	"write": func(ctx context.Context, s store.Store) error {
		held, err := s.Lock(ctx, "lock")
		for i := 0; err == nil; i++ {
			if _, err = held.Put(ctx, "s/key", fmt.Appendf(nil, "%0*d", padding, i), always); err == nil {
				fmt.Println(i)
			}
		}
		return err
	},
	// It holds the lock, and writes once when told to.
	"hold": func(ctx context.Context, s store.Store) error {
		held, err := s.Lock(ctx, "lock")
		if err != nil {
			return err
		}
		fmt.Println("holding")
		bufio.NewScanner(os.Stdin).Scan()
		_, err = held.Put(ctx, "key", []byte("stale"), always)
		fmt.Println("lost:", errors.Is(err, store.ErrLockLost))
		return held.Unlock(ctx)
	},
}

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	s, err := Open(context.Background(), os.Getenv(locationVariable), Sessions, os.LookupEnv)
	if err == nil {
		err = role(context.Background(), s)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type process struct {
	*exec.Cmd
	lines *bufio.Scanner
	tell  func() error
}

func (p place) start(t *testing.T, role string) process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+role, locationVariable+"="+p.location)
	for name, value := range p.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return process{cmd, bufio.NewScanner(stdout), stdin.Close}
}

func (p process) expect(t *testing.T, want string) {
	t.Helper()
	if p.lines.Scan(); p.lines.Text() != want {
		t.Fatalf("the process printed %q, want %q", p.lines.Text(), want)
	}
}

// The processes also race to create the folder or the tables.
func testUpdatesFromProcesses(t *testing.T, p place) {
	processes := []process{p.start(t, "update"), p.start(t, "update"), p.start(t, "update")}
	for _, updater := range processes {
		must(t, updater.Wait())
	}
	wantValue(t, p.open(t), "count", fmt.Sprint(len(processes)*updatesEach))
}

func testKilledHolder(t *testing.T, p place) {
	s, writer := p.open(t), p.start(t, "write")
	writer.expect(t, "0")
	wantErr(t, errOf(s.Lock(t.Context(), "lock")), store.ErrLocked)
	writer.expect(t, "1")
	must(t, writer.Process.Kill())
	acknowledged := 1
	for writer.lines.Scan() {
		acknowledged++
	}
	held, err := awaitLock(t, s)
	must(t, err)

	object, err := s.Get(t.Context(), "s/key")
	must(t, err)
	if got := strings.TrimLeft(string(object.Data), "0"); len(object.Data) != padding || got != fmt.Sprint(acknowledged) && got != fmt.Sprint(acknowledged+1) {
		t.Errorf("write %d was acknowledged, and %d bytes of write %.20s are stored", acknowledged, len(object.Data), got)
	}
	put(t, held, "s/key", "short")
	wantValue(t, s, "s/key", "short")
	must(t, held.Unlock(t.Context()))
	wantKeys(t, s, store.Query{}, "s/key")
}
