package source

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestGoPackageIsBuiltWhenItsInputsChange(t *testing.T) {
	root := t.TempDir()
	writeFiles(t, root, map[string]string{
		"tool/go.mod": "module example\ngo 1.24\nrequire lib v0.0.0\nreplace lib => ../lib\n",
		"tool/main.go": `package main
import ("lib"; _ "embed")
//go:embed data/word.txt
var word string
func main() { println(lib.Word, word) }`,
		"tool/data/word.txt": "one",
		"lib/go.mod":         "module lib\n",
		"lib/lib.go":         "package lib\nconst Word = `one`",
	})
	dir, builds := filepath.Join(root, "tool"), 0
	r := Resolver{CacheDir: t.TempDir(), Progress: func(string) { builds++ }}
	last, err := r.Resolve(t.Context(), dir, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{"tool", "tool/go.mod", "tool/main.go", "tool/data/word.txt", "lib", "lib/lib.go"} {
		if !slices.Contains(last.Paths, filepath.Join(root, input)) {
			t.Errorf("%s is not among the paths %q", input, last.Paths)
		}
	}
	for _, change := range []struct {
		file, content string
		matters       bool
	}{
		{"tool/main_test.go", "package main", false},
		{"tool/notes.txt", "unused", false},
		{"tool/data/word.txt", "one", false},
		{"tool/data/word.txt", "two", true},
		{"lib/lib.go", "package lib\nconst Word = `two`", true},
		{"tool/more.go", "package main\nfunc init() { println() }", true},
	} {
		writeFiles(t, root, map[string]string{change.file: change.content})
		builds = 0
		module, err := r.Resolve(t.Context(), dir, "")
		if err != nil || (builds == 1) != change.matters || (module.Digest != last.Digest) != change.matters || len(module.Paths) < len(last.Paths) {
			t.Fatalf("after writing %s: %d builds, paths %q, error %v", change.file, builds, module.Paths, err)
		}
		last = module
	}

	t.Run("with no go command", func(t *testing.T) {
		t.Setenv("PATH", "")
		wasm, _ := last.Read()
		wantModule(t, r, dir, last.Digest, string(wasm))
		_ = wantError(t, newResolver(t), dir, "", "install Go")
	})
	writeFiles(t, root, map[string]string{"tool/more.go": "package main\nvar x = missing"})
	_ = wantError(t, r, dir, "", "more.go:2:9: undefined: missing")
	_ = wantError(t, r, filepath.Join(root, "lib"), "", "a plugin is a package main")
	_ = wantError(t, r, root, "", "has no .go files")
}

func TestFile(t *testing.T) {
	dir, r := t.TempDir(), newResolver(t)
	file := filepath.Join(dir, "tool.wasm")
	_ = wantError(t, r, file, "", "there is no file or folder")
	writeFiles(t, dir, map[string]string{"tool.wasm": moduleOne})
	wantModule(t, r, file, digestOf([]byte(moduleOne)), moduleOne)
	_ = wantError(t, r, file, digestOf([]byte(moduleTwo)), "not the pinned")
}
