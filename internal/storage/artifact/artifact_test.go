package artifact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/folder"
)

var alice, bob = Owner{Session: "alice"}, Owner{Session: "bob"}

const strandsName = "1778588187704_1_tooluse_abc_0.txt"

func inFolder(dir string) *Store { return New(folder.New(dir), dir) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, s *Store, owner Owner, key, text string) string {
	t.Helper()
	reference, err := s.Put(t.Context(), owner, Label{Key: key}, "text/plain", []byte(text))
	must(t, err)
	return reference
}

func wantContent(t *testing.T, s *Store, owner Owner, reference, text, contentType string) {
	t.Helper()
	data, gotType, err := s.Get(t.Context(), owner, reference)
	if err != nil || string(data) != text || gotType != contentType {
		t.Errorf("Get(%q) = %q, %q, %v; want %q, %q", reference, data, gotType, err, text, contentType)
	}
}

func wantMiss(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
}

func listedTypes(t *testing.T, dir string) map[string]string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, metadataKey))
	must(t, err)
	var types map[string]string
	must(t, json.Unmarshal(data, &types))
	return types
}

func keysOf(t *testing.T, s *Store) (keys []string) {
	t.Helper()
	for entry, err := range stores.Walk(t.Context(), s.objects, store.Query{}) {
		must(t, err)
		if entry.Key != metadataKey {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

// strandsFolder holds one artifact as Strands would have left it.
func strandsFolder(t *testing.T, metadata string) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, strandsName), []byte("theirs"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, metadataKey), []byte(metadata), 0o600))
	return dir
}

// spy calls before ahead of each read, write and listing, which fails if it does.
type spy struct {
	store.Store
	before func(operation, key string) error
}

func (s spy) Get(ctx context.Context, key string) (store.Object, error) {
	if err := s.before("get", key); err != nil {
		return store.Object{}, err
	}
	return s.Store.Get(ctx, key)
}

func (s spy) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	if err := s.before("put", key); err != nil {
		return "", err
	}
	return s.Store.Put(ctx, key, data, options)
}

func (s spy) Delete(ctx context.Context, key string) error {
	if err := s.before("delete", key); err != nil {
		return err
	}
	return s.Store.Delete(ctx, key)
}

func (s spy) List(ctx context.Context, query store.Query) (store.Page, error) {
	if err := s.before("list", query.Prefix); err != nil {
		return store.Page{}, err
	}
	return s.Store.List(ctx, query)
}

// failNth fails the nth operation of a kind, counting from 1.
func failNth(s store.Store, kind string, n int) store.Store {
	return spy{s, func(operation, _ string) error {
		if operation == kind {
			if n--; n == 0 {
				return errors.New("injected")
			}
		}
		return nil
	}}
}

func TestNamesFollowStrands(t *testing.T) {
	dir := t.TempDir()
	s := inFolder(dir)
	for _, c := range []struct{ key, contentType, stem string }{
		{"tooluse_abc_0", "text/plain", "tooluse_abc_0.txt"},
		{"a", "text/plain; charset=utf-8", "a.txt"},
		{"a", "application/json", "a.json"},
		{"../../etc/pass wd\x00", "image/png", "____etc_pass_wd_.png"},
		{"犬", "x/../..", "犬._"},
		{strings.Repeat("犬", 200), "text/csv", strings.Repeat("犬", 42) + ".csv"},
	} {
		name, err := s.Put(t.Context(), alice, Label{Key: c.key}, c.contentType, []byte("data"))
		must(t, err)
		if !regexp.MustCompile(`^\d{13}_\d+_` + regexp.QuoteMeta(c.stem) + `$`).MatchString(name) {
			t.Errorf("key %q is named %q, want the stem %q", c.key, name, c.stem)
		}
		if data, _ := os.ReadFile(filepath.Join(dir, name)); string(data) != "data" || listedTypes(t, dir)[name] != c.contentType {
			t.Errorf("%s holds %q and is listed as %q", name, data, listedTypes(t, dir)[name])
		}
		wantContent(t, s, alice, name, "data", c.contentType)
	}
}

