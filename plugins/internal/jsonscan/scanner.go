// Package jsonscan reads JSON text quickly, and sums up its shape.
package jsonscan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/plugins/internal/clip"
)

const MaxNesting = 1000

// Scanner walks JSON text. It stands in for encoding/json, which in a guest
// takes seconds for ten megabytes and loses the order of keys: this one reads
// each byte once and copies no plain string.
type Scanner struct {
	text  string
	at    int
	depth int
	Err   error // after the first error, the scanner is at the end
}

func New(text string) *Scanner { return &Scanner{text: Unwrap(text)} }

// Unwrap removes a byte order mark, and the code fence that models put around data.
func Unwrap(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	if strings.HasPrefix(text, "```") {
		inside, closed := strings.CutSuffix(strings.TrimSpace(text), "\n```")
		if start := strings.IndexByte(inside, '\n'); closed && start >= 0 {
			return inside[start:] // the newline keeps the numbers of the lines
		}
	}
	return text
}

func (s *Scanner) Stop(err error) {
	if s.Err == nil {
		s.Err = err
	}
	s.at = len(s.text)
}

func (s *Scanner) fail(problem string) {
	if s.at >= len(s.text) {
		problem = "the text ends inside a value"
	} else {
		problem += fmt.Sprintf(" at %q", clip.Short(s.text[s.at:], 6))
	}
	s.Stop(fmt.Errorf("line %d: %s", strings.Count(s.text[:s.at], "\n")+1, problem))
}

// Peek skips white space, and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	text, i := s.text, s.at
	for ; i < len(text); i++ {
		if c := text[i]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			s.at = i
			return c
		}
	}
	s.at = i
	return 0
}

// More reports whether another value follows at the top level.
func (s *Scanner) More() bool { return s.Peek() != 0 || s.at < len(s.text) }

// Open enters an array or object, and reports whether it has any members.
func (s *Scanner) Open(closer byte) bool {
	if s.depth++; s.depth > MaxNesting {
		s.fail(fmt.Sprintf("nested more than %d deep", MaxNesting))
		return false
	}
	s.at++
	return s.Peek() != closer || s.Next(closer)
}

// Next reports whether another member follows, and otherwise leaves.
func (s *Scanner) Next(closer byte) bool {
	switch s.Peek() {
	case ',':
		s.at++
		return true
	case closer:
		s.at++
		s.depth--
	default:
		s.fail("expected , or " + string(closer))
	}
	return false
}

// Key reads a member's name and its colon.
func (s *Scanner) Key() string {
	if s.Peek() != '"' {
		s.fail("expected a key in double quotes")
		return ""
	}
	name := s.Quoted()
	if s.Peek() != ':' {
		s.fail("expected :")
		return ""
	}
	s.at++
	return name
}

// Quoted reads the string whose opening quote is next.
func (s *Scanner) Quoted() string {
	text, start, escaped := s.text, s.at, false
	for i := plainEnd(text, start+1); i < len(text); i = plainEnd(text, i+1) {
		switch c := text[i]; {
		case c == '"':
			value, ok := text[start+1:i], true
			if escaped {
				value, ok = unescape(text[start : i+1])
			}
			if !ok {
				s.fail("a bad escape in the string")
				return ""
			}
			s.at = i + 1
			return value
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			s.fail("a raw control character in the string")
			return ""
		}
	}
	s.at = len(text)
	s.fail("")
	return ""
}

func unescape(literal string) (value string, ok bool) {
	var out strings.Builder
	out.Grow(len(literal) - 2)
	rest := literal[1 : len(literal)-1]
	for {
		plain, after, found := strings.Cut(rest, `\`)
		out.WriteString(plain)
		if !found {
			return out.String(), true
		}
		short := strings.IndexByte(`"\/bfnrt`, after[0])
		if short < 0 { // \u has rules for surrogates, which the library knows
			var whole string
			err := json.Unmarshal([]byte(literal), &whole)
			return whole, err == nil
		}
		out.WriteByte("\"\\/\b\f\n\r\t"[short])
		rest = after[1:]
	}
}

// Scalar reads a number, true, false or null.
func (s *Scanner) Scalar() any {
	text, end := s.text, s.at
	for ; end < len(text); end++ {
		if c := text[end]; c <= ' ' || c == ',' || c == '}' || c == ']' {
			break
		}
	}
	var value any
	switch word := text[s.at:end]; word {
	case "true", "false":
		value = word == "true"
	case "null", "NaN": // Python writes NaN for a missing number
	case "Infinity", "-Infinity":
		value, _ = strconv.ParseFloat(word, 64)
	default:
		if value = ParseNumber(word); value == nil {
			s.fail("expected a value")
			return nil
		}
	}
	s.at = end
	return value
}

// Raw passes over the next value of valid JSON, and returns its text.
func (s *Scanner) Raw() string {
	s.Peek()
	text, start, depth := s.text, s.at, 0
	i := start
scan:
	for ; i < len(text); i++ {
		switch c := text[i]; c {
		case '"':
			for i = plainEnd(text, i+1); i < len(text) && text[i] != '"'; i = plainEnd(text, i+1) {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
			continue
		case '}', ']':
			if depth--; depth < 0 {
				break scan
			}
		case ',', ' ', '\n', '\r', '\t':
			if depth == 0 {
				break scan
			}
			continue
		default:
			continue
		}
		if depth == 0 {
			i++
			break
		}
	}
	s.at = min(i, len(text))
	return text[start:s.at]
}

// Punctuation takes the bracket, comma or colon that is next.
func (s *Scanner) Punctuation() byte {
	s.at++
	return s.text[s.at-1]
}
