package stores

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// suite holds a back end to the contract of store.Store. Each test gets two
// handles on one empty store, as two processes would have.
var suite = map[string]func(t *testing.T, a, b store.Store){
	"RoundTrip": testRoundTrip, "Conditions": testConditions, "OneWinner": testOneWinner,
	"Listing": testListing, "BadKeys": testBadKeys, "Locks": testLocks, "Exclusion": testExclusion,
	"Update": testUpdate, "WholeValues": testWholeValues, "DeleteAll": testDeleteAll, "Cancelled": testCancelled,
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func errOf[T any](_ T, err error) error { return err }

var always = store.PutOptions{}

func put(t testing.TB, w store.Writer, key, text string) string {
	t.Helper()
	version, err := w.Put(t.Context(), key, []byte(text), always)
	must(t, err)
	return version
}

func wantValue(t *testing.T, s store.Store, key, want string) {
	t.Helper()
	if object, err := s.Get(t.Context(), key); err != nil || string(object.Data) != want {
		t.Errorf("%s is %.40q, %v; want %.40q", key, object.Data, err, want)
	}
}

func wantKeys(t *testing.T, s store.Store, query store.Query, want ...string) {
	t.Helper()
	var got []string
	for entry, err := range Walk(t.Context(), s, query) {
		must(t, err)
		got = append(got, entry.Key)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%+v lists\n%q, want\n%q", query, got, want)
	}
}

func mustLock(t testing.TB, s store.Store, name string) store.Lock {
	t.Helper()
	held, err := s.Lock(t.Context(), name)
	must(t, err)
	t.Cleanup(func() { _ = held.Unlock(context.Background()) })
	return held
}

// awaitLock waits for the lock "lock", which its holder is about to lose.
func awaitLock(t *testing.T, s store.Store) (store.Lock, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	backoff := keys.Backoff{Step: time.Millisecond, Max: 200 * time.Millisecond}
	for {
		held, err := s.Lock(ctx, "lock")
		// SeaweedFS can stall the request of a race's loser until it times out.
		if lost := errors.Is(err, store.ErrLocked) || errors.Is(err, context.DeadlineExceeded); !lost || backoff.Wait(ctx) != nil {
			return held, err
		}
	}
}

func wantLost(t *testing.T, stale store.Lock, key string) {
	t.Helper()
	for _, options := range []store.PutOptions{always, {IfAbsent: true}, {IfVersion: "0"}} {
		wantErr(t, errOf(stale.Put(t.Context(), key, []byte("stale"), options)), store.ErrLockLost)
	}
	wantErr(t, stale.Delete(t.Context(), key), store.ErrLockLost)
}

// together runs n tasks at once, spread over the handles.
func together(t *testing.T, n int, a, b store.Store, task func(i int, s store.Store) error) {
	t.Helper()
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			if err := task(i, []store.Store{a, b}[i%2]); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func increment(old []byte) ([]byte, error) {
	count, _ := strconv.Atoi(string(old))
	return []byte(strconv.Itoa(count + 1)), nil
}

func testRoundTrip(t *testing.T, a, b store.Store) {
	ctx := t.Context()
	wantErr(t, errOf(b.Get(ctx, "missing")), store.ErrNotFound)
	must(t, b.Delete(ctx, "missing/too"))
	for key, data := range map[string][]byte{
		"empty": nil, "deep/er/binary": {0, 0xff, '\r', '\n'}, ".hidden": []byte("x"),
		"犬 & 猫/a+b%2F=#;'.json": []byte("odd"), "large": bytes.Repeat([]byte("0123456789"), 1<<20),
	} {
		version, err := a.Put(ctx, key, data, store.PutOptions{ContentType: "application/x-test"})
		must(t, err)
		object, err := b.Get(ctx, key)
		must(t, err)
		if !bytes.Equal(object.Data, data) || version == "" || object.Version != version {
			t.Errorf("%s: %d bytes at version %q, want %d at %q", key, len(object.Data), object.Version, len(data), version)
		}
		if object.ContentType != "" && object.ContentType != "application/x-test" {
			t.Errorf("%s has type %q", key, object.ContentType)
		}
		page, err := b.List(ctx, store.Query{})
		must(t, err)
		if e := page.Entries; len(e) != 1 || e[0].Key != key || e[0].Size != int64(len(data)) || time.Since(e[0].Modified).Abs() > time.Hour {
			t.Errorf("%s is listed as %+v", key, page)
		}
		must(t, a.Delete(ctx, key))
		wantErr(t, errOf(b.Get(ctx, key)), store.ErrNotFound)
	}
	put(t, a, "folder/file", "x")
	for _, key := range []string{"folder", "folder/file/below"} {
		wantErr(t, errOf(b.Get(ctx, key)), store.ErrNotFound)
		must(t, b.Delete(ctx, key))
	}
	wantValue(t, b, "folder/file", "x")
}

func testConditions(t *testing.T, a, b store.Store) {
	for key, w := range map[string]store.Writer{"free": a, "locked": mustLock(t, a, "lock")} {
		write := func(text string, options store.PutOptions) (string, error) {
			return w.Put(t.Context(), key, []byte(text), options)
		}
		first, err := write("1", store.PutOptions{IfAbsent: true})
		must(t, err)
		wantErr(t, errOf(write("no", store.PutOptions{IfAbsent: true})), store.ErrConflict)
		second, err := write("2", store.PutOptions{IfVersion: first})
		must(t, err)
		wantErr(t, errOf(write("no", store.PutOptions{IfVersion: first})), store.ErrConflict)
		wantText(t, errOf(write("no", store.PutOptions{IfAbsent: true, IfVersion: second})), "not both")
		wantValue(t, b, key, "2")
		must(t, w.Delete(t.Context(), key))
		wantErr(t, errOf(write("no", store.PutOptions{IfVersion: second})), store.ErrConflict)
		wantKeys(t, b, store.Query{})
	}
}

func testOneWinner(t *testing.T, a, b store.Store) {
	for key, options := range map[string]store.PutOptions{"new": {IfAbsent: true}, "old": {IfVersion: put(t, a, "old", "")}} {
		winners := make(chan string, 8)
		together(t, cap(winners), a, b, func(i int, s store.Store) error {
			_, err := s.Put(t.Context(), key, []byte(strconv.Itoa(i)), options)
			if err == nil {
				winners <- strconv.Itoa(i)
			} else if !errors.Is(err, store.ErrConflict) {
				return err
			}
			return nil
		})
		if len(winners) != 1 {
			t.Fatalf("%s: %d winners", key, len(winners))
		}
		wantValue(t, a, key, <-winners)
	}
}

func testListing(t *testing.T, a, b store.Store) {
	wantKeys(t, b, store.Query{})
	all := []string{"B", "a-b/x", "a.txt", "a/10", "a/2", "a/b/c/d", "a/b/e", "a0", "a_%/x", "ab/x", "z", "犬/x"}
	for _, key := range all {
		put(t, a, key, key)
	}
	mustLock(t, a, "a/lock")
	for _, limit := range []int{0, 1, 2, 3, len(all)} {
		wantKeys(t, b, store.Query{Limit: limit}, all...)
		wantKeys(t, b, store.Query{Limit: limit, Prefix: "a/"}, all[3:7]...)
		wantKeys(t, b, store.Query{Limit: limit, Shallow: true}, "B", "a-b/", "a.txt", "a/", "a0", "a_%/", "ab/", "z", "犬/")
		wantKeys(t, b, store.Query{Limit: limit, Shallow: true, Prefix: "a/"}, "a/10", "a/2", "a/b/")
	}
	wantKeys(t, b, store.Query{Shallow: true, Prefix: "犬/"}, "犬/x")
	wantKeys(t, b, store.Query{Prefix: "missing/"})
	wantKeys(t, b, store.Query{Prefix: "z/"})
	if page, err := b.List(t.Context(), store.Query{Prefix: "a/", Limit: 2}); err != nil || len(page.Entries) != 2 || page.Next == "" {
		t.Errorf("a page of 2 is %+v, %v", page, err)
	}
	page, err := b.List(t.Context(), store.Query{Prefix: "a/", Shallow: true})
	slices.SortFunc(page.Entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	if err != nil || len(page.Entries) != 3 || page.Entries[0].Size != 4 || page.Entries[2] != (store.Entry{Key: "a/b/"}) || page.Next != "" {
		t.Errorf("a shallow page is %+v, %v", page, err)
	}
	wantErr(t, errOf(b.List(t.Context(), store.Query{Prefix: "a"})), keys.ErrInvalid)
	wantText(t, errOf(b.List(t.Context(), store.Query{Limit: -1})), "negative")
}

func testBadKeys(t *testing.T, a, _ store.Store) {
	ctx, held := t.Context(), mustLock(t, a, "lock")
	for _, key := range []string{
		"", ".", "..", "../x", "a/../../x", "a/./b", "a//b", "a/", "/x", "C:/x", `a\b`, `..\x`, "a\x00b", "a\nb", "\xff",
		"a/.. /x", "NUL", "a/con.txt", "a/COM1/b", "lpt² .x", keys.Private + "/x", strings.Repeat("x", 256), strings.Repeat("x/", 512) + "x",
	} {
		for _, err := range []error{
			errOf(a.Get(ctx, key)), errOf(a.Put(ctx, key, nil, always)), a.Delete(ctx, key), errOf(a.Lock(ctx, key)),
			errOf(held.Put(ctx, key, nil, always)), held.Delete(ctx, key), errOf(a.List(ctx, store.Query{Prefix: key + "/"})),
		} {
			wantErr(t, err, keys.ErrInvalid)
		}
	}
	wantKeys(t, a, store.Query{})
}

func testLocks(t *testing.T, a, b store.Store) {
	ctx := t.Context()
	first := mustLock(t, a, "s")
	wantErr(t, errOf(a.Lock(ctx, "s")), store.ErrLocked)
	wantErr(t, errOf(b.Lock(ctx, "s")), store.ErrLocked)
	mustLock(t, b, "s/other")
	put(t, first, "s", "first")
	ended, cancel := context.WithCancel(ctx)
	cancel()
	must(t, first.Unlock(ended))

	put(t, mustLock(t, b, "s"), "s", "second")
	wantLost(t, first, "s")
	must(t, first.Unlock(ctx))
	wantErr(t, errOf(a.Lock(ctx, "s")), store.ErrLocked)
	wantValue(t, a, "s", "second")
}

func testExclusion(t *testing.T, a, b store.Store) {
	put(t, a, "count", "0")
	together(t, 8, a, b, func(_ int, s store.Store) error {
		held, err := awaitLock(t, s)
		if err != nil {
			return err
		}
		old, err := s.Get(t.Context(), "count")
		data, _ := increment(old.Data)
		return errors.Join(err, errOf(held.Put(t.Context(), "count", data, always)), held.Unlock(t.Context()))
	})
	wantValue(t, a, "count", "8")
}

func testUpdate(t *testing.T, a, b store.Store) {
	together(t, 64, a, b, func(_ int, s store.Store) error { return Update(t.Context(), s, "count", increment) })
	wantValue(t, a, "count", "64")

	put(t, a, "empty", "")
	refused := errors.New("refused")
	for key, wantNil := range map[string]bool{"empty": false, "missing": true} {
		wantErr(t, Update(t.Context(), a, key, func(old []byte) ([]byte, error) {
			if (old == nil) != wantNil {
				t.Errorf("%s: change got %#v", key, old)
			}
			return []byte("no"), refused
		}), refused)
	}
	wantKeys(t, a, store.Query{}, "count", "empty")
}

func testWholeValues(t *testing.T, a, b store.Store) {
	const size = 200_000
	put(t, a, "key", strings.Repeat("-", size))
	var writes atomic.Int32
	together(t, 4, a, b, func(i int, s store.Store) error {
		for writes.Load() < 20 {
			if i < 2 {
				if _, err := s.Put(t.Context(), "key", bytes.Repeat([]byte{byte(writes.Add(1))}, size), always); err != nil {
					return err
				}
			} else if object, err := s.Get(t.Context(), "key"); err != nil || len(object.Data) != size || bytes.Count(object.Data, object.Data[:1]) != size {
				return errors.Join(fmt.Errorf("read a torn value of %d bytes", len(object.Data)), err)
			}
		}
		return nil
	})
}

func testDeleteAll(t *testing.T, a, b store.Store) {
	for _, key := range []string{"s/1", "s/a/1", "s/a/2", "s/b/c/1", "s2/1"} {
		put(t, a, key, "x")
	}
	wantText(t, DeleteAll(t.Context(), a, a, ""), "whole store")
	must(t, DeleteAll(t.Context(), smallPages{a}, mustLock(t, a, "s"), "s/"))
	wantKeys(t, b, store.Query{}, "s2/1")
}

type smallPages struct{ store.Store }

func (s smallPages) List(ctx context.Context, query store.Query) (store.Page, error) {
	query.Limit = 1
	return s.Store.List(ctx, query)
}

func testCancelled(t *testing.T, a, _ store.Store) {
	put(t, a, "key", "old")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, err := range []error{
		errOf(a.Get(ctx, "key")), errOf(a.Put(ctx, "key", nil, always)), a.Delete(ctx, "key"),
		errOf(a.List(ctx, store.Query{})), errOf(a.Lock(ctx, "lock")), Update(ctx, a, "key", increment),
	} {
		wantErr(t, err, context.Canceled)
	}
	wantValue(t, a, "key", "old")
	mustLock(t, a, "lock")
}

func benchmarkStore(b *testing.B, s store.Store) {
	text, held := strings.Repeat("x", 1000), mustLock(b, s, "session")
	b.Run("Put", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			put(b, held, fmt.Sprintf("session_s/agents/agent_a/messages/message_%d.json", i), text)
		}
	})
	b.Run("Get", func(b *testing.B) {
		put(b, held, "session_s/agents/agent_a/agent.json", text)
		for b.Loop() {
			must(b, errOf(s.Get(b.Context(), "session_s/agents/agent_a/agent.json")))
		}
	})
	b.Run("LockAndUnlock", func(b *testing.B) {
		for b.Loop() {
			other, err := s.Lock(b.Context(), "other")
			must(b, err)
			must(b, other.Unlock(b.Context()))
		}
	})
	b.Run("1000UpdatesAtOnce", func(b *testing.B) {
		for b.Loop() {
			var group sync.WaitGroup
			for range 1000 {
				group.Go(func() {
					if err := Update(b.Context(), s, "count", increment); err != nil {
						b.Error(err)
					}
				})
			}
			group.Wait()
		}
	})
}
