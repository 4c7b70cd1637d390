// Package filewatch tells whether files have changed, by looking at them. Unlike
// the system's notifications, that works on network and container mounts, through
// symbolic links, and for files that editors replace or that do not exist yet.
package filewatch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Stamps is the state of some files and Go package folders at one moment.
type Stamps map[string]stamp

type stamp struct {
	info     os.FileInfo // nil if there is no such file
	listing  string      // of a folder's Go files
	modified time.Time
	unknown  bool
}

func take(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	if !info.IsDir() {
		return stamp{info: info, modified: info.ModTime()}
	}
	// The folder's own time would also follow files that are no part of a build.
	s := stamp{info: info}
	var listing strings.Builder
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") || name == "go.mod" || name == "go.sum" {
			if file, err := os.Stat(filepath.Join(path, name)); err == nil {
				fmt.Fprintln(&listing, name, file.Size(), file.ModTime().UnixNano())
				if file.ModTime().After(s.modified) {
					s.modified = file.ModTime()
				}
			}
		}
	}
	s.listing = listing.String()
	return s
}

func (s stamp) equal(t stamp) bool {
	if s.unknown || t.unknown || s.info == nil || t.info == nil {
		return !s.unknown && !t.unknown && s.info == nil && t.info == nil
	}
	return os.SameFile(s.info, t.info) && s.modified.Equal(t.modified) && s.listing == t.listing &&
		s.info.Mode() == t.info.Mode() && (s.info.IsDir() || s.info.Size() == t.info.Size())
}

// Add stamps a path that was read after the given time, unless it has a stamp.
// If it may have been written since, it counts as changed.
func (s Stamps) Add(path string, readAfter time.Time) {
	if _, known := s[path]; known {
		return
	}
	const clockTick = 10 * time.Millisecond // file times lag the clock by this much
	taken := take(path)
	taken.unknown = taken.modified.After(readAfter.Add(-clockTick))
	s[path] = taken
}

// Again stamps the same paths as they are now.
func (s Stamps) Again() Stamps {
	now := make(Stamps, len(s))
	for path := range s {
		now[path] = take(path)
	}
	return now
}

// Equal reports whether nothing has changed between two stampings.
func (s Stamps) Equal(t Stamps) bool { return maps.EqualFunc(s, t, stamp.equal) }
