package clip

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/tokens"
)

func TestMiddleKeepsWholeLinesAndCountsTheRest(t *testing.T) {
	const want = "line\nline\nline\nline\n[… 471 bytes left out …]\nline\nlast"
	if got := Middle(strings.Repeat("line\n", 99)+"last", 17); got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzCutsKeepToTheHostsEstimate(f *testing.F) {
	f.Add(strings.Repeat("東京 😀\nab", 40), uint8(30))
	f.Add("abcde", uint8(1))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		text, budget := strings.ToValidUTF8(text, ""), int(limit)
		if Fits(text, budget) != (tokens.Text(text) <= budget) {
			t.Errorf("Fits disagrees with an estimate of %d", tokens.Text(text))
		}
		for _, cut := range []func(string, int) string{Head, Tail, Short, Middle} {
			if got := cut(text, budget); tokens.Text(got) > budget || !utf8.ValidString(got) {
				t.Errorf("got %q", got)
			}
		}
	})
}
