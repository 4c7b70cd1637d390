package markdown

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/agenthost/agenthost/test/checkout"
)

// sketch writes a tree as tag(children), with any attributes after the tag.
func sketch(nodes []any) (text string) {
	for _, node := range nodes {
		if e, isElement := node.(Element); isElement {
			node = strings.Join(strings.Fields(e.Tag+" "+e.Href+" "+e.Title+" "+e.Align+" "+e.Start), " ") + "{" + sketch(e.Children) + "}"
		}
		text += fmt.Sprint(node)
	}
	return text
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"```make\nall:\n\tgo build\n```":               "pre{code{all:\n\tgo build}}",
		"    indented\n    \tmore":                     "pre{code{indented\n\tmore}}",
		"&lt;b&gt; &copy; &#x1F600; \\&amp; `&lt;`":    "p{<b> © 😀 &amp; code{&lt;}}",
		"[a][r]\n\n[r]: https://e.test/?a&amp;b \"T\"": "p{a https://e.test/?a&b T{a}}",
		"[w](https://e.test/A_(b_(c)))":                "p{a https://e.test/A_(b_(c)){w}}",
		"(see https://e.test/A_(b)).":                  "p{(see a https://e.test/A_(b){https://e.test/A_(b)}).}",
		"[東京](https://e.test/東京)":                      "p{a https://e.test/東京{東京}}",
		"詳細はhttps://e.test/東京。次":                       "p{詳細はa https://e.test/東京{https://e.test/東京}。次}",
		"at https://e.test/東京/__init__.py":             "p{at a https://e.test/東京/__init__.py{https://e.test/東京/__init__.py}}",
		"<script>alert(1)</script>\n\n<!-- c -->":      "p{<script>alert(1)</script>}p{<!-- c -->}",
		"[x](JavaScript:alert(1)) <data:x> [y](/v1)":   "p{x (JavaScript:alert(1)) data:x y (/v1)}",
		"[x](java&#115;cript:a)":                       "p{x (javascript:a)}",
		"![cat](https://e.test/c.png)":                 "p{a https://e.test/c.png{Image: cat}}",
		"[![b](https://e.test/b)](https://e.test/)":    "p{a https://e.test/{Image: b}}",
		"<a@e.test>":                 "p{a mailto:a@e.test{a@e.test}}",
		"0. a\r\n   - [x] ~~b~~\r\n": "ol 0{li{p{a}ul{li{p{☑ del{b}}}}}}",
		"# a\nb\nc":                  "h3{a}p{b\nc}",
		"a|b\n-|-:\n1|`x\\|y`":       "table{thead{tr{th{a}th right{b}}}tbody{tr{td{1}td right{code{x|y}}}}}",
	} {
		if got := sketch(Parse(text)); got != want {
			t.Errorf("%q:\ngot  %q\nwant %q", text, got, want)
		}
	}
}

func textOf(nodes []any) (text string) {
	for _, node := range nodes {
		if e, isElement := node.(Element); isElement {
			node = textOf(e.Children)
		}
		text += node.(string)
	}
	return text
}

// Examples with HTML, links or images are left out, as those are shown otherwise.
func TestNoTextOfTheSpecificationsExamplesIsLost(t *testing.T) {
	data, err := os.ReadFile(checkout.Dependency(t, "github.com/yuin/goldmark/v2", "testdata/spec.json"))
	var examples []struct{ Markdown, HTML string }
	if err != nil || json.Unmarshal(data, &examples) != nil || len(examples) < 600 {
		t.Fatalf("%d examples: %v", len(examples), err)
	}
	for _, example := range examples {
		if strings.Contains(example.Markdown, "<") || strings.Contains(example.HTML, "<a ") || strings.Contains(example.HTML, "<img ") {
			continue
		}
		want := ""
		for tokens := html.NewTokenizer(strings.NewReader(example.HTML)); tokens.Next() != html.ErrorToken; {
			want += string(tokens.Text())
		}
		if got := textOf(Parse(example.Markdown)); strings.ReplaceAll(got, "\n", "") != strings.ReplaceAll(want, "\n", "") {
			t.Errorf("%q: got %q, want %q", example.Markdown, got, want)
		}
	}
}

func TestATextPastALimitIsNotParsed(t *testing.T) {
	for name, text := range map[string]string{
		"long":       strings.Repeat("a", maxCharacters+1),
		"deep":       strings.Repeat("> ", maxDepth+1) + "a",
		"deeper":     strings.Repeat("- ", 50_000) + "a",
		"wide":       strings.Repeat("a|", 1000) + "\n" + strings.Repeat("-|", 1000) + strings.Repeat("\na", 1000),
		"references": strings.Repeat("[a] ", 1000) + "\n\n[a]: https://e.test/" + strings.Repeat("a", 2000),
	} {
		if Parse(text) != nil {
			t.Errorf("%s was parsed", name)
		}
	}
	if Parse("") == nil {
		t.Error("an empty text is past a limit")
	}
}

func BenchmarkAwkwardTexts(b *testing.B) {
	for _, piece := range []string{"word ", "*a ", "[a](", "[", "_a ", "`a``", "a*_", "[a](<", "http://", "a@", "\n  - a", "~~a ", "a**b*", "\n[a]: b", "http://a("} {
		text := strings.Repeat(piece, maxCharacters/len(piece))
		b.Run(piece, func(b *testing.B) {
			for b.Loop() {
				Parse(text)
			}
		})
	}
}
