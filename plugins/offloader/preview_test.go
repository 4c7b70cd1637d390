package main

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/tokens"
)

func TestOutline(t *testing.T) {
	const want = `JSON outline:
.: object
 total: number 200
 users: array[200] of object
  id: number 1..200
  name: string of 6..8 chars
  city: string "Osaka"|"東京"
  tags: array[2] of string "a"|"b"
Sample .users[0]: {"id":1,"name":"User_1","city":"Osaka","tags":["a","b"]}`
	if got := preview(users(200), 1000); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestPreviews(t *testing.T) {
	object := func(count int, member func(i int) string) string {
		return "{" + repeat(count, func(i int) string { return member(i) + "," }) + `"end":{"n":0}}`
	}
	for name, c := range map[string]struct {
		text   string
		budget int
		want   []string
	}{
		"a field of the last record": {userLines(5000) + `{"id":null,"late field":true}`, 1000,
			[]string{"JSON Lines", "array[5001]", "id: number 1..5000 or null", `"late field": boolean true (in 1 of 5,001)`}},
		"keys that are data": {object(5000, func(i int) string { return fmt.Sprintf(`"u%d":{"n":%d}`, i, i) }), 1000,
			[]string{`each of the keys "u1","u2"`, "(5001 keys)", "n: number 0..5000"}},
		"wide records": {object(150, func(i int) string { return fmt.Sprintf(`"field_%d":"some value"`, i) }), 500,
			[]string{"{field_1,field_2,", "field_150,end{n}}"}},
		"one long string": {`{"ok":true,"body":"Once upon ` + strings.Repeat("a time ", 9000) + `"}`, 1000,
			[]string{"ok: boolean true", "body: string of 63010 chars", `"Once upon a time`}},
		"a table with a title": {"Staff list;;\r\n;;\r\nname;pay;desk\r\n" + strings.Repeat("Ann;1,5;A\r\n", 9), 1000,
			[]string{"CSV, 9 rows", "Above the header: Staff list", "pay: number 1.5"}},
		"a log":       {logLines(3000), 1000, []string{"Text, 3,000 lines", "request 1 done", "bytes left out", "request 3000 done"}},
		"prose":       {strings.Repeat("Well, it was late, and dark.\nHe left, she said.\n", 900), 1000, []string{"Text, 1,800 lines"}},
		"code":        {repeat(900, func(i int) string { return fmt.Sprintf("call(x%d, y);\n", i) }), 1000, []string{"Text, 900 lines"}},
		"broken JSON": {users(900)[:20_000], 1000, []string{"Text, 1 line:", `{"total":900`}},
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, preview(c.text, c.budget), c.want...)
			for budget := 0; budget < c.budget; budget += 1 + budget/2 {
				checkBudget(t, c.text, budget)
			}
		})
	}
}

func checkBudget(t *testing.T, text string, budget int) {
	if got := preview(text, budget); tokens.Text(got) > budget || !utf8.ValidString(got) {
		t.Errorf("for a budget of %d, %d tokens: %q", budget, tokens.Text(got), got)
	}
}

func FuzzPreview(f *testing.F) {
	for _, seed := range []string{users(3), userLines(3), "t\n\na;b\n1,5;\"x\ny\"\n2;z\nTotal;3", logLines(3), `[[{"a":[]}],{"a":1,"a":[2]}]`} {
		f.Add(seed, uint8(100))
	}
	f.Fuzz(func(t *testing.T, text string, budget uint8) {
		text = strings.ToValidUTF8(text, "")
		checkBudget(t, text, int(budget))
		if value, err := decode(text); err == nil {
			compact(value) // panics on a type that gojq does not know
		}
	})
}
