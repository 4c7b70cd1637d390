package config

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/agenthost/agenthost/internal/base/textfile"
)

// Error is one fault in agent.toml, in .env or in the options. Load joins all
// that it finds, one a line.
type Error struct {
	File    string // empty if no file is at fault
	Line    int    // 0 if no line is
	Message string // the cause and the remedy
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

const (
	keepOne       = "keep one of the two"
	backslashHint = `in double quotes a backslash starts an escape; write a Windows path in single quotes ('C:\data') or with forward slashes`
	curlyQuotes   = "“”„‘’‚«»"
	curlyHint     = `curly quotes do not quote; type straight ones (")`
)

// fileError describes a failure to read, decode or write a file.
func fileError(name string, err error) error {
	if bad, ok := errors.AsType[*textfile.Error](err); ok {
		return &Error{name, bad.Line, bad.Problem}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return &Error{File: name, Message: "no such file; check the path, or run `agenthost init` to write a starter"}
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return &Error{File: name, Message: err.Error()}
}

// CheckSyntax reports where another TOML file breaks, in the terms used for agent.toml.
func CheckSyntax(name, text string) error {
	_, err := parseDocument(name, text)
	return err
}

// syntaxError puts what the TOML library refused in a user's terms.
func (d *document) syntaxError(err error) error {
	refusal, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return &Error{File: d.name, Message: err.Error()}
	}
	lines := strings.Split(strings.TrimRight(d.text, "\n"), "\n")
	number := min(max(refusal.Position.Line, 1), len(lines))
	message := strings.TrimSuffix(refusal.Message, ".")
	if strings.Contains(message, "unexpected EOF") {
		// A string that is never closed is reported at the end of the file.
		for _, quote := range []string{`"""`, `'''`} {
			if i := strings.LastIndex(d.text, quote); i >= 0 && strings.Contains(message, quote) {
				return &Error{d.name, d.line(i), "this string never ends; close it with " + quote}
			}
		}
	}
	return &Error{d.name, number, explainSyntax(message, strings.TrimSpace(lines[number-1]), lines[number-1])}
}

// explainSyntax recognises the usual slips in the line that was refused.
func explainSyntax(message, line, untrimmed string) string {
	says := func(part string) bool { return strings.Contains(message, part) }
	has := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }
	// The line without its strings and its comment.
	bare := regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|#.*`).ReplaceAllString(untrimmed, `""`)
	array := regexp.MustCompile(`^\[\[?\s*(plugin|plugin\.tool|step|mcp|command|subagent)\s*\]`).FindStringSubmatch(line)
	switch {
	case strings.ContainsAny(bare, curlyQuotes), says("newlines") && strings.ContainsAny(line, curlyQuotes):
		return curlyHint
	case strings.ContainsAny(bare, "\u00a0\u202f\u3000\u200b\ufeff"):
		return "this line has a no-break, full-width or zero-width space; retype it with plain spaces"
	case says("escape"), says("hexadecimal digits"), says("newlines") && has(`\\"`):
		return backslashHint
	case says("already") && array != nil:
		return fmt.Sprintf("write [[%s]], with double brackets, above every entry, and define %[1]s in no other way", array[1])
	case says("already"):
		return message + "; " + keepOne
	case says("newlines"):
		return `the string does not end on its line; close the quote, or use """ around text of several lines`
	case strings.HasPrefix(line, "```"):
		return "this is a Markdown fence, copied along with the text; remove it, and the one at the end"
	case has(`^(//|;)`):
		return "a comment starts with #"
	case has(`^"?[\w-]+"?\s*:`), says("got ':'"):
		return "this is TOML, not YAML or JSON: write key = value"
	case has(`=\s*(True|False|TRUE|FALSE|yes|no|on|off)\b`):
		return "write true or false, in lower case"
	case has(`=\s*\d+,\d+\s*(#|$)`):
		return "write a number with no comma: 0.5, 4096"
	case has(`^[\w.-]+\s*=\s*(#|$)`):
		return "the key has no value; give one, or remove the line"
	case has(`^[\w.-]+\s*=\s*[^\s"'\[{]`), says("expected value"):
		return message + `; put text in quotes, as in key = "text"`
	}
	return message + "; correct the TOML on this line or just above it"
}
