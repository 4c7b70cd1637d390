package mcpclient

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/internal/base/child"
	"github.com/agenthost/agenthost/internal/config"
)

const (
	// exitPatience is how long a server has to exit, once after its input is
	// closed and once more after SIGTERM.
	exitPatience = 2 * time.Second
	keptOutput   = 2000
)

// process is a stdio server. The SDK's own transport would leave the children of
// a launcher such as npx behind, and give up on a server that prints a banner.
type process struct {
	command       *exec.Cmd
	stdin, stdout *os.File
	timeout       time.Duration
	output        tail // all that it printed, other than messages
	exited        chan struct{}
	// signalled says that the exit status is our doing.
	signalled bool
}

func startProcess(entry config.MCP, dir string) (_ *process, err error) {
	command := child.Command(entry.Command, dir, entry.Env)
	p := &process{command: command, timeout: entry.Timeout, exited: make(chan struct{})}
	command.Stderr = &p.output
	// Not StdoutPipe, which Wait closes with the last answer still unread.
	itsStdin, stdin, inErr := os.Pipe()
	stdout, itsStdout, outErr := os.Pipe()
	p.stdin, p.stdout, command.Stdin, command.Stdout = stdin, stdout, itsStdin, itsStdout
	if err = errors.Join(inErr, outErr); err == nil {
		err = command.Start()
	}
	itsStdin.Close()
	itsStdout.Close()
	if err != nil {
		p.stdin.Close()
		p.stdout.Close()
		return nil, fmt.Errorf("it cannot be started: %w", err)
	}
	go func() {
		_ = command.Wait() // the outcome is in ProcessState
		child.Kill(command.Process)
		close(p.exited)
	}()
	return p, nil
}

func (p *process) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: newSieve(io.NopCloser(p.stdout), fromStdout(&p.output)), Writer: input{p.stdin, p.timeout}, MaxLineLength: -1}
}

// input gives up on a server that has stopped reading.
type input struct {
	*os.File
	timeout time.Duration
}

func (in input) Write(data []byte) (int, error) {
	_ = in.SetWriteDeadline(time.Now().Add(in.timeout)) // not every system has it for pipes
	return in.File.Write(data)
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) stop() {
	defer p.stdout.Close()
	p.stdin.Close()
	for _, signal := range []func(*os.Process){child.Terminate, child.Kill} {
		select {
		case <-p.exited:
			return
		case <-time.After(exitPatience):
			p.signalled = true
			signal(p.command.Process)
		}
	}
	<-p.exited
}

// explain adds to a failure how the stopped process ended, and its last words.
func (p *process) explain(cause error) error {
	if state := p.command.ProcessState; !p.signalled && !state.Success() {
		cause = fmt.Errorf("it ended with %s", state)
	}
	if output := p.output.String(); output != "" {
		return fmt.Errorf("%w; its last output:\n%s", cause, output)
	}
	return cause
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, data...); len(t.kept) > keptOutput {
		t.kept, t.cut = slices.Delete(t.kept, 0, len(t.kept)-keptOutput), true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	if t.cut { // half of a secret would not be recognized as one
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}
