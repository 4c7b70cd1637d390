// Package lineedit reads lines from the terminal, with editing and history. It
// adds to go-readline-ny what a chat needs: pastes that keep their lines, a read
// that a context ends, and messages above the line that is being typed.
package lineedit

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/nyaosorg/go-readline-ny"
	"github.com/nyaosorg/go-readline-ny/keys"
	"github.com/nyaosorg/go-readline-ny/moji"
	"github.com/nyaosorg/go-readline-ny/simplehistory"

	"github.com/agenthost/agenthost/internal/base/termsafe"
)

// ErrInterrupt says that Ctrl-C was pressed.
var ErrInterrupt = readline.CtrlC

const eraseLine = "\r\x1b[K"

// Editor reads stdin and draws on stderr, which must both be terminals.
type Editor struct {
	editor   readline.Editor
	terminal *terminal
	history  *simplehistory.Container
}

// New returns an editor with an empty history.
func New() *Editor {
	moji.SurrogatePairOk = true // or emoji and rarer kanji would show as numbers
	e := &Editor{terminal: newTerminal(), history: simplehistory.New()}
	e.editor.Writer, e.editor.Tty, e.editor.History = os.Stderr, e.terminal, e.history
	e.editor.LineFeedWriter = func(_ readline.Result, w io.Writer) (int, error) { return io.WriteString(w, "\r\n") }

	bind := func(key keys.Code, action func(*readline.Buffer)) {
		e.editor.BindKey(key, readline.AnonymousCommand(func(_ context.Context, line *readline.Buffer) readline.Result {
			action(line)
			return readline.CONTINUE
		}))
	}
	bind(pasteKey, func(line *readline.Buffer) { line.InsertAndRepaint(e.terminal.pasted) })
	bind(keys.Escape+keys.Enter, func(line *readline.Buffer) { line.InsertAndRepaint("\n") })
	bind(messageKey, func(line *readline.Buffer) {
		_, _ = line.Out.WriteString(eraseLine + rawLines(e.terminal.takeMessages()))
		line.RepaintAll()
	})
	e.editor.BindKey(keys.Enter, readline.AnonymousCommand(e.accept))
	// What was typed ahead, before the terminal was raw, ends in a line feed.
	e.editor.BindKey(keys.CtrlJ, readline.AnonymousCommand(e.accept))
	return e
}

// accept shows the whole text: while it is edited, it scrolls within one row.
func (e *Editor) accept(_ context.Context, line *readline.Buffer) readline.Result {
	line.GotoHead()
	_, _ = line.Out.WriteString("\x1b[K" + rawLines(termsafe.Strip(line.String())))
	return readline.ENTER
}

func rawLines(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// ReadLine returns io.EOF for Ctrl-D, and ErrInterrupt for Ctrl-C.
func (e *Editor) ReadLine(ctx context.Context, prompt string) (string, error) {
	e.terminal.ctx = ctx
	e.editor.PromptWriter = func(w io.Writer) (int, error) { return io.WriteString(w, prompt) }
	line, err := e.editor.ReadLine(ctx)
	if ctx.Err() != nil {
		os.Stderr.WriteString("\n")
	}
	return line, err
}

// Remember adds a line to the history.
func (e *Editor) Remember(line string) {
	if n := e.history.Len(); n == 0 || e.history.At(n-1) != line {
		e.history.Add(line)
	}
}

// Write writes to stderr, and during ReadLine above the line. It is safe to
// call at any time.
func (e *Editor) Write(text []byte) (int, error) { return e.terminal.show(text) }
