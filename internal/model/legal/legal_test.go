package legal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/pluginapi"
)

// These tests pin which repair is chosen. That any history becomes legal is a
// property test in package provider, which has the real targets.

type (
	block   = pluginapi.Block
	history = []pluginapi.Message
)

var text = pluginapi.Text

func user(content ...block) pluginapi.Message {
	return pluginapi.Message{Role: pluginapi.User, Content: content}
}

func assistant(content ...block) pluginapi.Message {
	return pluginapi.Message{Role: pluginapi.Assistant, Content: content}
}

func use(id string) block {
	return block{Type: pluginapi.ToolUseBlock, ID: id, Name: "f", JSON: json.RawMessage("{}")}
}

func result(id string, content ...block) block {
	return block{Type: pluginapi.ToolResultBlock, ID: id, Content: content}
}

func picture(t *testing.T, width int) block {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		t.Fatal(err)
	}
	return block{Type: pluginapi.ImageBlock, Format: "jpg", Data: data.Bytes()}
}

func document(name, format, data string) block {
	return block{Type: pluginapi.DocumentBlock, Name: name, Format: format, Data: []byte(data)}
}

func sketch(blocks []block) string {
	var words []string
	for _, b := range blocks {
		switch b.Type {
		case pluginapi.ToolUseBlock:
			words = append(words, b.ID+"?")
		case pluginapi.ToolResultBlock:
			words = append(words, b.ID+"=["+sketch(b.Content)+"]")
		default:
			words = append(words, b.Text+b.Name+b.Format)
		}
	}
	return strings.Join(words, ", ")
}

func TestRepairs(t *testing.T) {
	hi, one, two := user(text("hi")), text("1"), text("2")
	thought := block{Type: pluginapi.ReasoningBlock, Text: "hm", Origin: &pluginapi.Origin{}}
	failed := result("a", text("boom"))
	failed.IsError = true
	heavy := picture(t, 1)
	heavy.Data = append(heavy.Data, make([]byte, maxImageBytes)...)
	pdf := Target{Documents: []string{"pdf"}}
	for name, c := range map[string]struct {
		target Target
		from   history
		want   string
		notes  int
	}{
		"nothing":            {from: nil, want: missingPrompt},
		"assistant alone":    {from: history{assistant(one)}, want: missingStart + " | 1 | " + missingPrompt},
		"neighbours":         {from: history{hi, assistant(), hi, assistant(one), assistant(two), hi}, want: "hi, hi | 1, 2 | hi"},
		"results reordered":  {from: history{hi, assistant(use("a"), use("b")), user(text("and"), result("b", two)), user(result("a", one))}, want: "hi | a?, b? | a=[1], b=[2], and"},
		"call left open":     {from: history{hi, assistant(use("a")), hi}, want: "hi | a? | a=[" + missingOutcome + "], hi", notes: 1},
		"stray result":       {from: history{hi, assistant(one), user(result("a", two), text("hi"))}, want: "hi | 1 | hi", notes: 1},
		"reused id":          {from: history{hi, assistant(use("a"), use("a")), user(result("a", one), result("a", two))}, want: "hi | a?, call_1? | a=[1], call_1=[2]"},
		"text after a call":  {Target{Reasoning: PlainReasoning}, history{hi, assistant(use("a"), thought, one), user(result("a"))}, "hi | hm, 1, a? | a=[(no output)]", 0},
		"reasoning alone":    {Target{Reasoning: PlainReasoning}, history{hi, assistant(thought), hi}, "hi, hi", 0},
		"no error status":    {from: history{hi, assistant(use("a")), user(failed)}, want: "hi | a? | a=[Error:, boom]"},
		"tools apart":        {Target{Traits: catalog.ToolsApart}, history{hi, assistant(one, use("a")), user(result("a", two)), hi}, "hi | a? | a=[2] | " + missingReply + " | hi", 0},
		"image in a result":  {from: history{hi, assistant(use("a")), user(result("a", picture(t, 1)))}, want: "hi | a? | a=[(The image follows the tool results.)], png"},
		"image too wide":     {from: history{user(picture(t, maxImageSide+1))}, want: "(Left out an image: a side is over 8000 pixels.)", notes: 1},
		"image too large":    {from: history{user(heavy)}, want: "(Left out an image: it is over 3.75 MB.)", notes: 1},
		"larger limit":       {Target{LargeImages: true}, history{user(heavy)}, "png", 0},
		"not an image":       {from: history{user(block{Type: pluginapi.ImageBlock, Format: "png", Data: []byte("<html>")})}, want: "(Left out an image: it is not PNG, JPEG, GIF or WebP.)", notes: 1},
		"document names":     {pdf, history{user(document("a_b.", "pdf", "x"), document("a  b", "pdf", "x"))}, "a bpdf, a b (2)pdf, (See the attached document.)", 0},
		"document as text":   {pdf, history{user(document("n", "csv", "a,b"))}, "<document name=\"n\">\na,b\n</document>", 0},
		"unreadable":         {pdf, history{user(document("n", "xls", "\x00"))}, `(Left out the document "n": this provider does not read the format "xls".)`, 1},
		"the newest 20 stay": {from: history{user(slices.Repeat([]block{picture(t, 1)}, 21)...)}, want: "(Left out an image: only the newest 20 are sent.)" + strings.Repeat(", png", 20), notes: 1},
	} {
		got := Legalize(&model.Request{Messages: c.from}, c.target)
		var messages []string
		for _, m := range got.Messages {
			messages = append(messages, sketch(m.Content))
		}
		if all := strings.Join(messages, " | "); all != c.want || len(got.Notes) != c.notes {
			t.Errorf("%s:\n got %s, notes %q\nwant %s, %d notes", name, all, got.Notes, c.want, c.notes)
		}
	}
}

// A changed prefix would miss the prompt cache and void signatures.
func TestAGrowingHistoryKeepsItsPrefix(t *testing.T) {
	log := history{user(text("hi"))}
	var before history
	for range 5 {
		log = append(log, assistant(use("same:id"), use("call_2")), user(result("same:id", document("n", "pdf", "x")), result("call_2")))
		now := Legalize(&model.Request{Messages: log}, Target{Documents: []string{"pdf"}}).Messages
		if fmt.Sprint(now[:len(before)]) != fmt.Sprint(before) {
			t.Fatalf("%v became %v", before, now)
		}
		before = now
	}
}
