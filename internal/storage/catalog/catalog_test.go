package catalog

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// counted counts the objects and keys that are read.
type counted struct {
	store.Store
	cost atomic.Int64
}

func (c *counted) Get(ctx context.Context, key string) (store.Object, error) {
	c.cost.Add(1)
	return c.Store.Get(ctx, key)
}

func (c *counted) List(ctx context.Context, query store.Query) (store.Page, error) {
	page, err := c.Store.List(ctx, query)
	c.cost.Add(int64(1 + len(page.Entries)))
	return page, err
}

type process struct {
	*Catalog
	t testing.TB
}

func start(t testing.TB, on store.Store) process {
	c := New(session.NewManager(on))
	t.Cleanup(c.Close)
	return process{c, t}
}

// unnoted runs a turn as a release with no catalog does.
func (p process) unnoted(id, user, prompt string) *session.Session {
	time.Sleep(time.Millisecond)
	s := must(p.sessions.Begin(p.t.Context(), session.Options{ID: id, User: user}))
	must(s.Append(p.t.Context(), pluginapi.User, []pluginapi.Block{pluginapi.Text(prompt)}, nil))
	check(s.End(p.t.Context(), session.TurnRecord{StopReason: pluginapi.StopEndTurn}))
	return s
}

func (p process) turn(id, user, prompt string) {
	title, updated := p.unnoted(id, user, prompt).Heading()
	p.Note(id, user, title, updated)
}

func (p process) find(query Query) string {
	page, total, err := p.Find(p.t.Context(), query)
	check(err)
	var ids []string
	for _, info := range page {
		ids = append(ids, info.ID)
	}
	return fmt.Sprintf("%s of %d", strings.Join(ids, " "), total)
}

func (p process) expect(query Query, want string) {
	p.t.Helper()
	if got := p.find(query); got != want {
		p.t.Errorf("%+v: got %s, want %s", query, got, want)
	}
}

func stored(t testing.TB, on store.Store) (segments int, text string) {
	for _, segment := range must(listSegments(t.Context(), on)) {
		segments, text = segments+1, text+string(must(on.Get(t.Context(), segment.Key)).Data)
	}
	return segments, text
}

func settle() {
	time.Sleep(2 * saveAfter)
	synctest.Wait()
}

func TestALargeStoreCostsOnlyItsPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := &counted{Store: stores.NewMemory()}
		old := start(t, on)
		for i := range few + 10 {
			old.unnoted(fmt.Sprint("s", i), "ada", fmt.Sprint("Prompt ", i))
		}
		old.expect(Query{Limit: 2}, "s209 s208 of 210")
		old.Close()

		const perSession = 12
		p := start(t, on)
		on.cost.Store(0)
		if p.expect(Query{Limit: 2, Offset: 1}, "s208 s207 of 210"); on.cost.Swap(0) > 220+perSession*(2+spotChecks) {
			t.Error("a new process read the sessions again")
		}
		for query, want := range map[Query]string{{Limit: 2}: "s209 s208 of 210", {User: "bob"}: " of 0", {Search: "177 PROMPT"}: "s177 of 1"} {
			if p.expect(query, want); on.cost.Swap(0) > perSession*(2+spotChecks) {
				t.Errorf("%+v read more than its page", query)
			}
		}

		other := start(t, on)
		other.turn("s0", "ada", "again")
		other.turn("new", "bob", "hello")
		settle()
		p.expect(Query{Limit: 2}, "new s0 of 211")

		other.unnoted("foreign", "bob", "hello")
		time.Sleep(scanEvery + time.Second)
		p.expect(Query{User: "bob"}, "foreign new of 2")

		other.unnoted("s1", "ada", "again")
		for range 212 / spotChecks {
			p.find(Query{Limit: 1})
		}
		p.expect(Query{Limit: 1}, "s1 of 212")
	})
}

func TestNothingIsWrittenUntilACatalogIsWanted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := stores.NewMemory()
		p := start(t, on)
		for i := range worthSaving {
			if segments, _ := stored(t, on); segments > 0 {
				t.Fatalf("there is a catalog of %d sessions", i)
			}
			p.Note(fmt.Sprint(i), "ada", "", time.Now())
			settle()
		}
		for i := range 3 * maxSegments {
			p.Note(fmt.Sprint("more", i), "ada", "", time.Now())
			settle()
		}
		if segments, text := stored(t, on); segments > maxSegments || strings.Count(text, `"id"`) != worthSaving+3*maxSegments {
			t.Errorf("%d segments have %d entries", segments, strings.Count(text, `"id"`))
		}
	})
}

func TestANameOutlastsTurnsAndGoesWithItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := stores.NewMemory()
		p, other := start(t, on), start(t, on)
		p.turn("a", "ada", "A private matter")
		p.turn("b", "ada", "Another")
		p.expect(Query{}, "b a of 2")
		check(p.sessions.Rename(t.Context(), "a", "東京 plans"))
		check(p.Reread(t.Context(), "a"))
		settle()
		other.turn("a", "ada", "more")
		settle()
		check(other.load(t.Context()))
		if title := other.index.entries["a"].Title; title != "東京 plans" {
			t.Errorf("the catalog has the title %q", title)
		}
		other.expect(Query{Search: "東京"}, "a of 1")

		check(p.sessions.Remove(t.Context(), "a", session.Removal{}))
		p.Forget("a")
		settle()
		if _, text := stored(t, on); strings.Contains(text, "private") || strings.Contains(text, "plans") || !strings.Contains(text, "Another") {
			t.Errorf("the catalog has %s", text)
		}
		other.expect(Query{}, "b of 1")
	})
}

func TestAWrongCatalogShowsNobodyAnothersSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := stores.NewMemory()
		p := start(t, on)
		p.unnoted("a", "ada", "hello")
		future := time.Now().Add(time.Hour).UnixMicro()
		must(on.Put(t.Context(), folder+"wrong.json", fmt.Appendf(nil, `[{"id":"a","user":"bob","seen":%d},{"id":"../gone","user":"bob","seen":1}]`, future), store.PutOptions{}))
		must(on.Put(t.Context(), folder+"damaged.json", []byte(`[{"id":`), store.PutOptions{}))
		p.expect(Query{User: "bob"}, " of 0")
		p.expect(Query{User: "ada"}, "a of 1")
	})
}
