package session

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
)

// The files here are written as Strands writes them. The integration tests of
// the command take turns with Strands itself.

func (f *fixture) strandsSays(id int, role, blocks string) {
	f.put(paths.messages().key(id), fmt.Sprintf(`{"message": {"role": %q, "content": [%s], "tracking_id": "t"}, "message_id": %d, `+
		`"redact_message": null, "created_at": "2026-01-02T03:04:05.678901+00:00", "updated_at": ""}`, role, blocks, id))
}

func (f *fixture) strandsChats(first int, texts ...string) {
	for i, t := range texts {
		f.strandsSays(first+i, []string{"user", "assistant"}[i%2], `{"text": "`+t+`"}`)
	}
}

func (f *fixture) strandsSaves(manager, more string) {
	f.put(paths.sessionKey(), `{"session_id": "s", "session_type": "AGENT", "owner_team": "red"}`)
	f.put(paths.agentKey(), `{"agent_id": "default", "state": {"n": 1.50}, "conversation_manager_state": {`+manager+`}`+more+`}`)
}

func sliding(removed int) string {
	return fmt.Sprintf(`"__name__": "SlidingWindowConversationManager", "removed_message_count": %d`, removed)
}

func TestWeWriteStrandsLayout(t *testing.T) {
	f := newFixture(t)
	f.turn(func(s *Session) {
		say(s, "a")
		must(s.Append(t.Context(), pluginapi.Assistant, []pluginapi.Block{call("c")}, &pluginapi.Usage{InputTokens: 7, OutputTokens: 2}))
		must(s.Append(t.Context(), pluginapi.User, result("c", "ok"), nil))
	})
	for key, want := range map[string]string{
		"session.json":                                 `{"session_id":"s","session_type":"AGENT","created_at":"`,
		"agents/agent_default/agent.json":              `{"__name__":"SlidingWindowConversationManager","model_call_count":0,"removed_message_count":0}`,
		"agents/agent_default/messages/message_0.json": `{"message":{"role":"user","content":[{"text":"a"}]},"message_id":0,"redact_message":null,`,
		"agents/agent_default/messages/message_1.json": `[{"toolUse":{"toolUseId":"c","name":"tool","input":{}}}],"metadata":{"usage":{"inputTokens":7,"outputTokens":2,"totalTokens":9}}`,
		"agents/agent_default/messages/message_2.json": `[{"toolResult":{"toolUseId":"c","status":"success","content":[{"text":"ok"}]}}]`,
	} {
		f.contains(string(compact([]byte(f.get("session_s/"+key)))), want)
	}
}

func TestUnknownFieldsAreKept(t *testing.T) {
	f := newFixture(t)
	f.strandsSaves(sliding(0)+`, "mine": 1`, `, "_internal_state": {"later": [2]}, "future": {"z": 1, "a": 2}`)
	f.strandsSays(0, "user", `{"text": "a"}, {"video": {"format": "mp4"}}`)
	before := f.files()
	f.turn(func(s *Session) {
		f.equal(string(s.View().Messages()[0].Content[1].JSON), `{"video":{"format":"mp4"}}`)
		must(s.ChangeState(t.Context(), "flag", set("k", "true")))
	})
	f.contains(string(compact([]byte(f.get(paths.agentKey())))), `"mine":1`, `"later":[2]`, `"future":{"z":1,"a":2}`, `"state":{"k":true,"n":1.50}`)
	for _, key := range []string{paths.sessionKey(), paths.messages().key(0)} {
		f.equal(f.get(key), before[key])
	}
}

func TestARedactionWinsEverywhere(t *testing.T) {
	f := newFixture(t)
	running := NewManager(f.store)
	s := must(running.Begin(t.Context(), Options{ID: "s"}))
	say(s, "a", "b", "secret")
	check(s.Edit("offloader", []pluginapi.Edit{{Op: pluginapi.EditReplace, ID: 2, Content: text("preview of secret")}}))
	check(s.End(t.Context(), done))
	f.replace(paths.messages().key(2), `"redact_message": null`, `"redact_message": {"role": "user", "content": [{"text": "[redacted]"}]}`)

	s = must(running.Begin(t.Context(), Options{ID: "s"}))
	f.equal(outline(s.View().Messages()), "0a 1b 2[redacted]")
	check(s.End(t.Context(), done))
	f.expectView("0a 1b 2[redacted]")
	if shown := toJSON(f.read(0, 0)); strings.Contains(shown, "secret") || !strings.Contains(shown, `"Redacted":true`) {
		t.Errorf("got %s", shown)
	}
}

