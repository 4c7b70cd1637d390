package mount

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const maxLinks = 40

// key is an absolute host path as folded names. Folding is the same on every
// system, since any of them can mount a volume that ignores case.
type key []string

func keyOf(path string) key {
	var k key
	for _, name := range splitPath(path) {
		k = append(k, fold(name))
	}
	return k
}

func splitPath(path string) []string {
	return strings.FieldsFunc(filepath.ToSlash(path), func(r rune) bool { return r == '/' })
}

func (k key) within(parent key) bool {
	return len(k) >= len(parent) && slices.Equal(k[:len(parent)], parent)
}

// fold maps together the names that some file system takes for one: by case,
// Unicode form, invisible characters (HFS+) or trailing dots and spaces (Windows).
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		name = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToUpper(r)
		}, name)
		name = norm.NFD.String(cases.Fold().String(norm.NFD.String(name)))
	}
	return strings.TrimRight(strings.ToLower(name), ". ")
}

func alwaysHidden(folded string) bool { return folded == ".git" || folded == ".env" }

// isWindowsAlias reports a name that Windows may resolve to another: one with a
// separator, a stream, or the form of a short name such as GIT~1.
func isWindowsAlias(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	bare := strings.TrimRight(stem, "0123456789")
	return strings.ContainsAny(name, `\:`) || strings.Trim(name, ". ") == "" ||
		len(stem) <= 8 && bare != stem && strings.HasSuffix(bare, "~")
}

func refusedName(name string) bool { return runtime.GOOS == "windows" && isWindowsAlias(name) }

// protected is a set of host paths, and everything below them.
type protected struct {
	paths []string
	keys  []key
}

func (p *protected) covers(k key) bool { return slices.ContainsFunc(p.keys, k.within) }

// hasFile reports whether file is one of the paths under another name.
func (p *protected) hasFile(file fs.FileInfo) bool {
	return slices.ContainsFunc(p.paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, file)
	})
}

// rules says what a guest may not see or change.
type rules struct {
	hidden, readOnly protected
	// routes are the protected paths and every link on the way to one. Moving
	// or replacing a parent of these would change what the host finds there.
	routes []key
}

func (r *rules) protect(p *protected, path string) {
	real := r.follow(path)
	p.paths, p.keys = append(p.paths, real), append(p.keys, keyOf(real))
	r.routes = append(r.routes, keyOf(real))
}

// follow resolves path as far as it exists, noting the links that it passes.
func (r *rules) follow(path string) string {
	rootOf := func(path string) (string, []string) {
		volume := filepath.VolumeName(path)
		return volume + string(filepath.Separator), splitPath(path[len(volume):])
	}
	done, rest := rootOf(path)
	for links := 0; len(rest) > 0; {
		next := filepath.Join(done, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			done = longName(next)
			continue
		}
		links++
		r.routes = append(r.routes, keyOf(next))
		names := splitPath(target)
		if filepath.IsAbs(target) {
			done, names = rootOf(target)
		}
		rest = append(names, rest...)
	}
	return done
}

// longName expands Windows' short names, which temporary folders often have.
func longName(path string) string {
	if runtime.GOOS == "windows" {
		if long, err := filepath.EvalSymlinks(path); err == nil {
			return long
		}
	}
	return path
}

func (r *rules) hides(k key) bool { return slices.ContainsFunc(k, alwaysHidden) || r.hidden.covers(k) }

func (r *rules) isOnRoute(k key) bool {
	return slices.ContainsFunc(r.routes, func(route key) bool { return route.within(k) })
}