func TestOnS3TheTypeIsOnTheObject(t *testing.T) {
	objects := stores.NewMemory()
	s := New(objects, "s3://bucket/some/prefix/")
	reference := put(t, s, alice, "key", "data")
	wantContent(t, s, alice, reference, "data", "text/plain")
	name, whole := strings.CutPrefix(reference, "some/prefix/")
	if object, err := objects.Get(t.Context(), name); err != nil || !whole || object.ContentType != "text/plain" || !strings.HasSuffix(name, "_key") {
		t.Errorf("%s: %+v, %v", name, object, err)
	}
	_, err := objects.Get(t.Context(), metadataKey)
	wantMiss(t, err)
}

func TestOnlyTheOwnerReachesAnArtifact(t *testing.T) {
	s := inFolder(t.TempDir())
	name := put(t, s, alice, "key", "secret")
	for _, folder := range []string{"", "artifacts/", "/srv/artifacts/", `C:\artifacts\`, "s3://bucket/prefix/"} {
		wantContent(t, s, alice, folder+name, "secret", "text/plain")
	}
	for _, other := range []Owner{bob, {Session: "Alice"}, {Run: "alice"}, {Session: "../sessions/alice"}} {
		_, _, err := s.Get(t.Context(), other, name)
		wantMiss(t, err)
		_, _, err = s.Named(t.Context(), other, "key")
		wantMiss(t, err)
		wantMiss(t, s.Adopt(t.Context(), other, name))
		wantMiss(t, s.Delete(t.Context(), other, name))
	}
	for _, reference := range []string{"", "..", metadataKey, "../../etc/passwd", "1_1_\x00", name + "/", strings.Repeat("1_", 400)} {
		_, _, err := s.Get(t.Context(), alice, reference)
		wantMiss(t, err)
		wantMiss(t, s.Adopt(t.Context(), alice, reference))
	}
	if _, err := s.Put(t.Context(), Owner{}, Label{Key: "key"}, "", nil); err == nil {
		t.Error("stored an artifact with no owner")
	}

	_, _, foreign := s.Get(t.Context(), bob, name)
	must(t, s.Delete(t.Context(), alice, name))
	if _, _, gone := s.Get(t.Context(), bob, name); gone.Error() != foreign.Error() {
		t.Errorf("%q and %q tell a missing artifact from another's", gone, foreign)
	}
}

func TestNamedFindsTheNewest(t *testing.T) {
	s := New(stores.NewMemory(), "")
	first := put(t, s, alice, "my report", "0")
	for i := range 20 {
		put(t, s, alice, "my report", fmt.Sprint(i+1))
	}
	put(t, s, alice, "my_report", "same file stem")
	put(t, s, alice, "notes.md", "notes")
	put(t, s, bob, "my report", "bob's")
	for name, want := range map[string]string{"my report": "20", "my report.txt": "20", "notes.md": "notes", first: "0"} {
		if data, _, err := s.Named(t.Context(), alice, name); err != nil || string(data) != want {
			t.Errorf("Named(%q) = %q, %v; want %q", name, data, err, want)
		}
	}
	_, _, err := s.Named(t.Context(), alice, "my")
	wantMiss(t, err)
}

func TestAdoptHasOneWinner(t *testing.T) {
	dir := strandsFolder(t, `{"`+strandsName+`": "text/markdown"}`)
	_, _, err := inFolder(dir).Get(t.Context(), alice, strandsName)
	wantMiss(t, err)

	winners := make(chan Owner, 8)
	var group sync.WaitGroup
	for i := range cap(winners) {
		group.Go(func() {
			owner := Owner{Session: fmt.Sprint(i)}
			if err := inFolder(dir).Adopt(t.Context(), owner, "artifacts/"+strandsName); err == nil {
				winners <- owner
			} else {
				wantMiss(t, err)
			}
		})
	}
	group.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d owners", len(winners))
	}
	s, winner := inFolder(dir), <-winners
	must(t, s.Adopt(t.Context(), winner, strandsName))
	wantContent(t, s, winner, strandsName, "theirs", "text/markdown")
	if count, err := s.DeleteOwner(t.Context(), winner); err != nil || count != 1 || len(keysOf(t, s))+len(listedTypes(t, dir)) > 0 {
		t.Errorf("DeleteOwner = %d, %v, and left %v, %v", count, err, keysOf(t, s), listedTypes(t, dir))
	}
}

func TestAnInterruptedAdoptionCanBeFinished(t *testing.T) {
	dir := strandsFolder(t, "{}")
	if New(failNth(folder.New(dir), "put", 2), dir).Adopt(t.Context(), alice, strandsName) == nil {
		t.Fatal("the failure was not reported")
	}
	s := inFolder(dir)
	wantMiss(t, s.Adopt(t.Context(), bob, strandsName))
	must(t, s.Adopt(t.Context(), alice, strandsName))
	wantContent(t, s, alice, strandsName, "theirs", "text/plain")
}

func TestAHalfDonePutCannotBeAdopted(t *testing.T) {
	objects, tried := stores.NewMemory(), 0
	thief := New(objects, "/artifacts")
	put(t, New(spy{objects, func(string, string) error {
		for _, key := range keysOf(t, thief) {
			tried++
			wantMiss(t, thief.Adopt(t.Context(), bob, key))
		}
		return nil
	}}, "/artifacts"), alice, "key", "secret")
	if tried == 0 {
		t.Error("nothing was tried")
	}
}

func TestAFailedPutLeavesNothing(t *testing.T) {
	for write := 1; write <= 3; write++ {
		s := New(failNth(stores.NewMemory(), "put", write), "/artifacts")
		if _, err := s.Put(t.Context(), alice, Label{Key: "key"}, "", []byte("data")); err == nil || len(keysOf(t, s)) > 0 {
			t.Errorf("failing write %d: %v, left %v", write, err, keysOf(t, s))
		}
	}
}

func TestANameClashLeavesTheOtherArtifactAlone(t *testing.T) {
	objects, taken := stores.NewMemory(), ""
	s := New(spy{objects, func(operation, key string) (err error) {
		if _, isContent := parseName(key); isContent && operation == "put" && taken == "" {
			taken = key
			_, err = objects.Put(t.Context(), key, []byte("another's"), store.PutOptions{})
		}
		return err
	}}, "")
	wantContent(t, s, alice, put(t, s, alice, "key", "ours"), "ours", "text/plain")
	_, _, err := s.Get(t.Context(), alice, taken)
	wantMiss(t, err)
	if object, _ := objects.Get(t.Context(), taken); string(object.Data) != "another's" {
		t.Errorf("the other artifact is now %q", object.Data)
	}
}

func TestAFailedRemovalCanBeRepeated(t *testing.T) {
	for deletion := 1; deletion <= 4; deletion++ {
		s := New(failNth(stores.NewMemory(), "delete", deletion), "/artifacts")
		put(t, s, alice, "a", "1")
		put(t, s, alice, "b", "2")
		if _, err := s.DeleteOwner(t.Context(), alice); err == nil {
			t.Fatalf("deletion %d: the failure was not reported", deletion)
		}
		if _, err := s.DeleteOwner(t.Context(), alice); err != nil || len(keysOf(t, s)) > 0 {
			t.Errorf("deletion %d: %v, left %v", deletion, err, keysOf(t, s))
		}
	}
}

func TestWritersLoseNoMetadataEntry(t *testing.T) {
	dir := strandsFolder(t, `{"`+strandsName+`": "text/plain"}`)
	const writers, each = 4, 15
	var group sync.WaitGroup
	for range writers {
		s := inFolder(dir)
		for range each {
			group.Go(func() {
				if _, err := s.Put(t.Context(), alice, Label{Key: "same"}, "text/plain", nil); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	infos, err := inFolder(dir).List(t.Context(), alice)
	if types := listedTypes(t, dir); err != nil || len(infos) != writers*each || len(types) != writers*each+1 {
		t.Errorf("%d artifacts, %d entries, %v", len(infos), len(types), err)
	}
}

func TestMetadataThatDoesNotParse(t *testing.T) {
	for _, damaged := range []string{`{"cut`, "", "null", "[]"} {
		dir := strandsFolder(t, damaged)
		if name := put(t, inFolder(dir), alice, "key", ""); listedTypes(t, dir)[name] != "text/plain" {
			t.Errorf("after %q: %v", damaged, listedTypes(t, dir))
		}
	}

	dir, reads := strandsFolder(t, `{"half`), 0
	put(t, New(spy{folder.New(dir), func(operation, _ string) error {
		if operation == "get" {
			if reads++; reads == 2 { // Strands finishes its write
				return os.WriteFile(filepath.Join(dir, metadataKey), []byte(`{"half": "text/plain"}`), 0o600)
			}
		}
		return nil
	}}, dir), alice, "key", "")
	if types := listedTypes(t, dir); len(types) != 2 {
		t.Errorf("Strands' entry was lost: %v", types)
	}
}

func TestANewEntryIsAddedInPlaceAndATornOneLosesNoOther(t *testing.T) {
	dir := strandsFolder(t, `{"a": "image/png", "b": "text/csv","c": "te`)
	put(t, inFolder(dir), alice, "first", "")
	before, err := os.Stat(filepath.Join(dir, metadataKey))
	must(t, err)
	name := put(t, inFolder(dir), alice, "second", "")
	after, err := os.Stat(filepath.Join(dir, metadataKey))
	must(t, err)
	if types := listedTypes(t, dir); !os.SameFile(before, after) || len(types) != 4 || types["b"] != "text/csv" || types[name] != "text/plain" {
		t.Errorf("rewritten: %t, with %v", !os.SameFile(before, after), types)
	}
}

func TestNewerAndDamagedRecords(t *testing.T) {
	s := New(stores.NewMemory(), "")
	name := put(t, s, alice, "key", "data")
	rewrite := func(text string) {
		_, err := s.objects.Put(t.Context(), sessionsPrefix+"alice/"+name, []byte(text), store.PutOptions{})
		must(t, err)
	}
	rewrite(`{"version": 2, "size": "another type"}`)
	_, _, readErr := s.Get(t.Context(), alice, name)
	_, deleteErr := s.DeleteOwner(t.Context(), alice)
	for _, err := range []error{readErr, deleteErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade agenthost") {
			t.Errorf("a newer record gave %v", err)
		}
	}
	rewrite(`{`)
	if _, _, err := s.Get(t.Context(), alice, name); !errors.Is(err, errDamaged) {
		t.Errorf("a damaged record gave %v", err)
	}
	if err := s.Delete(t.Context(), alice, name); err != nil || len(keysOf(t, s)) > 0 {
		t.Errorf("Delete: %v, left %v", err, keysOf(t, s))
	}
}

