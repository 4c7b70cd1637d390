package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/agenthost/agenthost/pluginapi"
)

type askFunc = func(ctx context.Context, plugin string, question pluginapi.Question) (string, error)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// interruptibly gives up on a read that may never return, and leaves it running.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := read()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// askOnTerminal returns nil where nobody would see a question. It reads the
// terminal itself, so that piped text can never answer one.
func (d *display) askOnTerminal() askFunc {
	if !isTerminal(os.Stderr) {
		return nil
	}
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONIN$"
	}
	return d.askWith(func(ctx context.Context, prompt string) (string, error) {
		terminal, err := os.Open(device)
		if err != nil {
			return "", err
		}
		defer terminal.Close()
		fmt.Fprint(os.Stderr, prompt)
		line, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(terminal).ReadString('\n') })
		if err != nil {
			fmt.Fprintln(os.Stderr) // Ctrl-D and Ctrl-C do not end the line
		}
		return line, err
	})
}

// askWith asks until it reads one of the choices, or the start of just one. A reason may follow a colon.
func (d *display) askWith(readLine func(ctx context.Context, prompt string) (string, error)) askFunc {
	return func(ctx context.Context, plugin string, question pluginapi.Question) (string, error) {
		d.note(plugin + " asks: " + question.Text)
		prompt := "> "
		if len(question.Choices) > 0 {
			prompt = "[" + strings.Join(question.Choices, "/") + "] "
		}
		for {
			line, err := readLine(ctx, prompt)
			if line = strings.TrimSpace(line); err != nil || len(question.Choices) == 0 {
				return line, err
			}
			if choice, found := choose(question.Choices, line); found {
				return choice, nil
			}
			typed, reason, _ := strings.Cut(line, ":")
			if choice, found := choose(question.Choices, strings.TrimSpace(typed)); found {
				return choice + ":" + reason, nil
			}
		}
	}
}

func choose(choices []string, typed string) (choice string, found bool) {
	matches := 0
	for _, candidate := range choices {
		if strings.EqualFold(candidate, typed) {
			return candidate, true
		}
		if typed != "" && strings.HasPrefix(strings.ToLower(candidate), strings.ToLower(typed)) {
			choice = candidate
			matches++
		}
	}
	return choice, matches == 1
}
