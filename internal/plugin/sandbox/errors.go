package sandbox

import (
	"fmt"
	"strings"
	"time"
)

// ErrorKind says why a call failed.
type ErrorKind string

// The kinds of Error.
const (
	Timeout     ErrorKind = "timeout"
	OutOfMemory ErrorKind = "memory"
	Busy        ErrorKind = "busy" // it got no instance, or no room in the memory budget
	TooLarge    ErrorKind = "output"
	Denied      ErrorKind = "denied"   // it used something that it was not granted
	Crashed     ErrorKind = "crashed"  // a trap, a panic, an exit or a misuse of the ABI
	Reported    ErrorKind = "reported" // the guest itself returned an error
	HostFailed  ErrorKind = "host"     // Call.Host or an HTTP request failed
)

// Error is a call that failed. A cancelled call gives its context's error instead.
type Error struct {
	Kind    ErrorKind
	Message string
	Stderr  string // the end of what the guest printed during the call
	cause   error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

func errorf(kind ErrorKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func wrap(kind ErrorKind, cause error) *Error {
	return &Error{Kind: kind, Message: cause.Error(), cause: cause}
}

func timeoutError(limit time.Duration) *Error {
	return errorf(Timeout, "it ran past its time limit (timeout = %q)", limit)
}

func memoryError(limit int64) *Error {
	return errorf(OutOfMemory, "it ran out of memory (memory = %q)", formatSize(limit))
}

func tooLargeError(what string, limit int64) *Error {
	return errorf(TooLarge, "%s is over the limit (max_output = %q)", what, formatSize(limit))
}

// formatSize writes a size as agent.toml does.
func formatSize(bytes int64) string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return fmt.Sprint(bytes, unit)
}

// crashError explains a crash in the guest's own last words, if it left any.
func crashError(how, stderr string) *Error {
	if words := lastWords(stderr); words != "" {
		return errorf(Crashed, "it crashed: %s", words)
	}
	return errorf(Crashed, "it crashed: %s", how)
}

// lastWords finds the panic message of Go, TinyGo or Rust, without the stack.
func lastWords(stderr string) string {
	const maxWords = 1000
	lines := strings.Split(stderr, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.Contains(line, "panicked at ") {
			words, _, _ := strings.Cut(strings.Join(lines[i:], "\n"), "\n\n")
			words, _, _ = strings.Cut(words, "\nnote: run with")
			return clip(strings.TrimSpace(words), maxWords)
		}
	}
	return ""
}

// clip makes a guest's text short and valid.
func clip(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
