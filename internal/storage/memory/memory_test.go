package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

func TestOnlyTheUsersOtherSessionsInTheAppAreSearched(t *testing.T) {
	w := emptyWorld(t)
	w.turn("alice", "a", "secret apple", "ok")
	w.turn("Alice", "b", "secret banana")
	w.turn("alice", "now", "secret cherry")
	w.write(session.Options{ID: "shop", User: "alice", App: "shop"}, "secret date")
	w.write(session.Options{ID: "a", User: "alice", Agent: "second"}, "hello", "the elder secret tree")
	w.strands("old", 0, "secret fig", "")

	got := w.search(Query{User: "alice", Session: "now", Text: "secret"})
	if len(got) != 2 || got[0].Text != "secret apple" || got[0].Session != "a" || got[0].Role != pluginapi.User || got[1].Role != pluginapi.Assistant {
		t.Errorf("alice finds %+v", got)
	}
	if got := w.search(Query{User: "alice", App: "shop", Text: "secret"}); len(got) != 1 || got[0].Text != "secret date" {
		t.Errorf("the shop finds %+v", got)
	}
	w.want("Alice", "secret", "secret banana")
	w.want("bob", "secret")
	if got := w.search(Query{User: "default", App: "shop", Text: "secret"}); len(got) != 1 || got[0].Time != "2025-06-01T10:00:00Z" {
		t.Errorf("the default user finds %+v", got)
	}
}

func TestAnIndexCannotLeadToAnotherUsersText(t *testing.T) {
	w := emptyWorld(t)
	w.turn("alice", "a", "secret apple")
	w.fill("alice", recent+1)
	w.want("alice", "secret", "secret apple")
	object, err := w.store.Get(t.Context(), indexOf("alice"))
	must(t, err)
	w.put(indexOf("bob"), string(object.Data))
	w.want("bob", "secret")
}

func TestASessionWhoseOwnerFileIsLostGoesToNobodyElse(t *testing.T) {
	w := emptyWorld(t)
	w.turn("alice", "lost", "secret apple")
	w.turn("alice", "unknown", "secret banana")
	w.turn("alice", "newer", "secret cherry")
	must(t, w.store.Delete(t.Context(), "session_lost/agenthost.json"))
	must(t, w.store.Delete(t.Context(), "session_unknown/agents/agent_default/agenthost/head.json"))
	w.put("session_unknown/agenthost.json", "{")
	w.put("session_newer/agenthost.json", `{"version": 99}`)
	w.want("default", "secret")
	w.want("alice", "secret", "secret apple")
}

func TestASessionThatChangesHands(t *testing.T) {
	w := emptyWorld(t)
	w.strands("s", 0, "secret apple", "")
	w.want("default", "secret", "secret apple")
	w.want("alice", "secret")
	w.restarted().turn("alice", "s", "hello")
	w.want("default", "secret")
	w.want("alice", "secret", "secret apple")

	other := w.restarted()
	must(t, other.sessions.Remove(t.Context(), "s", session.Removal{}))
	other.turn("alice", "s", "secret banana", "ok", "more")
	w.want("alice", "secret", "secret banana")
	w.want("alice", "apple hello")
}

func TestRedactedAndDamagedMessagesAndToolResultsAreNotFound(t *testing.T) {
	w := emptyWorld(t)
	w.strands("s", 0, "secret apple", "")
	w.strands("s", 1, "secret banana", "")
	w.strands("s", 2, "secret cherry", "[blocked]")
	const messages = "session_s/agents/agent_default/messages/"
	w.put(messages+"message_3.json", `{"message": "secret`)
	w.put(messages+"message_4.json", `{"message": {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "secret"}]}}]}}`)
	w.want("default", "secret", "secret banana", "secret apple")
	w.strands("s", 1, "secret banana", "[blocked]")
	w.want("default", "secret", "secret apple")
}

func TestNewsIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := emptyWorld(t)
		w.strands("old", 0, "hello", "")
		w.turn("default", "first", "hello")
		time.Sleep(time.Minute)
		w.fill("default", recent)
		w.want("default", "apple")

		time.Sleep(time.Minute)
		w.turn("default", "first", "apple")
		w.want("default", "apple", "apple")
		w.write(session.Options{ID: "first"}, "banana, unmarked")
		w.want("default", "banana", "banana, unmarked")
		w.strands("copied", 0, "cherry", "")
		w.want("default", "cherry", "cherry")
		w.strands("old", 1, "date", "")
		time.Sleep(checkEvery + time.Second)
		w.want("default", "date", "date")
		if marked, err := w.marks(t.Context(), "default"); len(marked) > 0 || err != nil {
			t.Errorf("marks stay: %q, %v", marked, err)
		}
	})
}