func TestTrimsCarryOverBothWays(t *testing.T) {
	f := newFixture(t)
	f.strandsSaves(sliding(2), "")
	f.strandsChats(0, "a", "b", "c", "d")
	f.equal(f.read(0, 1).Messages[0].HiddenBy, "strands")
	f.expectView("2c 3d")

	f.turn(func(s *Session) {
		say(s, "e", "f")
		check(s.Edit("window", hide(2, 3)))
	})
	f.contains(f.get(paths.agentKey()), `"removed_message_count": 4`)

	f.strandsChats(6, "g", "h")
	f.strandsSaves(sliding(6), "")
	f.expectView("6g 7h")

	// With nothing to load, Strands would start its ids again and overwrite.
	f.turn(func(s *Session) { check(s.Edit("window", hide(6, 7))) })
	f.contains(f.get(paths.agentKey()), `"removed_message_count": 6`)
	f.expectView("")
}

func TestStrandsSummaryComesFirst(t *testing.T) {
	f := newFixture(t)
	summarize := func(removed int, summary string) {
		f.strandsSaves(fmt.Sprintf(`"__name__": "SummarizingConversationManager", "removed_message_count": %d, `+
			`"summary_message": {"role": "user", "content": [{"text": %q}]}`, removed, summary), "")
	}
	f.strandsChats(0, "a", "b", "c", "d")
	summarize(2, "first")
	f.chat("e", "f")
	f.expectView("-1first 2c 3d 4e 5f")
	summarize(4, "second")
	f.expectView("-2second 4e 5f")
	f.expectView("-2second 4e 5f")
	f.contains(f.get(paths.agentKey()), "SummarizingConversationManager")
}

func TestAPausedStrandsRunIsClosed(t *testing.T) {
	f := newFixture(t)
	f.strandsSaves(sliding(0), `, "_internal_state": {"interrupt_state": {"interrupts": {"i": {}}, "context": {}, "activated": true}}`)
	f.strandsChats(0, "a")
	f.strandsSays(1, "assistant", `{"toolUse": {"toolUseId": "c", "name": "pay", "input": {}}}`)
	f.expectView("0a 1 2", `"pay"`)
	f.contains(f.get(paths.agentKey()), `"activated": false`)
}

func TestAMessageOfAnotherWriterIsNeverReplaced(t *testing.T) {
	f := newFixture(t)
	f.turn(func(s *Session) {
		say(s, "a", "b")
		f.strandsChats(2, "theirs")
		if _, err := s.Append(t.Context(), pluginapi.User, text("ours"), nil); !errors.Is(err, ErrBusy) {
			t.Errorf("got %v", err)
		}
	})
	f.expectView("0a 1b 2theirs")
}

func TestOnlyStrandsPlaceholdersGiveArtifacts(t *testing.T) {
	placeholder := func(id string) string {
		return "[Offloaded: 1 blocks, ~21,301 tokens]\nGuidance.\n\npreview\n\n[Stored references:]\n" +
			"  artifacts/1778588187704_1_" + id + "_0.txt (text, 85,201 chars)\n  1778588187704_2_foreign_0.txt (text, 1 chars)"
	}
	f := newFixture(t)
	f.strandsSaves(sliding(0), "")
	f.strandsSays(0, "user", `{"toolResult": {"toolUseId": "theirs", "status": "success", "content": [{"text": `+toJSON(placeholder("theirs"))+`}]}}`)
	for range 2 { // the second time makes up for an adoption that failed
		var adopted []string
		s := must(f.open(Options{ID: "s", Adopt: func(reference string) { adopted = append(adopted, reference) }}))
		f.equal(strings.Join(adopted, " "), "artifacts/1778588187704_1_theirs_0.txt")
		must(s.Append(t.Context(), pluginapi.User, result("ours", placeholder("ours")), nil))
		check(s.End(t.Context(), done))
	}
}
