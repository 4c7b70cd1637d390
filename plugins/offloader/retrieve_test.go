package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
)

func TestAnswers(t *testing.T) {
	const letters = "a\nb\r\nc\nd\ne\nf\ng\nb\n"
	for _, c := range []struct {
		text string
		args args
		want string
	}{
		{users(200), args{"query": ".users|group_by(.city)|map({(.[0].city):length})|add"}, `{"Osaka":100,"東京":100}`},
		{userLines(200), args{"query": ".[:2][].name"}, "\"User_1\"\n\"User_2\""},
		{users(9), args{"query": "keys_unsorted", "pattern": "", "line_range": args{"start": 0, "end": 0}}, `["total","users"]`},
		{users(9), args{"query": ".users[]|select(.id>9)"}, "[The query has no results.]"},
		{users(9), args{"query": ".users[].name", "pattern": "_7", "context_lines": 0}, "[1 matching line in lines 1-9 of 9]\n> 7| \"User_7\""},
		{letters, args{"pattern": "^b$", "context_lines": 1}, "[2 matching lines in lines 1-8 of 8]\n  1| a\n> 2| b\n  3| c\n---\n  7| g\n> 8| b"},
		{letters, args{"pattern": "(?i)C|E", "line_range": args{"start": 4, "end": 6}}, "[1 matching line in lines 4-6 of 8]\n  4| d\n> 5| e\n  6| f"},
		{letters, args{"pattern": "z"}, "[0 matching lines in lines 1-8 of 8]"},
		{letters, args{"line_range": args{"start": 7, "end": 99}}, "[Lines 7-8 of 8]\n  7| g\n  8| b"},
		{letters, args{}, letters},
		{"東京", args{"offset": 4}, "京"},
		{logLines(5000), args{"full": true}, logLines(5000)},
	} {
		if got := answer(t, holding(t, c.text), c.args); got != c.want {
			t.Errorf("%v: got\n%.500s", c.args, got)
		}
	}
}

func TestErrorsHelpTheModelTryAgain(t *testing.T) {
	for _, c := range []struct {
		text string
		args args
		want string
	}{
		{"", args{"reference": "other"}, `no artifact "other". Copy a reference`},
		{users(2), args{"query": ".users | map(.id"}, "not valid jq: unexpected EOF, at the end of `.users | map(.id`"},
		{users(2), args{"query": "count"}, "function not defined: count/0"},
		{userLines(2), args{"query": ".name"}, "an array of 2 items; the first is an object with the keys city, id, name, tags"},
		{userLines(2) + `{"id":3,}`, args{"query": "."}, "not valid JSON (line 3: expected a key"},
		{strings.Repeat("[", 2000), args{"query": "."}, "nested more than 1000 deep"},
		{"a,b\n1,2\n3,\"4\n5,6\n", args{"query": "."}, "not valid CSV (line 3: a quote is never closed)"},
		{logLines(9), args{"query": "."}, "use pattern, line_range or offset"},
		{"a", args{"pattern": "(?=a)"}, "The syntax is RE2"},
		{"a\nb", args{"line_range": args{"start": 3}}, "the content has 2 lines"},
		{"a\nb", args{"line_range": args{"start": 2, "end": 1}}, "starts (2) after it ends (1)"},
		{"abc", args{"offset": 1 << 62}, "this answer has 3 bytes"},
		{"abc", args{"offset": -1}, "offset cannot be negative"},
	} {
		got, failed := retrieve(t, holding(t, c.text), c.args)
		if contains(t, got.Text, c.want); !failed {
			t.Errorf("%v is no error result", c.args)
		}
	}
}

func TestPagesAreCappedAndAddUpToTheWhole(t *testing.T) {
	for _, c := range []struct {
		text string
		args args
	}{
		{strings.Repeat("東京😀x", 9000), args{}},
		{users(1500), args{"query": ".users[]"}},
		{users(1500), args{"query": "."}},
		{users(1500), args{"pattern": "User_"}},
		{users(1500), args{"line_range": args{"start": 1}}},
		{logLines(3000), args{"pattern": "7 done"}},
	} {
		h, joined, pages := holding(t, c.text), "", 0
		for more := true; more; pages++ {
			page := answer(t, h, c.args)
			if tokens.Text(page) > 2500 || !utf8.ValidString(page) {
				t.Fatalf("%v: a page of %d tokens", c.args, tokens.Text(page))
			}
			note := cutNote.FindStringSubmatch(page)
			if more = note != nil; more {
				c.args["offset"], _ = strconv.Atoi(note[1])
			}
			joined += cutNote.ReplaceAllString(page, "")
		}
		c.args["offset"], c.args["full"] = 0, true
		if whole := answer(t, h, c.args); joined != whole || pages < 3 {
			t.Errorf("%v: %d pages have %d bytes, and the whole %d", c.args, pages, len(joined), len(whole))
		}
	}
}

func TestMatchAtTheEndOfALongLine(t *testing.T) {
	h := holding(t, "first\n"+strings.Repeat("hay ", 50_000)+"NEEDLE=42")
	got := answer(t, h, args{"pattern": `NEEDLE=\d+`})
	contains(t, got, "hay NEEDLE=42")
	offset, _ := strconv.Atoi(regexp.MustCompile(`> 2 @(\d+)\|`).FindStringSubmatch(got)[1])
	if rest := answer(t, h, args{"offset": offset}); !strings.HasSuffix(got, "| "+rest) {
		t.Errorf("offset %d gives %q", offset, rest)
	}
}

func TestFullStaysCappedWhenItWouldOverflow(t *testing.T) {
	got := answer(t, holding(t, logLines(30_000)), args{"full": true})
	if contains(t, got, "would not fit the context"); tokens.Text(got) > 2500 {
		t.Errorf("%d tokens", tokens.Text(got))
	}
}

func TestEndlessQueryStopsAtThePage(t *testing.T) {
	contains(t, answer(t, holding(t, "[]"), args{"query": "range(infinite)"}), "0\n1\n2\n", " of over ")
}

func TestContentPastTheLimitIsReadByOffset(t *testing.T) {
	h := holding(t, strings.Repeat("x", placeholder.MaxText)+"end")
	got, _ := retrieve(t, h, args{"pattern": "end"})
	contains(t, got.Text, "64 MiB at most; read it by offset")
	if got := answer(t, h, args{"offset": placeholder.MaxText}); got != "end" {
		t.Errorf("got %.50q", got)
	}
}

func FuzzGroupByAgreesWithGojq(f *testing.F) {
	for _, seed := range []string{`[{"k":"b","n":1},{"k":2},{},{"k":"a"},{"k":"b"},{"k":true},{"k":-1}]`, `[{"k":1},{"k":1.0},{"k":[1]}]`, `[]`, `{"a":{}}`, `[1]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range []string{"(.k)", "(.k, .n)", "(.k // empty)"} {
			got, _, err := runQuery("group_by"+key, text, 1<<20)
			want, _, wantErr := runQuery("_group_by_sorting"+key, text, 1<<20)
			if got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("got %s (%v), want %s (%v)", got, err, want, wantErr)
			}
		}
	})
}

func FuzzSiftingLosesNoMatch(f *testing.F) {
	f.Add(`(?i)error|warn(ing)?`, "a WARN b")
	f.Add(`\d+(?i:K)B|^x*$`, "12kB")
	f.Add(`(?i)ſ+`, "S")
	f.Fuzz(func(t *testing.T, pattern, line string) {
		if m, err := newMatcher(pattern); err == nil && m.matches(line) != m.regexp.MatchString(line) {
			t.Fatalf("the needles are %q", m.needles)
		}
	})
}