func TestARemovedSessionLeavesNothing(t *testing.T) {
	for name, remove := range map[string]func(w world){
		"by us": func(w world) { w.remove("alice", "gone") },
		"by hand": func(w world) {
			must(t, stores.DeleteAll(t.Context(), w.store, w.store, "session_gone/"))
			w.want("alice", "anything")
		},
		"while it is indexed": func(w world) {
			must(t, w.store.Delete(t.Context(), indexOf("alice")))
			w.store.once("put "+indexOf("alice"), func() { w.restarted().remove("alice", "gone") })
			w.want("alice", "apple")
		},
	} {
		w := emptyWorld(t)
		w.turn("alice", "gone", "apple")
		w.fill("alice", recent+1)
		w.want("alice", "apple", "apple")
		w.turn("alice", "gone")
		remove(w)
		for entry, err := range stores.Walk(t.Context(), w.store, store.Query{}) {
			must(t, err)
			object, err := w.store.Get(t.Context(), entry.Key)
			must(t, err)
			if strings.Contains(entry.Key, "gone") || bytes.Contains(object.Data, []byte("gone")) {
				t.Errorf("removed %s, it stays in %s", name, entry.Key)
			}
		}
		if hits := rank(w.stored("alice"), Query{App: "default"}, queryTerms("apple"), 1); len(hits) > 0 {
			t.Errorf("removed %s, its words stay", name)
		}
		w.want("alice", "apple")
		w.want("alice", "3", "filler 3")
	}
}

func TestATurnThatEndsDuringARefreshIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := emptyWorld(t)
		w.want("alice", "apple")
		w.turn("alice", "s", "apple")
		time.Sleep(time.Minute)
		w.fill("alice", recent)
		w.store.once("put "+indexOf("alice"), func() { w.restarted().turn("alice", "s", "banana") })
		w.want("alice", "apple", "apple")
		w.want("alice", "banana", "banana")
	})
}

func TestTheIndexIsRebuiltUnlessItIsNewer(t *testing.T) {
	w := emptyWorld(t)
	w.turn("alice", "s", "apple")
	w.want("alice", "apple", "apple")
	object, err := w.store.Get(t.Context(), indexOf("alice"))
	must(t, err)
	good := string(object.Data)
	if strings.Contains(good, "appl") {
		t.Error("the index holds text")
	}
	for _, bad := range []string{"", "{", good[:len(good)-5], good[:len(good)-6] + "xx" + good[len(good)-4:], strings.Replace(good, `"version":1`, `"version":0`, 1)} {
		w.put(indexOf("alice"), bad)
		w.want("alice", "apple", "apple")
		if w.stored("alice").sessions["s"] == nil {
			t.Errorf("%q was not replaced", bad)
		}
	}
	w.put(indexOf("alice"), `{"version":2,"sessions":0}`)
	if _, err := w.Search(t.Context(), Query{User: "alice", Text: "apple"}); !errors.Is(err, errNewer) || !strings.Contains(err.Error(), indexOf("alice")) {
		t.Errorf("a newer index gives %v", err)
	}
	w.remove("alice", "s")
	w.want("alice", "apple")
}

func TestASearchAnswersThoughItCannotWrite(t *testing.T) {
	w := emptyWorld(t)
	w.turn("alice", "s", "apple")
	w.store.before = func(request string) error {
		if strings.HasPrefix(request, "put ") {
			return errors.New("disk full")
		}
		return nil
	}
	var warning string
	found, err := w.Search(t.Context(), Query{App: "default", User: "alice", Text: "apple", Warn: func(text string) { warning = text }})
	if err != nil || len(found) != 1 || !strings.Contains(warning, "disk full") {
		t.Errorf("got %v, %v, and the warning %q", found, err, warning)
	}
}

