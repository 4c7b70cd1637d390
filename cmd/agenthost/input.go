package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/textfile"
)

const (
	maxInputBytes      = 32 << 20
	maxAttachmentBytes = 128 << 20
)

var errInputTooLarge = tooLarge(maxInputBytes)

func tooLarge(limit int) error { return fmt.Errorf("it is larger than %d MiB", limit>>20) }

func readPrompt(ctx context.Context, args []string, encoding string) (string, error) {
	at := slices.Index(args, "-")
	if at < 0 && len(args) > 0 {
		return strings.Join(args, " "), nil
	}
	text, err := readStdin(ctx, "prompt", encoding)
	if err != nil {
		return "", err
	}
	parts := []string{strings.TrimRight(text, "\n")}
	if at >= 0 {
		parts = []string{strings.Join(args[:at], " "), parts[0], strings.Join(args[at+1:], " ")}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"), nil
}

// readStdin reads text; what names it in messages.
func readStdin(ctx context.Context, what, encoding string) (text string, err error) {
	if isTerminal(os.Stdin) {
		fmt.Fprintf(os.Stderr, "Type the %s, and end it with Ctrl-D.\n", what)
	}
	data, err := interruptibly(ctx, func() ([]byte, error) { return readInput(os.Stdin, maxInputBytes) })
	if err == nil {
		if decoded, used, unreadable := textenc.Read(data, encoding); unreadable == nil && used.Note() != "" && !utf8.Valid(data) {
			if data = decoded; encoding == "" {
				fmt.Fprintf(os.Stderr, "warning: the %s on stdin is not Unicode, and was read as %s\n", what, used.Name)
			}
		}
		text, err = textfile.Decode(data)
	}
	if err != nil {
		return "", usagef("the %s on stdin: %w", what, err)
	}
	return text, nil
}

func readInputFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	return readInput(file, maxAttachmentBytes)
}

func readInput(from io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}
