// Package textenc tells the encoding of text that does not declare one, for the
// bundled tools.
package textenc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

const sampleSize = 16 << 10

// Encoding is a text encoding. The zero value is UTF-8.
type Encoding struct {
	// Name and Codec are empty for UTF-8, which needs no conversion.
	Name  string
	Codec encoding.Encoding
}

// Named finds an encoding by any of the labels that browsers accept.
func Named(label string) (Encoding, error) {
	codec, err := htmlindex.Get(label)
	if err != nil {
		return Encoding{}, fmt.Errorf("%q is not a known encoding; some are shift_jis, euc-jp, gbk, big5, euc-kr and windows-1252", label)
	}
	if codec == unicode.UTF8 {
		return Encoding{}, nil
	}
	return Encoding{label, codec}, nil
}

// Decode converts to UTF-8. For UTF-8 it returns raw itself, faults included.
func (e Encoding) Decode(raw []byte) []byte {
	if e.Codec == nil {
		return raw
	}
	text, _ := e.Codec.NewDecoder().Bytes(raw) // decoders replace what they cannot read
	return text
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

// Marked recognises text by its start: a byte order mark, whose length it
// returns, or the zero bytes of UTF-16.
func Marked(head []byte) (e Encoding, mark int, found bool) {
	little := Encoding{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	big := Encoding{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return Encoding{}, 3, true
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return little, 2, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return big, 2, true
	case mostlyASCIIUnits(head, binary.LittleEndian):
		return little, 0, true
	case mostlyASCIIUnits(head, binary.BigEndian):
		return big, 0, true
	}
	return Encoding{}, 0, false
}

func mostlyASCIIUnits(head []byte, order binary.ByteOrder) bool {
	units, ascii := min(len(head)/2, 256), 0
	for i := range units {
		if unit := order.Uint16(head[2*i:]); unit < '\t' {
			return false
		} else if unit < utf8.RuneSelf {
			ascii++
		}
	}
	return 2*ascii > units
}

// ASCIIPrefix counts the bytes before the first that is not ASCII.
func ASCIIPrefix(raw []byte) int {
	i := 0
	for i+8 <= len(raw) && binary.LittleEndian.Uint64(raw[i:])&0x8080808080808080 == 0 {
		i += 8
	}
	for i < len(raw) && raw[i] < utf8.RuneSelf {
		i++
	}
	return i
}

// Guess picks the encoding of unmarked text. What is not UTF-8 is taken to be
// in legacy, or if that is the zero value, in EUC-JP, Shift_JIS or Windows-1252.
func Guess(raw []byte, legacy Encoding) Encoding {
	sample := raw[ASCIIPrefix(raw):]
	if len(sample) > sampleSize {
		sample = sample[:Boundary(sample[:sampleSize])]
	}
	// A log in UTF-8 may hold a few broken characters.
	if good, bad, _ := census(sample); good >= 3*bad {
		return Encoding{}
	}
	if legacy.Codec != nil {
		return legacy
	}
	// Shift_JIS is hardly ever valid EUC-JP, but the reverse is common.
	for _, e := range []Encoding{{"EUC-JP", japanese.EUCJP}, {"Shift_JIS", japanese.ShiftJIS}} {
		// Accented letters can pass for kanji, but they stand alone among ASCII.
		if good, bad, paired := census(e.Decode(sample)); good > 50*bad && 3*paired >= good {
			return e
		}
	}
	return Encoding{"Windows-1252", charmap.Windows1252}
}

// census counts the characters outside ASCII: sound ones, faults, and the sound
// ones that follow another or are kana.
func census(text []byte) (good, bad, paired int) {
	var previous rune
	for _, r := range string(text) {
		switch {
		case r == utf8.RuneError:
			bad++
		case r >= utf8.RuneSelf:
			good++
			if previous >= utf8.RuneSelf || r >= 'ぁ' && r <= 'ヿ' {
				paired++
			}
		}
		previous = r
	}
	return good, bad, paired
}

// Boundary returns a length near that of raw at which it can be cut between
// characters, in any encoding that extends ASCII.
func Boundary(raw []byte) int {
	// No such encoding has a byte below '0' inside a character.
	for i := len(raw) - 1; i > len(raw)/2; i-- {
		if raw[i] < '0' {
			return i + 1
		}
	}
	for i := len(raw) - 1; i > 0 && i >= len(raw)-utf8.UTFMax; i-- {
		if utf8.RuneStart(raw[i]) {
			return i
		}
	}
	return len(raw)
}
