package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnEditIsShownAsADiffWithNothingLeftOut(t *testing.T) {
	for input, want := range map[string]string{
		`{"old": "a\nb\nc\nd", "new": "a\nB\nc\n\td\n", "all": true}`: "all|  --- old|  +++ new|   a|  -b|  +B|   c|  -d|  +\td|  +",
		`{"old_string": "a\r", "new_string": ""}`:                     `|  --- old_string|  +++ new_string|  -a\r`,
		`{"old": "a", "new": "b", "new": "c"}`:                        "new|  --- old|  +++ new|  -a|  +b",
		`{"old": "a", "new": 1}`:                                      "old new|",
	} {
		arguments, err := parseArguments([]byte(input))
		rest, diff := cutEdit(arguments)
		var names []string
		for _, a := range rest {
			names = append(names, a.name)
		}
		if got := strings.Join(names, " ") + "|" + strings.Join(diff, "|"); err != nil || got != want {
			t.Errorf("%s gives %q, %v", input, got, err)
		}
	}
	var before, after []string
	for i := range 2000 {
		before, after = append(before, fmt.Sprint("a", i)), append(after, fmt.Sprint("b", i))
	}
	if shown := len(diffLines(before, after)); shown != 4000 {
		t.Errorf("a large edit shows %d lines", shown)
	}
}
