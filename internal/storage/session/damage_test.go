package session

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/pluginapi"
)

const editedView = "-1summary 2c 3shorter 4 5 6answer"

// edited returns a session that has every kind of file.
func edited(t testing.TB) *fixture {
	f := newFixture(t)
	f.chat("a", "b")
	f.turn(func(s *Session) {
		say(s, "c", "d")
		signed := call("x")
		signed.Origin = &pluginapi.Origin{Model: "m"}
		must(s.Append(t.Context(), pluginapi.Assistant, []pluginapi.Block{signed}, nil))
		must(s.Append(t.Context(), pluginapi.User, result("x", "ok"), nil))
		must(s.Append(t.Context(), pluginapi.Assistant, text("answer"), &pluginapi.Usage{InputTokens: 9}))
		must(s.ChangeState(t.Context(), "flag", append(set("animal", `"犬"`), set("user:k", "1")...)))
		check(s.Edit("summarizer", append(hide(0, 1),
			pluginapi.Edit{Op: pluginapi.EditInsert, ID: 2, Role: pluginapi.User, Content: text("summary")},
			pluginapi.Edit{Op: pluginapi.EditReplace, ID: 3, Content: text("shorter")})))
	})
	return f
}

func TestADamagedMessageIsNamedAndLeft(t *testing.T) {
	for _, id := range []int{1, 3} {
		for _, damage := range []string{"", "\x00\x00\x00", `{"message": {"role": "us`, "[]", "null", "{}", `{"message": {"role": "robot"}}`, `{"message": {"role": "user", "content": 1}}`} {
			f, key := newFixture(t), paths.messages().key(id)
			f.chat("a", "b", "c", "d")
			sound := f.get(key)
			f.put(key, damage)
			f.chat("e", "f")
			f.expectView(map[int]string{1: "0a 2c 3d 4e 5f", 3: "0a 1b 2c 4e 5f"}[id], key+" is damaged")
			f.contains(toJSON(f.read(0, 0).Warnings), key)
			f.equal(f.get(key), damage)

			f.put(key, sound)
			f.expectView("0a 1b 2c 3d 4e 5f")
		}
	}
}

func TestAMissingMessageIsNamedAndItsIDNotReused(t *testing.T) {
	f := newFixture(t)
	f.chat("a", "b", "c", "d")
	check(f.store.Delete(t.Context(), paths.messages().key(3)))
	f.expectView("0a 1b 2c", "message_3.json is missing")
	f.chat("e", "f")
	f.expectView("0a 1b 2c 4e 5f")
	// Strands skips files by position.
	f.turn(func(s *Session) { check(s.Edit("window", hide(0, 2))) })
	f.contains(f.get(paths.agentKey()), `"removed_message_count": 3`)
}

func TestOtherDamageIsWorkedAround(t *testing.T) {
	for key, want := range map[string]string{
		paths.sessionKey():     editedView,
		paths.ownerKey():       editedView,
		paths.agentKey():       editedView,
		paths.headKey():        editedView,
		paths.notes().key(4):   editedView,
		paths.records().key(1): "2c 3d 4 5 6answer",
	} {
		f := edited(t)
		const damage = `{"cut off`
		f.put(key, damage)
		f.expectView(want, key)
		f.equal(toJSON(f.read(0, 0).State), `{"animal":"犬","user:k":1}`)
		if !slices.Contains(slices.Collect(maps.Values(f.files())), damage) {
			t.Errorf("the damaged %s was not kept", key)
		}
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	for _, key := range []string{paths.ownerKey(), paths.headKey(), paths.notes().key(4), paths.records().key(1)} {
		f := edited(t)
		f.put(key, `{"version": 2, "live": "in another shape"}`)
		before := f.files()
		_, beginErr := f.open(Options{ID: "s"})
		_, readErr := NewManager(f.store).Read(t.Context(), "s", "", 0, 0)
		for _, err := range []error{beginErr, readErr} {
			if !errors.Is(err, ErrNewerFormat) {
				t.Fatalf("%s: got %v", key, err)
			}
			f.contains(err.Error(), key, "version 2", "upgrade")
		}
		if infos := must(NewManager(f.store).List(t.Context())); len(infos) != 1 {
			t.Errorf("%s: the list is %+v", key, infos)
		}
		f.expectFiles(before)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16In := func(order binary.AppendByteOrder) func(string) string {
		return func(s string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\uFEFF" + s)) {
				data = order.AppendUint16(data, unit)
			}
			return string(data)
		}
	}
	for name, save := range map[string]func(string) string{
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") + "\r\n" },
		"tabs":         func(s string) string { return "\n" + strings.ReplaceAll(s, "  ", "\t") + "\n\n" },
		"escaped":      func(s string) string { return strings.ReplaceAll(s, "summary\"", `summar\u0079"`) },
		"times":        func(s string) string { return strings.ReplaceAll(s, "+00:00", "+0000") },
		"UTF-16LE":     utf16In(binary.LittleEndian),
		"UTF-16BE":     utf16In(binary.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			f := edited(t)
			for key, content := range f.files() {
				f.put(key, save(content))
			}
			for _, litter := range []string{"message_2 copy.json", "message_07.json", "message_7.json~", "message_7.json.tmp", ".DS_Store", "._message_7.json"} {
				f.put(paths.messages().folder+litter, "litter")
			}
			f.expectView(editedView)
			d := f.read(0, 0)
			f.equal(toJSON([]any{d.State, d.Total, d.Warnings, d.Messages[4].Content[0].Origin}), `[{"animal":"犬","user:k":1},7,null,{"model":"m"}]`)
		})
	}
}

func TestStateEditedByHandIsUsed(t *testing.T) {
	f := edited(t)
	f.replace(paths.agentKey(), `"犬"`, `"猫", "ratio": NaN`)
	for range 2 {
		f.turn(func(s *Session) { f.equal(toJSON(s.State().Session()), `{"animal":"猫","ratio":null}`) })
	}
}

// FuzzSessionFile replaces one file. The session then opens or is refused, and
// if it opens, it keeps the next turn and overwrites no message.
func FuzzSessionFile(f *testing.F) {
	files := edited(f).files()
	keys := slices.Sorted(maps.Keys(files))
	for i, key := range keys {
		f.Add(uint8(i), files[key])
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		f := newFixture(t)
		for key, sound := range files {
			f.put(key, sound)
		}
		target := keys[int(which)%len(keys)]
		f.put(target, content)
		before := f.files()
		must(NewManager(f.store).List(t.Context()))
		_, _ = NewManager(f.store).Read(t.Context(), "s", "", 1, 3)
		s, err := f.open(Options{ID: "s"})
		if err != nil {
			if !errors.Is(err, ErrNewerFormat) && !errors.Is(err, errRemoving) && !errors.Is(err, names.ErrInvalidID) && !strings.HasPrefix(target, "state/") {
				t.Fatal(err)
			}
			f.expectFiles(before)
			return
		}
		say(s, "next", "reply")
		want := toJSON(s.View().Messages())
		check(s.End(t.Context(), done))
		f.turn(func(s *Session) { f.equal(toJSON(s.View().Messages()), want) })
		for key, content := range before {
			if strings.HasPrefix(key, paths.messages().folder) {
				f.equal(f.get(key), content)
			}
		}
	})
}
