//go:build unix

package agenttest

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// Terminal is a command in a real pseudo-terminal, and the screen that it draws.
type Terminal struct {
	t        testing.TB
	command  *exec.Cmd
	keyboard *os.File
	screen   vt10x.Terminal
	closed   chan struct{}
}

// StartTerminal starts the command, on a screen so large that nothing scrolls away.
func StartTerminal(t testing.TB, command *exec.Cmd) *Terminal {
	t.Helper()
	const columns, rows = 200, 200
	keyboard, err := pty.StartWithSize(command, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keyboard.Close() })
	term := &Terminal{t: t, command: command, keyboard: keyboard, screen: vt10x.New(vt10x.WithSize(columns, rows)), closed: make(chan struct{})}
	go func() {
		defer close(term.closed)
		for output := bufio.NewReader(keyboard); term.screen.Parse(output) == nil; {
			continue
		}
	}()
	return term
}

// Type sends keys.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	if _, err := io.WriteString(term.keyboard, keys); err != nil {
		term.t.Fatal(err)
	}
}

// Screen returns what is shown, without blanks at the ends of lines.
func (term *Terminal) Screen() string {
	var text strings.Builder
	for line := range strings.Lines(term.screen.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return strings.TrimRight(text.String(), "\n")
}

// Await waits until the screen ends with text.
func (term *Terminal) Await(text string) {
	term.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !strings.HasSuffix(term.Screen(), text); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			term.t.Fatalf("the screen does not end with %q:\n%s", text, term.Screen())
		}
	}
}

// Wait returns the command's exit status, once all of its output is shown.
func (term *Terminal) Wait() int {
	term.t.Helper()
	<-term.closed
	if err := term.command.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		term.t.Fatal(err)
	}
	return term.command.ProcessState.ExitCode()
}
