package provider

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/modeltest"
)

func scriptRig(t *testing.T, script string) *rig {
	return &rig{Client: open(t, config.Model{Provider: "script", ID: writeFile(t, "replies.toml", script)}), t: t}
}

func TestScriptExpectsAndCaptures(t *testing.T) {
	r := scriptRig(t, `
[[reply]]
expect_system = "brief"
reasoning = "Hm."
text = "Let me look that up."
[[reply.tools]]
name = "lookup"
[reply.tools.input]
id = 9007199254740993
deep = { list = [{ a = 1 }] }

[[reply]]
expect = ["ref", "total"]
reject = "Error"
capture = { ref = 'ref (\S+)', n = 'total (\d+)' }
tools = [{ name = "read", input = { ref = "{{ref}}" } }, { name = "sum", input = '{"n": {{n}}}' }, { name = "clock" }]

[[reply]]
expect = "{{n}}"
text = "{{n}} of {{result}}, {{other}}"
stop_reason = "max_tokens"
`)
	first := r.ask()
	equal(t, "arguments", string(first.Content[2].JSON), `{"deep":{"list":[{"a":1}]},"id":9007199254740993}`)
	equal(t, "streamed", r.streamed(model.DeltaReasoning)+r.streamed(model.DeltaText), "Hm.Let me look that up.")
	if !r.Scripted() || first.StopReason != pluginapi.StopToolUse || first.Usage.InputTokens == 0 || len(r.deltas) < 4 {
		t.Errorf("%+v in %d deltas", first, len(r.deltas))
	}

	var inputs []string
	for _, b := range r.ask(user(text("Hello")), assistant(first.Content...), user(result(first.Content[2].ID, text(`ref a"b\ total 200`)))).Content {
		inputs = append(inputs, string(b.JSON))
	}
	equal(t, "arguments", inputs, []string{`{"ref":"a\"b\\"}`, `{"n": 200}`, `{}`})

	last := r.ask(user(text("200 users")))
	equal(t, "last reply", []any{last.Content, last.StopReason}, []any{[]block{text("200 of 200 users, {{other}}")}, pluginapi.StopMaxTokens})
	r.fail(model.Fatal, "run out of replies after 3", `"Hello"`)
}

func TestScriptSaysWhatItDidNotFind(t *testing.T) {
	for line, want := range map[string]string{
		`expect = "bye"`:            `reply 1: expected "bye" in the newest message, which is "Hello"`,
		`reject = "Hell"`:           `rejected "Hell"`,
		`expect_system = "dog"`:     `expected "dog" in the system prompt, which is "Be brief."`,
		`capture = { n = '(\d+)' }`: `capture "n": '(\d+)' matches nothing`,
	} {
		scriptRig(t, "[[reply]]\n"+line).fail(model.Fatal, "replies.toml", want)
	}
}

func TestScriptKeepsAPlaceForEachConversation(t *testing.T) {
	r := scriptRig(t, `repeat = true`+"\n"+`reply = [{ text = "1" }, { text = "2" }]`)
	got := ""
	for _, conversation := range "abaab" {
		req := request()
		req.Conversation = string(conversation)
		got += r.send(req).Content[0].Text
	}
	equal(t, "replies", got, "11212")
}

func TestScriptedFaults(t *testing.T) {
	r := scriptRig(t, `reply = [{ error = "throttled" }, { text = "void", error = "transient" }, { text = "ok" }, { error = "overflow" }, { error = "fatal" }, { delay = "1h" }]`)
	equal(t, "after retries", r.ask().Content, []block{text("ok")})
	r.fail(model.Overflow, "reply 4")
	r.fail(model.Fatal, "reply 5")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := r.Stream(ctx, request(), nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cancelled delay gave %v", err)
	}
}

func TestScriptsAsEditorsSaveThem(t *testing.T) {
	const script = "# A comment\n[[reply]]\ntext = \"\"\"\n東京\nTokyo\"\"\""
	windows := strings.ReplaceAll(script, "\n", "\r\n")
	wide := func(order binary.AppendByteOrder, text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for name, saved := range map[string]string{
		"LF": script, "CRLF": windows, "BOM": "\ufeff" + windows,
		"UTF-16LE": wide(binary.LittleEndian, "\ufeff"+windows), "UTF-16BE": wide(binary.BigEndian, "\ufeff"+script), "no BOM": wide(binary.LittleEndian, windows),
	} {
		equal(t, name, scriptRig(t, saved).ask().Content, []block{text("東京\nTokyo")})
	}
}

func TestBadScripts(t *testing.T) {
	for script, want := range map[string]string{
		"":                                "has no replies",
		"[[reply]]\ntext = hi":            ":2: expected value",
		"```toml\n[[reply]]":              ":1: this is a Markdown fence",
		"[[reply]]\ntext =\u00a0'hi'":     ":2: this line has a no-break",
		"[[reply]]\ntext = \"caf\xe9\"":   "line 2: the text is not UTF-8",
		"[[reply]]\ntext = 1":             "line 2",
		"[reply]\ntext = 'a'":             "[[reply]]",
		"[[replies]]":                     `unknown key "replies"`,
		"[[reply]]\n[[reply]]\ntxt = 'a'": `reply 2: unknown key "txt"`,
		"reply = [{}, { txt = 'a' }]":     `reply 2: unknown key "txt"`,
		"[[reply]]\n[[reply]]\n[[reply.tools]]\nargs = {a = 1}": `reply 2: unknown key "args"`,
		"[[reply]]\nrepeat = true":                              "at the top",
		"[[reply]]\ntools = [{ args = 1 }]":                     `reply 1: unknown key "args": a tool call has name and input`,
		"[[reply]]\ntools = [{}]":                               "no name",
		"[[reply]]\ntools = [{ name = 'a', input = 1 }]":        "write a table",
		"[[reply]]\nexpect = [1]":                               "write a string",
		"[[reply]]\nstop_reason = 'done'":                       "use one of",
		"[[reply]]\nerror = 'boom'":                             "use overflow",
		"[[reply]]\ndelay = '5'":                                "200ms",
		"[[reply]]\ncapture = { a = '(' }":                      "missing closing",
		"[[reply]]\ncapture = { a = 'x' }":                      "exactly one (group)",
		"[[reply]]\ncapture = { result = '(x)' }":               "neither result nor system",
	} {
		if _, err := Open(config.Model{Provider: "script", ID: writeFile(t, "replies.toml", script)}, modeltest.Lookup(nil)); err == nil {
			t.Errorf("%q loaded", script)
		} else {
			contains(t, err.Error(), "replies.toml", want)
		}
	}
}
