// Package textfile reads text as Windows and editors save it: UTF-8 or UTF-16,
// with or without a byte order mark, and with any line ending.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Error says where data stops being text. It quotes none of the data.
type Error struct {
	Line    int
	Problem string // the cause and the remedy
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Read returns the decoded text of a file.
func Read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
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
	return toLF(text), nil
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

func toLF(text string) string {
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

// savedOffset turns an offset in toLF(text) into one in text.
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

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

type encoding struct {
	bom   string
	utf16 byteOrder // nil for UTF-8
}

func detect(data []byte) encoding {
	for _, enc := range []encoding{
		{"\xef\xbb\xbf", nil},
		{"\xff\xfe", binary.LittleEndian},
		{"\xfe\xff", binary.BigEndian},
	} {
		if bytes.HasPrefix(data, []byte(enc.bom)) {
			return enc
		}
	}
	// Text in UTF-8 has no zero bytes. In UTF-16, each ASCII character has
	// one, always on the same side.
	var zeros [2]int
	sample := data[:min(len(data), 4096)]
	for i, b := range sample {
		if b == 0 {
			zeros[i%2]++
		}
	}
	plain := func(high, low int) bool {
		return high > 4*low && (4*high > len(sample) || !utf8.Valid(data) && 50*high > len(sample))
	}
	switch {
	case plain(zeros[1], zeros[0]):
		return encoding{utf16: binary.LittleEndian}
	case plain(zeros[0], zeros[1]):
		return encoding{utf16: binary.BigEndian}
	}
	return encoding{}
}

func (e encoding) decode(data []byte) (string, error) {
	data = data[len(e.bom):]
	var text string
	if e.utf16 == nil {
		text = string(data)
	} else {
		var ok bool
		if text, ok = decodeUTF16(data, e.utf16); !ok {
			return "", errorAfter(text, "the UTF-16 text is broken here; save it as UTF-8")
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

// decodeUTF16 returns the text up to the first fault, and whether that is all.
func decodeUTF16(data []byte, order byteOrder) (string, bool) {
	var text strings.Builder
	text.Grow(len(data) / 2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		text.WriteRune(r)
	}
	return text.String(), len(data) == 0
}

func (e encoding) encode(text string) []byte {
	data := []byte(e.bom)
	if e.utf16 == nil {
		return append(data, text...)
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = e.utf16.AppendUint16(data, unit)
	}
	return data
}

func errorAfter(good, problem string) error {
	return &Error{Line: strings.Count(toLF(good), "\n") + 1, Problem: problem}
}
