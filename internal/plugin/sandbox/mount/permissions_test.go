//go:build unix

package mount

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	exsys "github.com/tetratelabs/wazero/experimental/sys"
)

func TestSavingByRenameKeepsPermissions(t *testing.T) {
	dir := t.TempDir()
	modes := map[string]fs.FileMode{"key": 0o600, "script": 0o755}
	set, err := Open([]Mount{{Guest: "/", Host: dir, Writable: true}}, nil, nil, func() {})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	for name, mode := range modes {
		path := filepath.Join(dir, name)
		if os.WriteFile(path, nil, mode) != nil || os.Chmod(path, mode) != nil {
			t.Fatal("cannot write " + name)
		}
	}
	folder := set.folders[0]
	rename := func(from, to string, want fs.FileMode) {
		t.Helper()
		errno := folder.Rename(from, to)
		if info, err := os.Stat(filepath.Join(dir, to)); errno != 0 || err != nil {
			t.Fatal(errno, err)
		} else if info.Mode() != want {
			t.Errorf("after %s replaced it, %s is %v; want %v", from, to, info.Mode(), want)
		}
	}
	for name, mode := range modes {
		draft, errno := folder.OpenFile("draft", exsys.O_WRONLY|exsys.O_CREAT, 0)
		if errno != 0 {
			t.Fatal(errno)
		}
		_ = draft.Close()
		rename("draft", name, mode)
	}

	set.made = nil // as for another instance, to which these files are the user's
	rename("key", "script", modes["key"])
}
