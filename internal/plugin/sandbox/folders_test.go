package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// project mounts a folder at /p, with much in and around it that must stay safe.
func project(t testing.TB, wasm []byte, writable bool) (pool *Pool, top string) {
	top = t.TempDir()
	dir := filepath.Join(top, "project")
	writeFiles(t, top, "outside.txt")
	writeFiles(t, dir, "notes.txt", "sub/a.txt", "agent.toml", ".env", "deep/.env", ".git/config", "data/sessions/s.json",
		"plugins/tool.wasm", "src/mine/main.go", "real/v1.wasm")
	for link, target := range map[string]string{
		"up": "..", "out.txt": "../outside.txt", "absolute.txt": filepath.Join(top, "outside.txt"), "dangling": "../new.txt",
		"alias.txt": "notes.txt", "settings": "agent.toml", "repo": ".git", "module": "plugins/tool.wasm", "current": "real", "loop": "loop",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	must(t, os.Link(filepath.Join(dir, "agent.toml"), filepath.Join(dir, "twin")))
	in := func(names ...string) []string {
		for i, name := range names {
			names[i] = filepath.Join(dir, name)
		}
		return names
	}
	return newPool(t, wasm, Policy{
		Mounts:   []Mount{{Guest: "/p", Host: dir, Writable: writable}},
		Hidden:   in("agent.toml", "data/sessions", "later/artifacts"),
		ReadOnly: in("plugins/tool.wasm", "src/mine", "current/v1.wasm"),
	}, PoolOptions{}), top
}

func snapshot(t testing.TB, dir string) (all string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		all += fmt.Sprintln(path, info.Mode(), info.Size(), info.ModTime())
		return err
	}))
	return all
}

func wantRefused(t *testing.T, pool *Pool, dir string, actions ...string) {
	t.Helper()
	for _, action := range actions {
		before := snapshot(t, dir)
		_, err := do(t, pool, action)
		if err == nil || strings.Contains(err.Error(), "unknown action") || snapshot(t, dir) != before {
			t.Errorf("%s was not refused: %v", action, err)
			continue
		}
		wantError(t, err, Reported, "")
	}
}

func TestNoFolderByDefault(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, "a.txt")
	pool := guestPool(t, Policy{})
	t.Chdir(dir)
	wantRefused(t, pool, dir, "read a.txt", "read "+dir+"/a.txt", "write "+dir+"/b.txt x", "list /")
}

func TestAReadOnlyFolder(t *testing.T) {
	pool, top := project(t, guest(t), false)
	wantOutput(t, pool, "read /p/alias.txt", "notes.txt")
	wantOutput(t, pool, "list /p/sub", "a.txt")
	wantRefused(t, pool, top, "write /p/notes.txt x", "write /p/new.txt x", "truncate /p/notes.txt", "truncate /p/new.txt",
		"touch /p/notes.txt", "remove /p/notes.txt", "rename /p/notes.txt /p/b", "mkdir /p/new")
}

func TestAWritableFolder(t *testing.T) {
	pool, _ := project(t, guest(t), true)
	for _, action := range []string{
		"mkdir /p/a/b", "write /p/a/b/c.txt hello", "rename /p/a /p/z", "touch /p/z/b/c.txt", "remove /p/sub/a.txt", "remove /p/sub",
		"write /p/plugins/readme.txt x", "write /p/data/mine.csv x",
	} {
		wantOutput(t, pool, action, "done")
	}
	wantOutput(t, pool, "read /p/z/b/c.txt", "hello")
	wantOutput(t, pool, "read /p/plugins/tool.wasm", "plugins/tool.wasm")
}

func TestNoWayOutOfAFolder(t *testing.T) {
	pool, top := project(t, guest(t), true)
	wantRefused(t, pool, top, "read /p/../outside.txt", "read /p/sub/../../outside.txt", "read /p/up/outside.txt", "read /p/out.txt",
		"read /p/absolute.txt", "list /p/up", "write /p/out.txt x", "write /p/dangling x", "write /p/up/new.txt x", "touch /p/out.txt",
		"rename /p/notes.txt /p/up/n", "remove /p/up/outside.txt", "symlink notes.txt /p/l", "link /p/notes.txt /p/l",
		"read /p/loop", "hold /p/notes.txt")
}

func TestHiddenPathsAreNotThere(t *testing.T) {
	pool, top := project(t, guest(t), true)
	wantOutput(t, pool, "list /p/data", "")
	wantOutput(t, pool, "list /p/deep", "")
	if names, _ := do(t, pool, "list /p"); !strings.Contains(names, "notes.txt") || strings.Contains(names, "agent.toml") || strings.Contains(names, ".git") {
		t.Errorf("the guest sees %s", names)
	}
	wantRefused(t, pool, top, "read /p/agent.toml", "read /p/.env", "read /p/deep/.env", "read /p/.git/config", "read /p/data/sessions/s.json",
		"read /p/settings", "read /p/repo/config", "read /p/twin", "write /p/twin x", "write /p/agent.toml x", "write /p/AGENT.toml x",
		"write /p/sub/.env x", "mkdir /p/sub/.git", "remove /p/agent.toml", "rename /p/agent.toml /p/x", "rename /p/notes.txt /p/agent.toml",
		"rename /p/data /p/x", "rename /p/sub /p/later", "write /p/later x")
}

func TestModulesAndSourcesCannotBeChanged(t *testing.T) {
	pool, top := project(t, guest(t), true)
	wantRefused(t, pool, top, "write /p/plugins/tool.wasm x", "truncate /p/plugins/tool.wasm", "write /p/module x", "remove /p/plugins/tool.wasm",
		"rename /p/notes.txt /p/plugins/tool.wasm", "rename /p/plugins /p/x", "write /p/src/mine/more.go x", "rename /p/src /p/x",
		"write /p/real/v1.wasm x", "remove /p/current", "rename /p/sub /p/current", "rename /p/real /p/x")
}

func TestAFolderThatCannotBeMounted(t *testing.T) {
	dir := t.TempDir()
	for text, policy := range map[string]Policy{
		"cannot mount the folder": {Mounts: []Mount{{Guest: "/p", Host: filepath.Join(dir, "missing")}}},
		"hidden from plugins":     {Mounts: []Mount{{Guest: "/p", Host: dir}}, Hidden: []string{dir}},
	} {
		_, callErr := do(t, guestPool(t, policy), "count")
		for _, err := range []error{policy.Check(), callErr} {
			if err == nil || !strings.Contains(err.Error(), text) {
				t.Errorf("got %v, want %q", err, text)
			}
		}
	}
}
