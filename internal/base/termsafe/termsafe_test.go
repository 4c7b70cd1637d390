package termsafe

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var cases = map[string]string{
	"plain\n\t犬 🐕\u200f":                       "plain\n\t犬 🐕\u200f",
	"\x1b[1;31mred\x1b[0m":                     "red",
	"a\x1b]0;title\ab":                         "ab",
	"\x1b]8;;address\x1b\\link\x1b]8;;\x1b\\":  "link",
	"\x1bPdata\x1b\\a\x1b(Bb\x1bcc":            "abc",
	"a\rb\bc\x00\x7f\u009bd":                   "abcd",
	"a\u202eb\u2066c":                          "abc",
	"a\xffb\x9bc":                              "abc",
	"\x1b]never ended\nnext":                   "\nnext",
	"\x1b[犬":                                   "犬",
	"\x1b]" + strings.Repeat("x", maxString+9): strings.Repeat("x", 10),
}

func TestStrip(t *testing.T) {
	for text, want := range cases {
		if got := Strip(text); got != want {
			t.Errorf("%.40q gives %.40q, want %.40q", text, got, want)
		}
	}
}

func FuzzChunksMakeNoDifference(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var stream Stripper
		var bytewise strings.Builder
		for i := range len(text) {
			bytewise.WriteString(stream.Strip(text[i : i+1]))
		}
		if whole := Strip(text); whole != bytewise.String() || !utf8.ValidString(whole) || strings.ContainsFunc(whole, isControl) {
			t.Errorf("%q gives %q whole, and %q byte by byte", text, whole, bytewise.String())
		}
	})
}
