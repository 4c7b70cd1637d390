package session

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores/folder"
	"github.com/agenthost/agenthost/pluginapi"
)

func TestEveryKindOfContentComesBack(t *testing.T) {
	pdf := pluginapi.Block{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "報告", Data: []byte("%PDF\x00\xff")}
	origin := &pluginapi.Origin{Model: "bedrock:m", Signature: "sig", Binding: "b", Extra: []byte(`{"k":1}`)}
	f := newFixture(t)
	var want []pluginapi.Message
	f.turn(func(s *Session) {
		for i, content := range [][]pluginapi.Block{
			{pluginapi.Text("<東京>\u2028\x00\xff"), pluginapi.Text(""), pdf, {Type: pluginapi.ImageBlock, Format: "png"}, {Type: pluginapi.OtherBlock, JSON: []byte(`{"cachePoint": {}}`)}},
			{
				{Type: pluginapi.ReasoningBlock, Text: "hm", Origin: origin}, {Type: pluginapi.ReasoningBlock, Data: []byte{1}, Origin: origin},
				{Type: pluginapi.ToolUseBlock, ID: "a", Name: "t", JSON: []byte(`{"z": 1.50, "a": 9007199254740993}`), Origin: origin},
				{Type: pluginapi.ToolUseBlock, ID: "b", Name: "t", JSON: []byte(`{"cut`)},
			},
			{{Type: pluginapi.ToolResultBlock, ID: "a", Content: []pluginapi.Block{pdf, {Type: pluginapi.JSONBlock, JSON: []byte("null")}}}, {Type: pluginapi.ToolResultBlock, ID: "b", IsError: true}},
			{},
		} {
			must(s.Append(t.Context(), []pluginapi.Role{pluginapi.User, pluginapi.Assistant}[i%2], content, nil))
		}
		check(s.Edit("summarizer", []pluginapi.Edit{{Op: pluginapi.EditInsert, Role: pluginapi.User, Content: []pluginapi.Block{pdf}}}))
		want = s.View().Messages()
	})
	f.turn(func(s *Session) {
		if got := s.View().Messages(); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %s\nwant %s", toJSON(got), toJSON(want))
		}
	})
	f.contains(f.get(paths.messages().key(0)), "<東京>", `"__bytes_encoded__": true`)
}

// randomStep does one of the things that a turn can do.
func randomStep(s *Session, random *rand.Rand) {
	word := fmt.Sprint("w", random.IntN(1000))
	messages := s.View().Messages()
	if len(messages) < 2 {
		say(s, word, word)
		return
	}
	at := random.IntN(len(messages))
	switch id := messages[at].ID; random.IntN(8) {
	case 0:
		check(s.Edit("window", hide(id, messages[min(at+random.IntN(3), len(messages)-1)].ID)))
	case 1:
		check(s.Edit("offloader", []pluginapi.Edit{{Op: pluginapi.EditReplace, ID: id, Content: append(text(word), text("+")...)}}))
	case 2:
		check(s.Edit("summarizer", []pluginapi.Edit{{Op: pluginapi.EditInsert, ID: id, AtEnd: random.IntN(4) == 0, Role: pluginapi.User, Content: text(word)}}))
	case 3:
		must(s.ChangeState(context.Background(), "state", set(word[:2], `{"a": [1]}`)))
		s.SetPrivate(word[:2], values{"k": []byte(`[ "` + word + `" ]`)})
	case 4:
		check(s.Commit(context.Background()))
	default:
		say(s, word, word)
	}
}

func TestARestartChangesNothing(t *testing.T) {
	for seed := range uint64(25) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		running := NewManager(f.store)
		view := func(s *Session) string {
			return toJSON([]any{s.View().Messages(), s.View().Inserted(), s.State().All()})
		}
		var wantView, wantPrivate string
		for turn := range 12 {
			manager := []*Manager{running, running, NewManager(f.store)}[random.IntN(3)]
			s := must(manager.Begin(t.Context(), Options{ID: "s", Warn: func(w string) { t.Error(w) }}))
			if turn > 0 {
				f.equal(view(s), wantView)
				f.equal(toJSON(s.Private("w1")), wantPrivate)
			}
			for range 6 {
				randomStep(s, random)
			}
			wantView, wantPrivate = view(s), toJSON(s.Private("w1"))
			check(s.End(t.Context(), done))
		}
		// The journal alone gives the same view.
		check(f.store.Delete(t.Context(), paths.headKey()))
		f.turn(func(s *Session) { f.equal(view(s), wantView) })
		if t.Failed() {
			t.Fatal("with seed", seed)
		}
	}
}

func TestAgentsOfOneSessionAreApart(t *testing.T) {
	f := newFixture(t)
	f.chat("a", "b")
	s := must(f.open(Options{ID: "s", Agent: "critic"}))
	say(s, "c", "d")
	f.equal(outline(s.View().Messages()), "0c 1d")
	check(s.End(t.Context(), done))
	f.expectView("0a 1b")
	if info := f.read(0, 0).Info; info.Messages != 4 || toJSON(info.Agents) != `["critic","default"]` {
		t.Errorf("got %+v", info)
	}
}

