package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
)

func TestMoveAndDelete(t *testing.T) {
	f := newFolder(t, "", map[string]string{"a": "1", "b": "2", "dir/c": "3"})
	f.expect("move_file", arguments{"path": "a", "to": "b"}, "error: ~/b exists already")
	f.expect("move_file", arguments{"path": "a", "to": "new/a2"}, "~/a: moved to ~/new/a2")
	f.expect("move_file", arguments{"path": "b", "to": "dir"}, "~/b: moved to ~/dir/b")
	f.expect("move_file", arguments{"path": "dir", "to": "dir/below"}, "error: ~/dir cannot move into itself")
	f.expect("move_file", arguments{"path": "dir", "to": "../out"}, "error: ../out is outside")
	f.expect("move_file", arguments{"path": "a", "to": "z"}, "error: ~/a does not exist")
	f.expect("delete_file", arguments{"path": "dir"}, "error: ~/dir is not empty")
	f.expect("delete_file", arguments{"path": ""}, "error: ~ is a granted folder")
	f.expect("delete_file", arguments{"path": "new/a2"}, "~/new/a2: deleted")
	f.expect("delete_file", arguments{"path": "new"}, "~/new: deleted")
	f.expect("list_files", arguments{"glob": "*"}, "~:\ndir/\ndir/b 1 B\ndir/c 1 B")

	other := t.TempDir()
	f.harness.Grant(pluginapi.Folders{Write: []string{f.dir, other}})
	f.expect("move_file", arguments{"path": "~/dir/c", "to": other}, "~/dir/c: moved to "+other+"/c")
	f.expect("read_file", arguments{"path": "~/dir/c"}, "error: ~/dir/c does not exist")
	if moved, err := os.ReadFile(filepath.Join(other, "c")); string(moved) != "3" {
		t.Errorf("the moved file holds %q, %v", moved, err)
	}
}
