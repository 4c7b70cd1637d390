package lineedit

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Keys that no keyboard sends.
const (
	pasteKey   = "paste"
	messageKey = "message"
)

const (
	markPastes     = "\x1b[?2004h"
	stopMarking    = "\x1b[?2004l"
	defaultColumns = 80
)

type chunk struct {
	data []byte
	err  error
}

// terminal is the editor's view of the terminal: a source of keys.
type terminal struct {
	ctx    context.Context
	typed  []byte
	pasted string
	// reading is set while a read is under way. One that was given up on cannot
	// be stopped, so its bytes go to the next line.
	reading chan chunk
	wake    chan struct{}

	mu       sync.Mutex
	cooked   *term.State // nil unless the terminal is raw
	messages strings.Builder
}

func newTerminal() *terminal { return &terminal{wake: make(chan struct{}, 1)} }

func (t *terminal) IsOpen() bool { return false }

func (t *terminal) Open(func(int, int)) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked, err = term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		_, err = os.Stderr.WriteString(markPastes)
	}
	return err
}

func (t *terminal) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	restoreErr := term.Restore(int(os.Stdin.Fd()), t.cooked)
	_, err := os.Stderr.WriteString(stopMarking + t.messages.String())
	t.cooked = nil
	t.messages.Reset()
	return errors.Join(restoreErr, err)
}

func (t *terminal) Size() (columns, rows int, err error) {
	if columns, rows, err = term.GetSize(int(os.Stderr.Fd())); columns == 0 {
		columns = defaultColumns
	}
	return columns, rows, err
}

func (t *terminal) GetKey() (string, error) {
	for {
		if key, pasted, size := nextKey(t.typed); size > 0 {
			if t.typed, t.pasted = t.typed[size:], pasted; key != "" {
				return key, nil
			}
			continue
		}
		if t.reading == nil {
			t.reading = startRead()
		}
		select {
		case read := <-t.reading:
			if t.reading, t.typed = nil, append(t.typed, read.data...); read.err != nil {
				return "", read.err
			}
		case <-t.wake:
			return messageKey, nil
		case <-t.ctx.Done():
			return "", t.ctx.Err()
		}
	}
}

func startRead() chan chunk {
	done := make(chan chunk, 1)
	go func() {
		data := make([]byte, 4096)
		n, err := os.Stdin.Read(data)
		done <- chunk{slices.Clip(data[:n]), err}
	}()
	return done
}

func (t *terminal) show(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked == nil {
		return os.Stderr.Write(text)
	}
	select {
	case t.wake <- struct{}{}:
	default:
	}
	return t.messages.Write(text)
}

func (t *terminal) takeMessages() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.messages.Reset()
	return t.messages.String()
}
