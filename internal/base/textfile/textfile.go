// Package textfile reads settings as Windows and editors save them: UTF-8 or
// UTF-16, with any line ending. It refuses what it would have to guess at.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/textenc"
)

// Error says where data stops being text. It quotes none of the data.
type Error struct {
	Line    int
	Problem string // the cause and the remedy
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

const maxBytes = 32 << 20

// Read returns the decoded text of a file.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", &os.PathError{Op: "read", Path: path, Err: fmt.Errorf("it is over the limit of %d MiB", maxBytes>>20)}
	}
	text, err := Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode returns data as UTF-8 with no byte order mark and with LF line
// endings. Its errors are of type *Error.
func Decode(data []byte) (string, error) {
	text, err := detect(data).decode(data)
	if err != nil {
		return "", err
	}
	return ToLF(text), nil
}

// Splice returns data with the bytes from start to end of Decode(data) replaced
// by insert, which gets the encoding and the line ending that data has.
func Splice(data []byte, start, end int, insert string) ([]byte, error) {
	enc := detect(data)
	text, err := enc.decode(data)
	if err != nil {
		return nil, err
	}
	insert = strings.ReplaceAll(insert, "\n", lineEnding(text))
	return enc.encode(text[:savedOffset(text, start)] + insert + text[savedOffset(text, end):]), nil
}

// ToLF makes every line ending a line feed.
func ToLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func lineEnding(text string) string {
	i := strings.IndexAny(text, "\r\n")
	switch {
	case i < 0:
		return "\n"
	case strings.HasPrefix(text[i:], "\r\n"):
		return "\r\n"
	}
	return text[i : i+1]
}

// savedOffset turns an offset in ToLF(text) into one in text.
func savedOffset(text string, offset int) int {
	i := 0
	for range offset {
		if strings.HasPrefix(text[i:], "\r\n") {
			i++
		}
		i++
	}
	return i
}

// encoding is one of Unicode's, with or without its byte order mark.
type encoding struct {
	textenc.Encoding
	bom string
}

func detect(data []byte) encoding {
	e, mark, _ := textenc.Marked(data)
	return encoding{e, string(data[:mark])}
}

func (e encoding) decode(data []byte) (string, error) {
	data = data[len(e.bom):]
	text := string(e.Decode(data))
	if e.Wide() {
		if again, _ := e.Encode(text); !bytes.Equal(again, data) {
			sound := 0
			for sound < min(len(again), len(data)) && again[sound] == data[sound] {
				sound++
			}
			return "", errorAfter(string(e.Decode(data[:sound])), "the UTF-16 text is broken here; save it as UTF-8")
		}
	}
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", errorAfter(text[:i], "a zero byte, so this is binary data or an encoding such as UTF-32; save it as UTF-8 text")
	}
	if !utf8.ValidString(text) {
		for i, r := range text {
			if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
				return "", errorAfter(text[:i], "the text is not UTF-8 (Windows-1252 or Shift_JIS, perhaps); save it as UTF-8")
			}
		}
	}
	return text, nil
}

func (e encoding) encode(text string) []byte {
	data, _ := e.Encode(text) // Unicode has every character
	return append([]byte(e.bom), data...)
}

func errorAfter(good, problem string) error {
	return &Error{Line: strings.Count(ToLF(good), "\n") + 1, Problem: problem}
}
