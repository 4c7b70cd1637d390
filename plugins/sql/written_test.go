package main

import (
	"strings"
	"testing"
)

func TestOnlyACallThatEndsTheTextIsTaken(t *testing.T) {
	const call = `{"name": "query_data", "arguments": {"sql": "SELECT '{'"}}`
	for text, want := range map[string]string{
		call: "SELECT '{'",
		"I need {this}:\n" + call + "\n</tool_call>":                "SELECT '{'",
		"```json\n" + call + "\n```\n":                              "SELECT '{'",
		"```\n<tool_call>" + call + "</tool_call>\n```":             "SELECT '{'",
		`{"name": "query_data", "parameters": {"sql": "SELECT 1"}}`: "SELECT 1",
		"I ran " + call + ", and there are 40.":                     "",
		`{"calls": [` + call + `]}`:                                 "",
		call[:len(call)-1]:                                          "",
		`{"name": "other", "arguments": {"sql": "\"query_data\""}}`: "",
		`{"tool": "query_data", "arguments": {"sql": "SELECT 1"}}`:  "",
		`I used "query_data".`:                                      "",
		"{}":                                                        "",
	} {
		wantSaid := ""
		if strings.HasPrefix(text, "I need") {
			wantSaid = "I need {this}:"
		}
		if said, got := cutWrittenCall(text); got != want || want != "" && said != wantSaid {
			t.Errorf("%q: got %q after %q, want %q", text, got, said, want)
		}
	}
}
