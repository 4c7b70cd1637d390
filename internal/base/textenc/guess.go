package textenc

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wlynxg/chardet"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/agenthost/agenthost/internal/base/word"
)

const sampleSize = 8 << 10

// Marked recognises Unicode by its start: a byte order mark, whose length it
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
	case isUTF16(head, binary.LittleEndian):
		return little, 0, true
	case isUTF16(head, binary.BigEndian):
		return big, 0, true
	}
	return Encoding{}, 0, false
}

// isUTF16 looks for ASCII characters, which have their zero byte all on one side.
func isUTF16(head []byte, order binary.ByteOrder) bool {
	head = head[:min(len(head), 4096)]
	if bytes.IndexByte(head, 0) < 0 {
		return false
	}
	units, ascii, reversed := len(head)/2, 0, 0
	for i := range units {
		switch unit := order.Uint16(head[2*i:]); {
		case unit < '\t':
			return false
		case unit < utf8.RuneSelf:
			ascii++
		case unit&0xff == 0:
			reversed++
		}
	}
	return ascii > 4*reversed && (2*ascii > units || !utf8.Valid(head) && 25*ascii > units)
}

// ASCIIPrefix counts the bytes before the first that is not ASCII.
func ASCIIPrefix(raw []byte) int {
	i := 0
	for i+32 <= len(raw) && (word.Of(raw, i)|word.Of(raw, i+8)|word.Of(raw, i+16)|word.Of(raw, i+24))&0x8080808080808080 == 0 {
		i += 32
	}
	for i < len(raw) && raw[i] < utf8.RuneSelf {
		i++
	}
	return i
}

// Guess picks the encoding of unmarked text.
func Guess(raw []byte) Encoding {
	if IsUTF8(raw) {
		return Encoding{}
	}
	sample := sampleOf(raw)
	var named Encoding
	for _, found := range chardet.DetectAll(sample) {
		// It cannot tell Latin alphabets apart, and takes Korean names for Big5, which has letters among its bytes.
		if found.Language == "" || found.Language == "Turkish" {
			break
		}
		named, _ = Named(strings.NewReplacer("GB2312", "GBK", "KS_C_5601-1987", "EUC-KR", "MacCyrillic", "x-mac-cyrillic").Replace(found.Charset))
		if found.Charset != "Big5" || slices.ContainsFunc(sample, func(b byte) bool { return b >= '@' && b < utf8.RuneSelf }) {
			break
		}
		named, _ = Named("EUC-KR")
	}
	// It also answers for a few words, which are too few: kana are surer.
	best := Encoding{"Windows-1252", charmap.Windows1252}
	for _, e := range []Encoding{{"Shift_JIS", japanese.ShiftJIS}, {"EUC-JP", japanese.EUCJP}, named} {
		if e.Codec == nil {
			continue
		}
		text, _ := e.Codec.NewDecoder().Bytes(sample)
		// Accented letters can pass for another script, but they stand alone among ASCII.
		if c := censusOf(text); c.good > 50*c.bad && 3*max(c.paired, c.kana) >= c.good {
			if best = e; 10*c.kana > c.good {
				break
			}
		}
	}
	return best
}

// sampleOf gathers the first different words that are not all ASCII: in a table
// they are few, and come again and again.
func sampleOf(raw []byte) (sample []byte) {
	for looks := 0; looks < sampleSize && len(sample) < sampleSize; looks++ {
		at := ASCIIPrefix(raw)
		if at == len(raw) {
			break
		}
		raw = raw[at:]
		end := 1
		for end < min(len(raw), sampleSize) && raw[end] >= '0' {
			end++
		}
		if end == sampleSize {
			return append(sample, raw[:Boundary(raw[:end])]...)
		}
		if word := append(raw[:end:end], ' '); !bytes.Contains(sample, word) {
			sample = append(sample, word...)
		}
		raw = raw[end:]
	}
	return sample
}

// IsUTF8 allows for the few broken characters that a log may hold.
func IsUTF8(raw []byte) bool {
	raw = raw[ASCIIPrefix(raw):]
	if len(raw) > 8*sampleSize {
		raw = raw[:Boundary(raw[:8*sampleSize])]
	}
	c := censusOf(raw)
	return c.good >= 3*c.bad
}

// census counts the characters outside ASCII: sound ones and faults, and of the
// sound ones, those that follow another, and kana.
type census struct{ good, bad, paired, kana int }

func censusOf(text []byte) (c census) {
	var previous rune
	for _, r := range string(text) {
		switch {
		case r == utf8.RuneError:
			c.bad++
		case r >= utf8.RuneSelf:
			c.good++
			if previous >= utf8.RuneSelf {
				c.paired++
			}
			if r >= 'ぁ' && r <= 'ヿ' {
				c.kana++
			}
		}
		previous = r
	}
	return c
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
