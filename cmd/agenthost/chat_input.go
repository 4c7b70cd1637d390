package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/internal/front/lineedit"
)

// interact reads prompts from the terminal until the user leaves.
func (c *chat) interact(ctx context.Context, editor *lineedit.Editor) error {
	// Ctrl-C ends the command's context, and here it must end only a turn.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)

	c.out.note(fmt.Sprintf("%s, session %s. /help lists the commands.", describeModel(c.agent.Info()), c.next.SessionID))
	c.out.typing.Store(true)
	defer c.compileAhead(ctx)()
	for {
		c.out.typing.Store(true)
		c.out.clearProgress()
		line, err := editor.ReadLine(ctx, "> ")
		c.out.typing.Store(false)
		switch {
		case ctx.Err() != nil:
			return errReported
		case errors.Is(err, lineedit.ErrInterrupt):
			c.out.note("Ctrl-D leaves the chat.")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(line) != "":
			editor.Remember(line)
			if errors.Is(c.handleUntilCtrlC(ctx, editor, line), errQuit) {
				return nil
			}
		}
	}
}

// compileAhead uses the time in which the user types. A turn reports any fault.
func (c *chat) compileAhead(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	c.out.ahead.Store(true)
	go func() {
		defer close(done)
		defer c.out.ahead.Store(false)
		_ = c.agent.Ready(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func (c *chat) handleUntilCtrlC(ctx context.Context, editor *lineedit.Editor, line string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	c.next.Ask = c.out.askWith(func(ctx context.Context, prompt string) (string, error) {
		answer, err := editor.ReadLine(ctx, prompt)
		if errors.Is(err, lineedit.ErrInterrupt) {
			stop() // the editor takes Ctrl-C as a key, so no signal comes
		}
		return answer, err
	})
	return c.handle(ctx, line)
}

// readLines runs each line of stdin as it arrives. A failed turn fails the
// command, but only once the input has ended.
func (c *chat) readLines(ctx context.Context) (failure error) {
	c.next.Ask = c.out.askOnTerminal()
	var lines *bufio.Scanner
	for number := 1; ; number++ {
		line, err := interruptibly(ctx, func() (string, error) {
			if lines == nil {
				lines = scanLines(os.Stdin)
			}
			return nextLine(lines)
		})
		switch {
		case ctx.Err() != nil:
			return errReported
		case errors.Is(err, io.EOF):
			return failure
		case err != nil:
			return usagef("line %d of stdin: %w", number, err)
		case strings.TrimSpace(line) == "":
			continue
		}
		switch err := c.handle(ctx, line); {
		case errors.Is(err, errQuit):
			return failure
		case errors.Is(err, errNoOutput):
			return errReported
		case err != nil:
			failure = errReported
		}
	}
}

// scanLines waits for the first byte, to see if a byte order mark begins there.
func scanLines(from io.Reader) *bufio.Scanner {
	buffered := bufio.NewReader(from)
	from = buffered
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xFE {
		from = transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
	}
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxInputBytes)
	return lines
}

func nextLine(lines *bufio.Scanner) (string, error) {
	switch {
	case lines.Scan():
		return textfile.Decode(lines.Bytes())
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return "", errInputTooLarge
	case lines.Err() != nil:
		return "", lines.Err()
	}
	return "", io.EOF
}
