package session

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
)

// snapshotOf is what Strands stores of texts, the user's and the assistant's in turn.
func snapshotOf(at time.Time, texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, fmt.Sprintf(`{"role": %q, "content": [{"text": %q}], "tracking_id": "t"}`, []string{"user", "assistant"}[i%2], text))
	}
	return fmt.Sprintf(`{"scope": "agent", "schema_version": "1.0", "created_at": %q, "app_data": {"theirs": 1.50},
		"data": {"messages": [%s], "state": {"n": 1152921504606846979}, "system_prompt": "Bark."}}`, at.Format(time.RFC3339), strings.Join(messages, ", "))
}

func TestASnapshotIsContinued(t *testing.T) {
	f := newFixture(t)
	f.put(paths.mirrorKey(), "\ufeff"+snapshotOf(now(), "a", "b"))
	before := f.files()
	f.equal(fmt.Sprint(f.read(0, 0).Total, must(NewManager(f.store).List(t.Context()))[0].Title, must(NewManager(f.store).Identify(t.Context(), "s")).User), "2adefault")
	f.expectFiles(before)

	f.turn(func(s *Session) {
		f.equal(toJSON(s.State().Stored()), `{"n":1152921504606846979}`)
		must(s.ChangeState(t.Context(), "user", set("ours", "1")))
		say(s, "c", "d")
	})
	f.expectView("0a 1b 2c 3d")
	f.contains(f.get(paths.mirrorKey()), `"text": "d"`, `"ours": 1`, `"tracking_id"`, "1.50", "Bark.")

	f.put(paths.mirrorKey(), snapshotOf(now(), "c", "d", "e", "f"))
	f.expectView("2c 3d 4e 5f")
	f.put(paths.mirrorKey(), snapshotOf(now(), "summary", "f"))
	f.expectView("6summary 7f")

	check(NewManager(f.store).Remove(t.Context(), "s", Removal{}))
	f.expectFiles(map[string]string{})
}

func TestASnapshotSurvivesAFailureAtEachWrite(t *testing.T) {
	for n := int64(1); n < 15; n++ {
		f := newFixture(t)
		f.put(paths.mirrorKey(), snapshotOf(now(), "a", "b"))
		failing := &watched{Store: f.store, fails: func(write int64) bool { return write >= n }}
		stored := false
		if s, err := NewManager(failing).Begin(t.Context(), Options{ID: "s"}); err == nil {
			_, err = s.Append(t.Context(), pluginapi.User, text("c"), nil)
			stored, _ = err == nil, s.End(t.Context(), done)
		}
		f.expectView(map[bool]string{false: "0a 1b", true: "0a 1b 2c"}[stored])
		f.equal(fmt.Sprint(strings.Count(f.get(paths.mirrorKey()), `"role"`)), map[bool]string{false: "2", true: "3"}[stored])
	}
}

func TestASnapshotThatCannotBeUsedIsNamed(t *testing.T) {
	f := newFixture(t)
	for content, want := range map[string]string{`{"schema_version": "2.0"}`: `schema_version is "2.0"`, `{"schema_version": "1.0", "da`: "damaged"} {
		f.put(paths.mirrorKey(), content)
		_, err := f.open(Options{ID: "s"})
		f.contains(fmt.Sprint(err), paths.mirrorKey(), want)
		f.expectFiles(map[string]string{paths.mirrorKey(): content})
	}

	// An earlier release began this session beside the snapshot.
	f = newFixture(t)
	f.chat("ours", "too")
	f.put(paths.mirrorKey(), snapshotOf(now().Add(-time.Hour), "a", "b"))
	f.expectView("0ours 1too", "left aside")
}

func TestANewerSnapshotOfAnotherConversationKeepsOurState(t *testing.T) {
	f := newFixture(t)
	f.turn(func(s *Session) {
		must(s.ChangeState(t.Context(), "user", set("ours", "1")))
		say(s, "ours", "too")
	})
	f.put(paths.mirrorKey(), snapshotOf(now().Add(time.Hour), "a", "b"))
	f.expectView("2a 3b", "stays in the log")
	f.turn(func(s *Session) { f.equal(toJSON(s.State().Stored()), `{"n":1152921504606846979,"ours":1}`) })
}
