package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/pluginapi"
)

var errNoOutput = errors.New("cannot write the answer")

// display puts an agent's events where the flags say: handlers' output on
// stdout, and all else on stderr.
type display struct {
	flags turnFlags
	// onTerminal is whether stderr is one, and shared whether stdout is too.
	onTerminal, shared bool
	stderr             io.Writer
	// Work that is done ahead shows no progress while the user is typing.
	ahead, typing atomic.Bool

	mu       sync.Mutex
	progress bool // a progress line is showing
	midLine  bool // stdout has stopped in the middle of a line
	failed   []string
	// agent names the one whose turn it is.
	agent string
	// printed says that a handler has printed since the last request.
	printed bool
	// onWriteError is called when stdout refuses output.
	onWriteError func(error)
}

func newDisplay(flags turnFlags) *display {
	onTerminal := isTerminal(os.Stderr)
	return &display{flags: flags, onTerminal: onTerminal, shared: onTerminal && isTerminal(os.Stdout), stderr: os.Stderr}
}

// turnFunc is Agent.Run, or a resume.
type turnFunc func(*host.Agent, context.Context, host.Turn) (host.Result, error)

// runTurn runs a turn and prints its outcome. Its error is the command's.
func (d *display) runTurn(ctx context.Context, agent *host.Agent, turn host.Turn, do turnFunc) (host.Result, error) {
	turnCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var writeErr error
	d.failed, d.onWriteError = nil, func(err error) {
		writeErr = err
		cancel()
	}
	d.agent, d.printed, turn.OnEvent = agent.Info().Name, false, d.show
	result, err := do(agent, turnCtx, turn)
	d.clearProgress()

	switch {
	case d.flags.json:
		writeErr = printJSON(result)
	case turn.Schema != nil && result.Output == nil:
	case turn.Schema != nil:
		writeErr = printJSON(result.Output)
	case result.StopReason == pluginapi.StopPaused && d.flags.quiet: // there is no answer yet
	case result.Text != "" && (d.flags.quiet || !d.handlerPrinted(agent, result)):
		d.write(termsafe.Strip(strings.TrimSuffix(result.Text, "\n"))+"\n", true)
	}
	if d.flags.usage {
		d.note(usageTable(result))
	}
	switch {
	case writeErr != nil:
		return result, fmt.Errorf("%w: %w", errNoOutput, writeErr)
	case err == nil && result.StopReason == pluginapi.StopPaused:
		return result, errPaused
	case err == nil && !result.Answered():
		return result, errReported // by a warning that names the limit
	}
	return result, err
}

// handlerPrinted reports whether a plugin has been able to show the answer.
func (d *display) handlerPrinted(agent *host.Agent, result host.Result) bool {
	if result.Agent != "" { // after a handoff, the plugins are another file's
		return d.printed
	}
	return slices.ContainsFunc(agent.Info().Plugins, func(p host.PluginInfo) bool {
		return slices.Contains(p.Grants.Services, string(pluginapi.StdoutService)) && !slices.Contains(d.failed, p.Name)
	})
}

func (d *display) show(event pluginapi.Event) {
	switch event.Type {
	case pluginapi.RequestEvent:
		d.printed = false
	case pluginapi.OutputEvent:
		if d.printed = true; !d.flags.quiet && !d.flags.json {
			d.write(event.Text, false)
		}
	case pluginapi.WarningEvent:
		if event.Hook != "" {
			d.failed = append(d.failed, event.Plugin)
		}
		d.note("warning: " + event.Text)
	case pluginapi.SwapEvent, pluginapi.FallbackEvent:
		d.note(event.Text)
	case pluginapi.ProgressEvent:
		d.showProgress(event.Text)
	case pluginapi.RetryEvent:
		if event.Duration > 0 {
			d.showProgress(fmt.Sprintf("trying again in %s: %s", event.Duration.Round(100*time.Millisecond), event.Text))
		}
	}
	if d.flags.trace {
		if line := traceLine(event); line != "" {
			if d.agent != "" && event.Agent != d.agent {
				line = "[" + event.Agent + "] " + line
			}
			d.note("trace: " + line)
		}
	}
}

func (d *display) write(text string, onNewLine bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eraseProgress()
	if onNewLine && d.midLine {
		text = "\n" + text
	}
	d.midLine = !strings.HasSuffix(text, "\n")
	if _, err := os.Stdout.WriteString(text); err != nil {
		d.onWriteError(err)
	}
}

// note writes a line of its own to stderr.
func (d *display) note(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eraseProgress()
	d.endLine()
	fmt.Fprintln(d.stderr, termsafe.Strip(text))
}

// report shows what the user asked for: on stdout, unless that carries JSON.
func (d *display) report(text string) error {
	if d.flags.json {
		d.note(text)
		return nil
	}
	_, err := fmt.Println(termsafe.Strip(text))
	return err
}

// showProgress writes a line that whatever comes next erases.
func (d *display) showProgress(text string) {
	if !d.onTerminal || d.ahead.Load() && d.typing.Load() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eraseProgress()
	d.endLine()
	// Wrapping is off for this line, as only one row can be erased.
	fmt.Fprintf(d.stderr, "\x1b[?7l%s…\x1b[?7h", strings.Join(strings.Fields(termsafe.Strip(text)), " "))
	d.progress = true
}

func (d *display) clearProgress() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eraseProgress()
}

func (d *display) eraseProgress() {
	if d.progress {
		fmt.Fprint(d.stderr, "\r\x1b[K")
		d.progress = false
	}
}

func (d *display) endLine() {
	if d.shared && d.midLine {
		fmt.Fprintln(d.stderr)
		d.midLine = false
	}
}

func traceLine(event pluginapi.Event) string {
	took := event.Duration.Round(time.Microsecond)
	switch event.Type {
	case pluginapi.HookEvent:
		hook, outcome := string(event.Hook), string(event.Decision)
		if event.Tool != nil {
			hook += " " + event.Tool.Name
		}
		if event.IsError {
			outcome = "failed"
		}
		if event.Text != "" {
			outcome += " (" + event.Text + ")"
		}
		return fmt.Sprintf("%s %s: %s, %s", event.Plugin, hook, outcome, took)
	case pluginapi.LogEvent:
		return event.Plugin + " log: " + event.Text
	case pluginapi.StateEvent:
		return fmt.Sprintf("%s state: %s = %.200s", event.Plugin, event.Key, cmp.Or(string(event.Value), "(deleted)"))
	case pluginapi.RequestEvent:
		return fmt.Sprintf("cycle %d request: %d messages, ~%d tokens", event.Cycle, len(event.Messages), event.Tokens)
	case pluginapi.ModelEndEvent:
		return fmt.Sprintf("cycle %d reply: %s, %s", event.Cycle, event.StopReason, took)
	case pluginapi.RetryEvent:
		return fmt.Sprintf("cycle %d retry: %s", event.Cycle, event.Text)
	}
	return ""
}
