package script

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/internal/config"
)

const (
	maxFiles = 5000
	maxBytes = 64 << 20
	// maxCodeBytes has room for a bundle.
	maxCodeBytes = 16 << 20
)

// Script is a file and those that it imports, as they were at one moment. Its
// folder is not mounted: that would show it the rest, and let a save half done break it.
type Script struct {
	Main  string
	Files map[string][]byte
}

// Digest covers all of its files.
func (s *Script) Digest() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		fmt.Fprintf(hash, "%q %d %s", name, len(s.Files[name]), s.Files[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

type gathering struct {
	*Script
	language *Language
	dir      string // empty for a script that has no neighbours
	paths    []string
	sought   map[string]bool
	bytes    int
	err      error
}

// Gather reads what a script in dir imports. Paths are where it looked, found or not.
func (l *Language) Gather(dir, name string, data []byte) (_ *Script, paths []string, _ error) {
	g := &gathering{Script: &Script{Main: name, Files: map[string][]byte{}}, language: l, dir: dir, sought: map[string]bool{}}
	g.add(name, data)
	return g.Script, g.paths, g.err
}

func (g *gathering) add(name string, data []byte) {
	if g.Files[name] = data; !g.isCode(name) {
		return
	}
	if len(data) > maxCodeBytes {
		g.err = cmp.Or(g.err, fmt.Errorf("%s is over the limit of %d MiB for a file of code", name, maxCodeBytes>>20))
		return
	}
	text, err := textfile.Decode(data)
	if declared := regexp.MustCompile(`\A(#.*\n)?#.*coding[:=]`); err != nil && g.language.Name == "python" && declared.Match(data) {
		g.language.imports(g, name, string(data))
	} else if err != nil {
		g.err = cmp.Or(g.err, fmt.Errorf("%s: %w", name, err))
	} else {
		g.Files[name] = []byte(g.language.imports(g, name, text))
	}
}

// look reports what is at a place, and with watch notes it. A stranger's archive could
// hold a link to a secret, so one is followed only from code to code.
func (g *gathering) look(name string, watch bool) fs.FileInfo {
	if g.dir == "" || g.err != nil {
		return nil
	}
	file := filepath.Join(g.dir, name)
	if watch {
		g.paths = append(g.paths, file)
	}
	if target, err := filepath.EvalSymlinks(file); err == nil && g.isCode(name) && g.isCode(target) {
		file = target
	}
	info, _ := os.Lstat(file) // the interpreter says what is missing
	return info
}

func (g *gathering) isCode(name string) bool { return config.Format(name) == g.language.Name }

// read adds a file, and reports whether there is one.
func (g *gathering) read(name string, watch bool) bool {
	if _, has := g.Files[name]; has {
		return true
	}
	info := g.look(name, watch)
	if info == nil || !info.Mode().IsRegular() {
		return false
	}
	if g.bytes += int(min(info.Size(), maxBytes+1)); g.bytes > maxBytes || len(g.Files) == maxFiles {
		g.err = fmt.Errorf("with %s, what it imports is over the limit of %d files and %d MiB", name, maxFiles, maxBytes>>20)
		return true
	}
	data, err := os.ReadFile(filepath.Join(g.dir, name))
	g.err = err
	g.add(name, data)
	return true
}

// packageFolders are searched after the script's own, as by the library.
var packageFolders = []string{".", "packages", "vendor", "lib"}

func (g *gathering) pythonImports(_, text string) string {
	for _, match := range pythonImport().FindAllStringSubmatch(text, -1) {
		for item := range strings.SplitSeq(strings.Join(match[1:], ""), ",") {
			name, _, _ := strings.Cut(strings.Trim(item, ". \t\n("), ".")
			if name, _, _ = strings.Cut(name, " "); name == "" || strings.Contains(name, "\n") || g.sought[name] || name == "strands" || name == "agenthost" {
				continue
			}
			g.sought[name] = true
			for _, folder := range packageFolders {
				if place := path.Join(folder, name); g.read(place+".py", true) || g.pythonPackage(place) {
					break
				}
			}
		}
	}
	return text
}

var pythonImport = sync.OnceValue(func() *regexp.Regexp {
	const name, list = `([\pL\pN_.]+)`, `([\pL\pN_., \t]+|\([\pL\pN_,\s]+)`
	return regexp.MustCompile(`(?m)(?:^|[;:])[ \t]*(?:(?:from[ \t]+\.[ \t]+)?import[ \t]+` + list + `|from[ \t]+` + name + `[ \t]+import)|(?:import_module|__import__)\(["']` + name)
})

// pythonPackage adds a folder's code, and its data if it is plainly a package.
func (g *gathering) pythonPackage(place string) bool {
	if info := g.look(place, false); info == nil || !info.IsDir() {
		g.look(place, true)
		return false
	}
	installed, before := path.Dir(place) != ".", len(g.Files)
	whole := g.look(place+"/__init__.py", true) != nil
	files := os.DirFS(g.dir)
	_ = fs.WalkDir(files, place, func(name string, entry fs.DirEntry, err error) error {
		switch extension := path.Ext(name); {
		case g.err != nil:
			return fs.SkipAll
		case err != nil, entry.Name()[0] == '.', entry.Name() == "__pycache__", entry.Name() == "node_modules":
			if entry != nil && entry.IsDir() {
				return fs.SkipDir
			}
		case extension == ".so" || extension == ".pyd":
			g.Files[name] = nil // its name lets the library say why it cannot be imported
		case extension == ".py" || whole && extension != ".toml" && !entry.IsDir():
			// An installed package is replaced as a whole, and may have thousands of files.
			g.read(name, !installed)
		}
		return nil
	})
	if len(g.Files) > before || whole {
		g.look(place, true)
	}
	versions, _ := fs.Glob(files, place+"-*.dist-info/METADATA")
	for _, name := range versions {
		g.read(name, false)
	}
	return whole
}

// javascriptImports also points Node's fs at the library.
func (g *gathering) javascriptImports(file, text string) string {
	pattern := regexp.MustCompile(`(\b(?:from|import)\s*\(?\s*["'])([^"'\n]+)`)
	return pattern.ReplaceAllStringFunc(text, func(statement string) string {
		parts := pattern.FindStringSubmatch(statement)
		switch name := path.Join(path.Dir(file), parts[2]); {
		case slices.Contains([]string{"fs", "fs/promises"}, strings.TrimPrefix(parts[2], "node:")):
			return parts[1] + libraryFolder + "/" + strings.ReplaceAll(strings.TrimPrefix(parts[2], "node:"), "/", "_") + ".js"
		case parts[2][0] == '.' && filepath.IsLocal(name) && g.isCode(name):
			g.read(name, true)
		}
		return statement
	})
}