func TestStateIsStoredByScope(t *testing.T) {
	f := newFixture(t)
	initial := values{"animal": []byte(`"dog"`), "user:lang": []byte(`"en"`)}
	s := must(f.open(Options{ID: "s", User: "ada", InitialState: initial}))
	must(s.ChangeState(t.Context(), "flag", append(set("temp:x", `"fleeting"`), set("user:lang", `"ja"`)...)))
	say(s, "a", "b")
	must(s.ChangeState(t.Context(), "plugin", []pluginapi.StateChange{{Op: pluginapi.OpDelete, Key: "animal"}}))
	check(s.End(t.Context(), done))
	if all := toJSON(f.files()); strings.Contains(all, "fleeting") || strings.Contains(all, "temp:") {
		t.Errorf("a temporary key was stored: %s", all)
	}
	messages := f.read(0, 0).Messages
	f.equal(toJSON(messages[0].State), `[{"key":"animal","value":"dog","author":"initial"},{"key":"user:lang","value":"en","author":"initial"},{"key":"user:lang","value":"ja","author":"flag"}]`)
	f.equal(toJSON(messages[1].State), `[{"key":"animal","author":"plugin"}]`)
	for id, want := range map[string]string{"s": `{"user:lang":"ja"}`, "": `{"animal":"dog","user:lang":"ja"}`, "new": `{"animal":"dog","user:lang":"ja"}`} {
		f.equal(toJSON(must(f.open(Options{ID: id, User: "ada", InitialState: initial})).State().All()), want)
	}
}

func TestARunWithNoSessionStoresOnlySharedState(t *testing.T) {
	f := newFixture(t)
	s := must(f.open(Options{}))
	say(s, "a", "b")
	must(s.ChangeState(t.Context(), "flag", append(set("own", "1"), set("user:k", "1")...)))
	check(s.End(t.Context(), done))
	if files := f.files(); len(files) != 1 || files["state/app_default/user_default.json"] == "" {
		t.Errorf("got %q", files)
	}
}

func TestASessionKeepsItsUser(t *testing.T) {
	f := newFixture(t)
	check(must(f.open(Options{ID: "s", User: "ada"})).End(t.Context(), done))
	before := f.files()
	if _, err := f.open(Options{ID: "s", User: "bob"}); !errors.Is(err, ErrOtherUser) {
		t.Errorf("got %v", err)
	}
	f.expectFiles(before)
	f.turn(func(s *Session) { f.equal(s.User(), "ada") })
}

func TestIDsStayInsideTheStore(t *testing.T) {
	outer := t.TempDir()
	m := NewManager(folder.New(filepath.Join(outer, "store")))
	for _, id := range []string{".", "..", " ", "../x", "a/../../../x", "/x", `..\x`, "a\x00", "a\n", "\xff", strings.Repeat("x", 200+1)} {
		_, readErr := m.Read(t.Context(), id, "", 0, 0)
		errs := []error{readErr, m.Remove(t.Context(), id, Removal{})}
		for _, options := range []Options{{ID: id}, {ID: "s", Agent: id}, {ID: "s", User: id}, {User: id}} {
			_, err := m.Begin(t.Context(), options)
			errs = append(errs, err)
		}
		for i, err := range errs {
			if !errors.Is(err, names.ErrInvalidID) {
				t.Errorf("%q, use %d: got %v", id, i, err)
			}
		}
	}
	if created := must(os.ReadDir(outer)); len(created) > 0 {
		t.Errorf("refused ids created %v", created)
	}
	for _, id := range []string{"会話 1", "..a", "CON", "ada@example.com", "%2e%2e%2f", strings.Repeat("語", 200/3)} {
		s := must(m.Begin(t.Context(), Options{ID: id, Agent: id, User: id, App: "../../" + id}))
		say(s, "a")
		must(s.ChangeState(t.Context(), "flag", set("user:k", "1")))
		check(s.End(t.Context(), done))
		if d := must(m.Read(t.Context(), id, id, 0, 0)); d.Total != 1 || len(d.State) != 1 {
			t.Errorf("%q: got %+v", id, d)
		}
	}
	if created := must(os.ReadDir(outer)); len(created) != 1 {
		t.Errorf("beside the store: %v", created)
	}
}

func TestOneTurnAtATime(t *testing.T) {
	f := newFixture(t)
	same := NewManager(f.store)
	holder := must(same.Begin(t.Context(), Options{ID: "s"}))
	var group sync.WaitGroup
	for _, m := range []*Manager{same, NewManager(f.store)} {
		_, err := m.Begin(t.Context(), Options{ID: "s", Wait: time.Millisecond})
		if !errors.Is(err, ErrBusy) || !errors.Is(m.Remove(t.Context(), "s", Removal{}), ErrBusy) {
			t.Fatalf("got %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := m.Begin(ctx, Options{ID: "s", Wait: time.Hour, OnWait: cancel}); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		waiting := make(chan struct{})
		group.Go(func() {
			s := must(m.Begin(t.Context(), Options{ID: "s", Wait: time.Hour, OnWait: func() { close(waiting) }}))
			say(s, "c", "d")
			check(s.End(t.Context(), done))
		})
		<-waiting
	}
	say(holder, "a", "b")
	check(holder.End(t.Context(), done))
	group.Wait()
	f.expectView("0a 1b 2c 3d 4c 5d")
}
