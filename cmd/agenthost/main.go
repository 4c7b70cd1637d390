// Command agenthost runs LLM agents whose plugins are sandboxed WebAssembly.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/collector"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/internal/front/otelsetup"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitPaused      = 3
	exitInterrupted = 130
)

// usageError is a fault in the command line or the config.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("already reported")

func main() {
	collector.Pace()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal ends the turn in good order, and a second one the process.
	afterEcho(ctx, stop)
	// A closed pipe then fails a write, instead of killing us in mid-turn.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(execute(ctx))
}

// afterEcho calls f a moment after a signal has ended ctx. One signal often
// arrives twice: timeout and npm send it on, and it reaches their group too.
func afterEcho(ctx context.Context, f func()) {
	context.AfterFunc(ctx, func() { time.AfterFunc(500*time.Millisecond, f) })
}

// serverLog is set by serve, whose stderr is a structured log.
var serverLog atomic.Pointer[slog.Logger]

func warnInBackground(text string) {
	if log := serverLog.Load(); log != nil {
		log.Warn("warning", "text", text)
	} else {
		fmt.Fprintln(os.Stderr, "warning:", termsafe.Strip(text))
	}
}

func execute(ctx context.Context) int {
	flush := otelsetup.Start(ctx, warnInBackground)
	defer flush()
	root, started := rootCommand(), false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "agenthost:", termsafe.Strip(err.Error()))
	}
	switch {
	case !started:
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	case errors.Is(err, errPaused):
		return exitPaused
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.As(err, new(usageError)), errors.Is(err, host.ErrInvalid):
		return exitUsage
	}
	return exitFailed
}