func TestPruneTakesOnlyRunsThatAreOver(t *testing.T) {
	s := inFolder(t.TempDir())
	over, busy := Owner{Run: "Over"}, Owner{Run: "busy"}
	old := put(t, s, over, "a", "123")
	put(t, s, over, "b", "45")
	kept := map[Owner]string{busy: put(t, s, busy, "a", "kept"), alice: put(t, s, alice, "a", "kept")}
	cutoff := time.Now().Add(time.Hour)
	s.names.millis = cutoff.Add(time.Hour).UnixMilli()
	put(t, s, busy, "b", "recent")

	for _, dryRun := range []bool{true, false} {
		wantContent(t, s, over, old, "123", "text/plain")
		runs, err := s.Prune(t.Context(), cutoff, dryRun)
		if err != nil || len(runs) != 1 || runs[0].ID != "Over" || runs[0].Artifacts != 2 || runs[0].Size != 5 {
			t.Fatalf("Prune(dry run: %v) = %+v, %v", dryRun, runs, err)
		}
	}
	if left := keysOf(t, s); len(left) != 2*3 {
		t.Errorf("left %v, want three artifacts and their records", left)
	}
	for owner, name := range kept {
		wantContent(t, s, owner, name, "kept", "text/plain")
	}
}

func TestPutAndGetListNothing(t *testing.T) {
	var operations atomic.Int32
	s := New(spy{stores.NewMemory(), func(operation, _ string) error {
		if operations.Add(1); operation == "list" {
			return errors.New("a listing grows with the store")
		}
		return nil
	}}, "")
	for range 10 {
		wantContent(t, s, alice, put(t, s, alice, "key", "data"), "data", "text/plain")
	}
	if got := operations.Load(); got != 10*4 {
		t.Errorf("%d operations, want two for each Put and each Get", got)
	}
}

func BenchmarkFolder(b *testing.B) {
	for _, listed := range []int{0, 10_000} {
		s, text := inFolder(b.TempDir()), strings.Repeat("x", 85_000)
		types := map[string]string{}
		for i := range listed {
			types[fmt.Sprintf("1778588187704_%d_tooluse_abc_0.txt", i)] = "text/plain"
		}
		must(b, s.metadata.apply(b.Context(), types))
		name := put(b, s, alice, "key", text)
		b.Run(fmt.Sprint("Put/listed=", listed), func(b *testing.B) {
			for b.Loop() {
				put(b, s, alice, "key", text)
			}
		})
		b.Run(fmt.Sprint("Get/listed=", listed), func(b *testing.B) {
			for b.Loop() {
				_, _, err := s.Get(b.Context(), alice, name)
				must(b, err)
			}
		})
	}
}
