// Package textenc turns bytes into text, for the host and the bundled plugins.
package textenc

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// ErrBinary refuses data that is text in no encoding.
var ErrBinary = errors.New("it is binary data, not text")

// Encoding is a text encoding. The zero value is UTF-8.
type Encoding struct {
	// Name and Codec are empty for UTF-8, which needs no conversion.
	Name  string
	Codec encoding.Encoding
}

// Named finds an encoding by any of the labels that browsers accept.
func Named(label string) (Encoding, error) {
	label = strings.TrimSpace(label)
	codec, err := htmlindex.Get(strings.NewReplacer("cp932", "shift_jis", "cp936", "gbk", "cp949", "euc-kr", "cp950", "big5").Replace(strings.ToLower(label)))
	if err != nil || codec == encoding.Replacement {
		return Encoding{}, fmt.Errorf("%.40q is not a known encoding; some are shift_jis, euc-jp, gbk, big5, euc-kr, windows-1251 and windows-1252", label)
	}
	if codec == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{label, codec}, nil
}

// Wide reports whether this is UTF-16.
func (e Encoding) Wide() bool { return strings.HasPrefix(strings.ToUpper(e.Name), "UTF-16") }

// Read returns raw as valid UTF-8, which may be raw itself. A byte order mark
// decides the encoding, or else the label, or if that is empty, a guess.
func Read(raw []byte, label string) (text []byte, e Encoding, err error) {
	if label != "" {
		if e, err = Named(label); err != nil {
			return nil, e, err
		}
	}
	marked, mark, found := Marked(raw)
	switch {
	case found && (mark > 0 || !e.Wide()):
		e = marked
	case !e.Wide() && bytes.IndexByte(raw[:min(len(raw), sampleSize)], 0) >= 0:
		return nil, e, ErrBinary
	case label == "" && utf8.Valid(raw):
		return raw, e, nil
	case label == "":
		e = Guess(raw)
	}
	if text = e.Decode(raw[mark:]); bytes.IndexByte(text[:min(len(text), sampleSize)], 0) >= 0 {
		return nil, e, ErrBinary
	}
	if e.Codec == nil {
		text = Escape(text)
	}
	return text, e, nil
}

// Decode converts to UTF-8, and spells out a byte that it cannot read, as Escape
// does. For UTF-8 it returns raw itself, faults included.
func (e Encoding) Decode(raw []byte) []byte {
	if e.Codec == nil {
		return raw
	}
	text, _ := e.Codec.NewDecoder().Bytes(raw) // decoders replace what they cannot read
	if !bytes.Contains(text, []byte("\uFFFD")) {
		return text
	}
	decoder, out := e.Codec.NewDecoder(), make([]byte, 4*utf8.UTFMax)
	meant, _ := e.Encode("\uFFFD") // where the text itself has that character
	text = text[:0]
	for size := 1; len(raw) > 0; size++ { // one character at a time, to find the bytes at fault
		written, used, _ := decoder.Transform(out, raw[:size], size == len(raw))
		if used == 0 && size < len(raw) {
			continue
		}
		used = max(used, 1)
		if bytes.Contains(out[:written], []byte("\uFFFD")) && !bytes.Equal(meant, raw[:used]) {
			text = spell(text, raw[:used])
		} else {
			text = append(text, out[:written]...)
		}
		raw, size = raw[used:], 0
	}
	return text
}

// Escape spells out the bytes that are not UTF-8, as in \xE9. One replacement
// character for all would make different values the same.
func Escape(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	out := make([]byte, 0, len(text)+16)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			out = spell(out, text[:1])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

func spell(out, faulty []byte) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range faulty {
		out = append(out, '\\', 'x', digits[b>>4], digits[b&15])
	}
	return out
}

// Encode converts from UTF-8, and fails on a character that the encoding lacks.
func (e Encoding) Encode(text string) ([]byte, error) {
	if e.Codec == nil {
		return []byte(text), nil
	}
	encoder := e.Codec.NewEncoder()
	raw, err := encoder.Bytes([]byte(text))
	if err == nil {
		return raw, nil
	}
	for _, r := range text {
		if _, err := encoder.String(string(r)); err != nil {
			return nil, fmt.Errorf("%s has no character %q", e.Name, r)
		}
	}
	return nil, err
}

// Undo returns the bytes that Decode made a text from, so that they can be read
// in another encoding.
func (e Encoding) Undo(text string) (raw []byte, err error) {
	for text != "" && err == nil {
		var plain []byte
		before, after, found := strings.Cut(text, `\x`)
		plain, err = e.Encode(before)
		raw, text = append(raw, plain...), after
		if b, bad := strconv.ParseUint(after[:min(len(after), 2)], 16, 8); bad == nil && b >= utf8.RuneSelf {
			raw, text = append(raw, byte(b)), after[2:]
		} else if found {
			raw = append(raw, `\x`...)
		}
	}
	return raw, err
}

const noteStart, noteEnd = "[Read as ", "; it is not Unicode.]"

// Note is what tells a model how a text was read, or "" for Unicode.
func (e Encoding) Note() string {
	if e.Codec == nil || e.Wide() {
		return ""
	}
	return noteStart + e.Name + noteEnd
}

// Noted returns the name in a Note, or "" for other text.
func Noted(text string) string {
	if strings.HasPrefix(text, noteStart) && strings.HasSuffix(text, noteEnd) {
		return text[len(noteStart) : len(text)-len(noteEnd)]
	}
	return ""
}
