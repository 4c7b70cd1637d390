package provider_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/modeltest"
)

func TestAStoredMessageDoesNotBreakASessionForGood(t *testing.T) {
	onEveryProvider(t, func(t *testing.T, u *user) {
		u.plugins("largedata")
		u.serve(modeltest.Config{Script: func(r *modeltest.Request) reply {
			switch {
			case bytes.Contains(r.Raw, []byte("R0lGOD")):
				return reply{Fault: modeltest.Invalid, Message: "Could not process image"}
			case bytes.Contains(r.Raw, []byte("User_1")), bytes.Contains(r.Raw, []byte("Rude.")):
				return reply{Fault: modeltest.Invalid, Message: "The request was filtered"}
			case r.Last() == "Fetch.":
				return reply{Calls: []modeltest.Call{{Name: "generate_large_data", Input: `{"count":"1"}`}}}
			case r.Last() == "Insult me.":
				return reply{Text: "Rude."}
			}
			return reply{Text: "Fine."}
		}})
		recovers := func(args ...string) {
			t.Helper()
			if stdout, stderr := u.run(0, append([]string{"run", "--session", "s"}, args...)...); stdout != "Fine.\n" || !strings.Contains(stderr, "left out from now on") {
				t.Errorf("printed %q and %q", stdout, stderr)
			}
			before := len(u.server.Requests())
			if u.prints("Fine.\n", "run", "--session", "s", "Again."); len(u.server.Requests()) != before+1 {
				t.Error("the next process was refused again")
			}
		}
		u.write("a.gif", "GIF89a\x01\x00\x01\x00\x00\x00\x00;")
		recovers("--attach", "a.gif", "Remember Nara.")
		u.fails(1, "filtered", "run", "--session", "s", "Fetch.")
		recovers("Go on.")
		u.prints("Rude.\n", "run", "--session", "s", "Insult me.")
		u.fails(1, "filtered", "run", "--session", "s", "Why?")
		recovers("Why?")
		u.sent("Remember Nara.", "Left out this image", "Fetch.", "Left out this text")
	})
}

func TestAnOlderMessageDoesNotEither(t *testing.T) {
	u := &user{t: t, dir: t.TempDir(), provider: "openai"}
	u.write("agent.toml", "model = { provider = 'openai' }")
	u.serve(modeltest.Config{Script: func(r *modeltest.Request) reply {
		if r.Last() == "Now." && bytes.Contains(r.Raw, []byte("Rude.")) {
			return reply{Fault: modeltest.Invalid, Message: "The request was filtered"}
		}
		return reply{Text: "Fine."}
	}})
	for _, prompt := range []string{"Remember Nara.", "Rude.", "Kind."} {
		u.prints("Fine.\n", "run", "--session", "s", prompt)
	}
	u.fails(1, "filtered", "run", "--session", "s", "Now.")
	u.run(0, "run", "--session", "s", "Now.")
	u.sent("Remember Nara.")
}

func TestAPromptThatAGuardrailBlockedIsNotSentAgain(t *testing.T) {
	u := &user{t: t, dir: t.TempDir(), provider: "bedrock"}
	u.write("agent.toml", "model = { provider = 'bedrock', guardrail = { id = 'g1', version = 1 } }")
	u.serve(modeltest.Config{Script: func(r *modeltest.Request) reply {
		if bytes.Contains(r.Raw, []byte("hunter2")) {
			return reply{Text: "Blocked.", Stop: "guardrail_intervened"}
		}
		return reply{Text: "Fine."}
	}})
	if got := u.result(1, "run", "--session", "s", "My password is hunter2"); got.StopReason != "content_filtered" {
		t.Errorf("got %+v", got)
	}
	u.prints("Fine.\n", "run", "--session", "s", "Hello")
	u.sent(`"guardrailVersion":"1"`, "a guardrail blocked it")
}

func TestAFallbackIsAnnounced(t *testing.T) {
	u := &user{t: t, dir: t.TempDir(), provider: "openai"}
	u.write("agent.toml", "model = { provider = 'openai', fallback = ['openai:gpt-5.2'] }\nplugin = [{ source = 'builtin:printer', config = { format = 'jsonl' } }]")
	u.replies(reply{Status: 402}, reply{Text: "Fine."})
	stdout, stderr := u.run(0, "run", "Hello")
	if !strings.Contains(stderr, "falling back to openai:gpt-5.2") || !strings.Contains(stdout, `"type":"fallback"`) || u.lastRequest().Model != "gpt-5.2" {
		t.Errorf("printed %s%s", stdout, stderr)
	}
}
