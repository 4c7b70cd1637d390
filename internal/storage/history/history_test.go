package history

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
)

func text(s string) []pluginapi.Block { return []pluginapi.Block{pluginapi.Text(s)} }

func sample() *View {
	return New([]pluginapi.Message{
		{ID: 0, Role: pluginapi.User, Content: text("ask")},
		{ID: 1, Role: pluginapi.Assistant, Content: []pluginapi.Block{{Type: pluginapi.ToolUseBlock, ID: "c", Name: "t", JSON: []byte("{}")}}},
		{ID: 2, Role: pluginapi.User, Content: []pluginapi.Block{{Type: pluginapi.ToolResultBlock, ID: "c", Content: text(strings.Repeat("big ", 99))}}},
		{ID: 3, Role: pluginapi.Assistant, Content: text("answer")},
	}, 0)
}

func outline(v *View) string {
	var parts []string
	for _, m := range v.Messages() {
		parts = append(parts, fmt.Sprint(m.ID, Text(m.Content)))
	}
	return strings.Join(parts, " ")
}

func TestEdits(t *testing.T) {
	insert := func(before int, s string) pluginapi.Edit {
		return pluginapi.Edit{Op: pluginapi.EditInsert, ID: before, Role: pluginapi.User, Content: text(s)}
	}
	for want, edits := range map[string][]pluginapi.Edit{
		"0ask 3answer":           {{Op: pluginapi.EditHide, From: 1, To: 2}},
		"0new 1 2 3answer":       {{Op: pluginapi.EditReplace, ID: 0, Content: text("new")}},
		"-2b -1a 3answer":        {insert(3, "a"), insert(-1, "b"), {Op: pluginapi.EditHide, From: 0, To: 2}},
		"0ask 3answer -2z":       {insert(1, "a"), {Op: pluginapi.EditHide, From: -1, To: 2}, {Op: pluginapi.EditInsert, AtEnd: true, Role: pluginapi.User, Content: text("z")}},
		"0ask 1 2 3answer":       {{Op: pluginapi.EditReplace, ID: 2, Content: text("small")}},
		"0ask 1 2 3first second": {{Op: pluginapi.EditReplace, ID: 3, Content: append(text("first "), text("second")...)}},
	} {
		before := sample()
		after, err := before.With(edits)
		if err != nil || outline(after) != want {
			t.Fatalf("want %s, got %v, %v", want, after, err)
		}
		sum := 0
		for _, m := range after.Messages() {
			sum += tokens.Message(m)
		}
		if after.Tokens() != sum {
			t.Errorf("%s: %d tokens, but its messages have %d", want, after.Tokens(), sum)
		}
		if !reflect.DeepEqual(before, sample()) {
			t.Errorf("%s: the edits changed the view that they started from", want)
		}
	}
}

func TestReplacingAResultKeepsThePair(t *testing.T) {
	v, err := sample().With([]pluginapi.Edit{{Op: pluginapi.EditReplace, ID: 2, Content: text("small")}})
	want := []pluginapi.Block{{Type: pluginapi.ToolResultBlock, ID: "c", Content: text("small")}}
	if err != nil || !reflect.DeepEqual(v.Messages()[2].Content, want) {
		t.Fatalf("got %+v, %v", v, err)
	}
}

func TestBadEditsAreRefusedWhole(t *testing.T) {
	for want, edit := range map[string]pluginapi.Edit{
		"unknown op":          {Op: "drop"},
		"message 0 is not in": {Op: pluginapi.EditHide, From: 0, To: 1},
		"message 9 is not in": {Op: pluginapi.EditHide, From: 1, To: 9},
		"comes after":         {Op: pluginapi.EditHide, From: 3, To: 1},
		"has no block -1":     {Op: pluginapi.EditReplace, ID: 3, Index: -1},
		"has no block 1":      {Op: pluginapi.EditReplace, ID: 3, Index: 1},
		"cannot hold":         {Op: pluginapi.EditReplace, ID: 2, Content: []pluginapi.Block{{Type: pluginapi.ToolUseBlock}}},
		"no content":          {Op: pluginapi.EditInsert, AtEnd: true, Role: pluginapi.User},
		"unknown role":        {Op: pluginapi.EditInsert, AtEnd: true, Role: "system", Content: text("x")},
		"unknown block type":  {Op: pluginapi.EditReplace, ID: 3, Content: []pluginapi.Block{{Type: "video"}}},
	} {
		v := sample()
		_, err := v.With([]pluginapi.Edit{{Op: pluginapi.EditHide}, edit})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "edit 2 of 2") {
			t.Errorf("want %q, got %v", want, err)
		}
		if !reflect.DeepEqual(v, sample()) {
			t.Errorf("%s: the view has changed", want)
		}
	}
}

func TestViewsDoNotShareAppends(t *testing.T) {
	a := sample()
	a.Append(pluginapi.Message{ID: 4})
	b, _ := a.With(nil)
	a.Append(pluginapi.Message{ID: 5, Content: text("a")})
	b.Append(pluginapi.Message{ID: 5, Content: text("b")})
	if !strings.HasSuffix(outline(a), "5a") || !strings.HasSuffix(outline(b), "5b") {
		t.Fatalf("%s, and %s", outline(a), outline(b))
	}
}

func TestNormalize(t *testing.T) {
	got, err := Normalize(pluginapi.User, []pluginapi.Block{
		{Type: pluginapi.TextBlock, Text: "a\xffb", Handle: 3, Name: "stray", Origin: &pluginapi.Origin{Model: "m"}},
		{Type: pluginapi.JSONBlock, JSON: []byte(`{ "z": 1.50, "a": "東京" }`)},
		{Type: pluginapi.ToolUseBlock, ID: "c", Name: "t", JSON: []byte(`{"cut`)},
		{Type: pluginapi.ToolResultBlock, ID: "c", Content: []pluginapi.Block{{Type: pluginapi.JSONBlock, JSON: []byte("[ 1 ]")}, {Type: pluginapi.JSONBlock, JSON: []byte("[1")}}},
	})
	want := []pluginapi.Block{
		pluginapi.Text("a\uFFFDb"),
		pluginapi.Text(`{"z":1.50,"a":"東京"}`),
		{Type: pluginapi.ToolUseBlock, ID: "c", Name: "t", JSON: json.RawMessage("{}"), Text: `{"cut`},
		{Type: pluginapi.ToolResultBlock, ID: "c", Content: []pluginapi.Block{{Type: pluginapi.JSONBlock, JSON: []byte("[1]")}, pluginapi.Text("[1")}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if again, err := Normalize(pluginapi.User, got); err != nil || !reflect.DeepEqual(again, got) {
		t.Fatalf("a second pass gives %+v, %v", again, err)
	}
}
