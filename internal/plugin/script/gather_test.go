package script

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAScriptIsShownOnlyWhatItImports(t *testing.T) {
	dir, files := t.TempDir(), fstest.MapFS{}
	for _, name := range strings.Fields(`.env a.py b.py c.py d.py 税.py unnamed.py plain/x.py plain/keys.json lib/e.py
		pkg/__init__.py pkg/data.csv pkg/.env pkg/agent.toml pkg/__pycache__/x.pyc one.js sub/two.mjs keys.json`) {
		files[name] = &fstest.MapFile{}
	}
	files["one.js"].Data = []byte(`export * from "./sub/two.mjs"`)
	for name, target := range map[string]string{"pkg/link.txt": "../.env", "leak.py": ".env", "linked.py": "a.py", "folder": "pkg"} {
		files[name] = &fstest.MapFile{Mode: os.ModeSymlink, Data: []byte(target)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"import os.path as p, a\r\nfrom . import (\n b,\n c as x)\ndef f(): from .d import y": "a.py b.py c.py d.py",
		"import 税; importlib.import_module('e')":                                              "lib/e.py 税.py",
		"from pkg.x import y\nimport plain.x":                                                 "pkg/__init__.py pkg/data.csv plain/x.py",
		"import leak, linked, folder":                                                         "linked.py",
		`import "./one.js"; import k from "./keys.json"; await import('../one.js')`:           "one.js sub/two.mjs",
	} {
		language, main := &python, "main.py"
		if strings.Contains(text, ".js") {
			language, main = &javascript, "main.js"
		}
		script, _, err := language.Gather(dir, main, []byte(text))
		delete(script.Files, main)
		if got := strings.Join(slices.Sorted(maps.Keys(script.Files)), " "); got != want || err != nil {
			t.Errorf("%q is shown %q (%v)", text, got, err)
		}
	}
}

func TestAScriptInALegacyEncodingMustDeclareIt(t *testing.T) {
	if _, _, err := python.Gather("", "t.py", []byte("\nx = '\xe9'")); err == nil || !strings.Contains(err.Error(), "t.py: line 2: the text is not UTF-8") {
		t.Errorf("got %v", err)
	}
	if _, _, err := python.Gather("", "t.py", []byte("# coding: latin-1\nx = '\xe9'")); err != nil {
		t.Error(err)
	}
}

func TestAHugeScriptIsRefusedUnread(t *testing.T) {
	if _, _, err := python.Gather("", "t.py", make([]byte, maxCodeBytes+1)); err == nil || !strings.Contains(err.Error(), "t.py is over the limit of 16 MiB") {
		t.Errorf("got %v", err)
	}
}
