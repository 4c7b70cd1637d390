//go:build unix

package stores

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// A limit on file size fails a write halfway, as a full disk does.
func init() {
	roles["overflow"] = func(ctx context.Context, s store.Store) error {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}); err != nil {
			return err
		}
		for _, key := range []string{"key", "session_new/session.json"} {
			_, err := s.Put(ctx, key, make([]byte, 2<<20), always)
			fmt.Println(errors.Is(err, syscall.EFBIG))
		}
		return nil
	}
}

func wantTree(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if path != "." && path != keys.Private {
			got = append(got, path)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestAFailedWriteLeavesTheOldValueAndNothingElse(t *testing.T) {
	p := freshFolder(t)
	s := p.open(t)
	put(t, s, "key", "old")
	writer := p.start(t, "overflow")
	writer.expect(t, "true")
	writer.expect(t, "true")
	wantErr(t, errOf(s.Put(t.Context(), "a/b", nil, store.PutOptions{IfVersion: "0"})), store.ErrConflict)
	wantText(t, errOf(s.Put(t.Context(), "key/below", nil, always)), "both a file and a folder")
	wantValue(t, s, "key", "old")
	wantTree(t, p.location, "key")
}

func TestLinksDoNotLeadOutOfAFolder(t *testing.T) {
	ctx, dir, outside := t.Context(), t.TempDir(), t.TempDir()
	s := place{location: dir}.open(t)
	put(t, place{location: outside}.open(t), "secret", "secret")
	put(t, s, "real", "inside")
	must(t, os.Symlink(outside, filepath.Join(dir, "folder")))
	must(t, os.Symlink(filepath.Join("..", filepath.Base(outside), "secret"), filepath.Join(dir, "file")))
	must(t, os.Symlink("real", filepath.Join(dir, "alias")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))

	for _, err := range []error{
		errOf(s.Get(ctx, "file")), errOf(s.Get(ctx, "folder/secret")), s.Delete(ctx, "folder/secret"),
		errOf(s.Put(ctx, "folder/new/file", nil, always)), errOf(s.List(ctx, store.Query{Prefix: "folder/"})),
	} {
		wantText(t, err, "escapes")
	}
	wantErr(t, errOf(s.Get(ctx, "pipe")), store.ErrNotFound)
	wantKeys(t, s, store.Query{}, "alias", "real")
	put(t, s, "file", "replaces the link")
	wantValue(t, place{location: outside}.open(t), "secret", "secret")
	wantTree(t, outside, "secret")
}

func TestDeletingASessionRemovesStrandsEmptyFolders(t *testing.T) {
	p := freshFolder(t)
	s := p.open(t)
	put(t, s, "session_s/session.json", "{}")
	put(t, s, "session_s/agents/agent_a/agent.json", "{}")
	must(t, os.Mkdir(filepath.Join(p.location, "session_s", "multi_agents"), 0o700))
	wantKeys(t, s, store.Query{Prefix: "session_s/", Shallow: true}, "session_s/agents/", "session_s/session.json")
	held := mustLock(t, s, "session_s")
	must(t, DeleteAll(t.Context(), s, held, "session_s/"))
	must(t, held.Unlock(t.Context()))
	wantTree(t, p.location)
}

func TestWritesSurviveTheirFolderBeingPruned(t *testing.T) {
	p := freshFolder(t)
	together(t, 6, p.open(t), p.open(t), func(i int, s store.Store) (err error) {
		key := fmt.Sprint("a/b/c/", i)
		for round := 0; round < 25 && err == nil; round++ {
			err = errors.Join(errOf(s.Put(t.Context(), key, nil, always)), errOf(s.Get(t.Context(), key)),
				errOf(s.List(t.Context(), store.Query{})), s.Delete(t.Context(), key))
		}
		return err
	})
	wantKeys(t, p.open(t), store.Query{Shallow: true})
}

func TestADeadHoldersLockIsFreeAtOnceAndItsFilesAreSwept(t *testing.T) {
	p := freshFolder(t)
	kill := func() {
		holder := p.start(t, "hold")
		holder.expect(t, "holding")
		must(t, holder.Process.Kill())
		wantText(t, holder.Wait(), "killed")
	}
	kill()
	kill() // it could take the lock
	live := mustLock(t, p.open(t), "live")
	files, _ := filepath.Glob(filepath.Join(p.location, keys.Private, "*"))
	if len(files) != 2 {
		t.Fatalf("the private files are %q", files)
	}
	for _, file := range files {
		must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	}
	put(t, p.open(t), "key", "sweeps")
	put(t, live, "key", "still held")
	must(t, live.Unlock(t.Context()))
	wantTree(t, p.location, "key")
}

func TestAHolderWhoseLockFileWasRemovedCannotWrite(t *testing.T) {
	p := freshFolder(t)
	s := p.open(t)
	stale := mustLock(t, s, "lock")
	must(t, os.RemoveAll(filepath.Join(p.location, keys.Private)))
	put(t, mustLock(t, s, "lock"), "key", "new")
	wantLost(t, stale, "key")
	must(t, stale.Unlock(t.Context()))
	wantErr(t, errOf(s.Lock(t.Context(), "lock")), store.ErrLocked)
	wantValue(t, s, "key", "new")
}

func TestAFolderIsPrivateAndMustBeOne(t *testing.T) {
	p := freshFolder(t)
	put(t, p.open(t), "file", "x")
	if info, err := os.Stat(p.location); err != nil || !strings.HasSuffix(info.Mode().String(), "------") {
		t.Errorf("a new folder is %v, %v", info, err)
	}
	s := place{location: filepath.Join(p.location, "file")}.open(t)
	wantText(t, errOf(s.Get(t.Context(), "key")), "not a directory")
	wantText(t, errOf(s.Put(t.Context(), "key", nil, always)), "not a directory")
}
