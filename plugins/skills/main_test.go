package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func TestASkillListsAndReadsOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"tea/SKILL.md":        {Data: []byte("---\nname: tea\ndescription: Brews.\n---\nBoil water.")},
		"tea/notes/green.md":  {Data: []byte("At 80 degrees.")},
		"tea/.git/config":     {},
		"tea/node_modules/x":  {},
		"private/recipes.txt": {Data: []byte("Not for you.")},
	}); err != nil {
		t.Fatal(err)
	}
	h := plugintest.Load(t, plugin, "{}")
	h.Grant(pluginapi.Folders{Read: []string{dir}})
	if text, err := h.Tool("load_skill", `{"name": " Tea"}`); err != nil || !strings.HasPrefix(text, "Boil water.") || !strings.HasSuffix(text, "file: notes/green.md") {
		t.Errorf("got %q, %v", text, err)
	}
	if text, err := h.Tool("load_skill", `{"name": "tea", "file": "notes/green.md"}`); text != "At 80 degrees." {
		t.Errorf("got %q, %v", text, err)
	}
	if text, err := h.Tool("load_skill", `{"name": "tea", "file": "../private/recipes.txt"}`); err == nil || !strings.Contains(err.Error(), "not in the skill's folder") {
		t.Errorf("got %q, %v", text, err)
	}
}
