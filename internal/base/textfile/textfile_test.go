package textfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/textenc"
)

func TestEveryWayOfSaving(t *testing.T) {
	const text = "first = 犬\nsecond = 🐕\nthird\n"
	little, _ := textenc.Named("utf-16le")
	big, _ := textenc.Named("utf-16be")
	for _, enc := range []encoding{
		{}, {bom: "\xef\xbb\xbf"}, {little, "\xff\xfe"}, {big, "\xfe\xff"}, {little, ""}, {big, ""},
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			save := func(s string) []byte { return enc.encode(strings.ReplaceAll(s, "\n", ending)) }
			if got, err := Decode(save(text)); got != text || err != nil {
				t.Errorf("%q: got %q, %v", save(text), got, err)
			}
			at := strings.Index(text, "third")
			got, err := Splice(save(text), at, at+len("third"), "é\n3")
			if want := save(strings.Replace(text, "third", "é\n3", 1)); string(got) != string(want) || err != nil {
				t.Errorf("spliced to %q, %v; want %q", got, err, want)
			}
		}
	}
}

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{"": "", "\xff\xfe": "", "\xff\xfea\x00\x3d\xd8\x15\xdc": "a🐕", "\x00a\x00b": "ab", "\uFFFD": "\uFFFD"} {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestFaultsGiveTheirLine(t *testing.T) {
	for data, want := range map[string]string{
		"a\r\ncaf\xe9":                     "not UTF-8",
		"a\n\x8c\xa2":                      "not UTF-8",
		"some text\nand then \x00 a zero":  "binary",
		"\xff\xfea\x00\n\x00b":             "UTF-16",
		"\xff\xfea\x00\n\x00\x3d\xd8a\x00": "UTF-16",
	} {
		_, err := Decode([]byte(data))
		if fault, ok := errors.AsType[*Error](err); !ok || fault.Line != 2 || !strings.Contains(fault.Problem, want) {
			t.Errorf("%q: got %v, want %s at line 2", data, err, want)
		}
	}
}