func TestAFailedReadIsAnErrorAndCostsNoHit(t *testing.T) {
	down := errors.New("down")
	for failing, done := 0, false; !done; failing++ {
		w := emptyWorld(t)
		w.turn("alice", "s", "apple")
		var mu sync.Mutex
		left := failing
		w.store.before = func(string) error {
			mu.Lock()
			defer mu.Unlock()
			if left--; left == -1 {
				return down
			}
			return nil
		}
		found, err := w.Search(t.Context(), Query{App: "default", User: "alice", Text: "apple"})
		if !errors.Is(err, down) && len(found) != 1 {
			t.Errorf("request %d fails: %v, %v", failing, found, err)
		}
		done = left >= 0
		w.restarted().want("alice", "apple", "apple")
	}
}

func TestTheCostOfASearchDoesNotGrowWithTheSessions(t *testing.T) {
	cost := func(sessions int) int {
		w := emptyWorld(t)
		w.fill("alice", sessions)
		w.want("alice", "3", "filler 3")
		w = w.restarted()
		w.want("alice", "3", "filler 3")
		if writes := w.store.count("put "); writes > 0 {
			t.Errorf("%d writes, with nothing new", writes)
		}
		return len(w.store.requests)
	}
	if few, many := cost(recent), cost(10*recent); few != many {
		t.Errorf("%d requests, and %d with ten times the sessions", few, many)
	}
}

func TestACrowdedStoreIsNotListedAtEachSearch(t *testing.T) {
	w := emptyWorld(t)
	for i := range crowd + 1 {
		w.put(fmt.Sprintf("session_%d/agenthost.json", i), `{"version": 1, "user": "others", "app": "default"}`)
	}
	w.want("alice", "apple")
	w.store.requests = nil
	w.want("bob", "apple")
	if reads := w.store.count("agenthost.json"); reads > 0 {
		t.Errorf("a second user has %d owners read again", reads)
	}
	w = w.restarted()
	w.turn("alice", "s", "apple")
	w.want("alice", "apple", "apple")
	if slices.Contains(w.store.requests, "list /") {
		t.Error("the store was listed")
	}
}

func TestAFewNewMessagesDoNotRewriteALargeIndex(t *testing.T) {
	w := emptyWorld(t)
	w.turn("alice", "large", slices.Repeat([]string{"filler"}, 3*newShare)...)
	w.want("alice", "apple")
	for _, step := range []struct {
		text   string
		writes int
	}{{"apple", 0}, {"banana", 0}, {"cherry", 0}, {"date", 1}} {
		w.store.requests = nil
		w.turn("alice", "large", step.text)
		w.want("alice", step.text, step.text)
		if writes := w.store.count("put " + indexOf("alice")); writes != step.writes {
			t.Errorf("%s: %d writes", step.text, writes)
		}
	}
}

func TestAUserWhoNeverSearchesPaysOneRead(t *testing.T) {
	w := emptyWorld(t)
	must(t, w.Touch(t.Context(), "alice", "s"))
	if len(w.store.requests) != 1 || w.store.count("list ") != 1 {
		t.Errorf("requests: %q", w.store.requests)
	}
}

func TestSearchesAtOnceEachSeeTheirOwnLastTurn(t *testing.T) {
	w := emptyWorld(t)
	processes := []world{w, w.restarted()}
	var group sync.WaitGroup
	for i := range 2 * recent {
		group.Go(func() {
			for turn := range 3 {
				p, text := processes[(i+turn)%2], fmt.Sprintf("word%dx%d", i, turn)
				p.turn("alice", fmt.Sprint(i), text)
				p.want("alice", text, text)
			}
		})
	}
	group.Wait()
}

func TestATurnThatEndsDuringTheFirstSearchIsFoundByTheNext(t *testing.T) {
	w := emptyWorld(t)
	for i := range 2 * recent {
		w.turn("alice", fmt.Sprint(i), "apple")
	}
	w.store.once("put "+indexOf("alice"), func() { w.turn("alice", "0", "pear") })
	w.want("alice", "pear")
	w.want("alice", "pear", "pear")
}

func TestACancelledSearchDoesNotFailThoseThatShareIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := emptyWorld(t)
		w.turn("alice", "s", "apple")
		ctx, cancel := context.WithCancel(t.Context())
		var second sync.WaitGroup
		w.store.once("get "+indexOf("alice"), func() {
			second.Go(func() { w.want("alice", "apple", "apple") })
			synctest.Wait()
			cancel()
		})
		if _, err := w.Search(ctx, Query{User: "alice", Text: "apple"}); !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled search gives %v", err)
		}
		second.Wait()
	})
}
