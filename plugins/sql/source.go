package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// maxEntries bounds the search of the granted folders.
const maxEntries = 5000

// source is a file or an artifact that may hold tables.
type source struct {
	// file is its name or path, if it has one, and version changes when its content does.
	file, reference, version string
	size                     int
	readAs                   string
	read                     func() ([]byte, error)
	// names maps the names that its tables are read with to those in this session.
	// It is nil until they are known.
	names map[string]string
	err   error
}

func (s *source) granted() bool { return s.reference == "" }

func (s *source) String() string {
	switch {
	case s.granted():
		return s.file
	case s.file != "":
		return "the stored " + s.file
	}
	return s.reference
}

func storedSources(c *pluginapi.Call) (sources []*source, err error) {
	artifacts, err := c.ListArtifacts()
	for _, artifact := range artifacts {
		note := tables.NoteOf(artifact)
		if note.Tables != nil && len(note.Tables) == 0 || placeholder.Binary(artifact.ContentType) && !strings.HasSuffix(artifact.ContentType, "/xlsx") {
			continue
		}
		sources = append(sources, &source{
			file: artifact.File, reference: artifact.Reference, version: artifact.Reference, size: artifact.Size, readAs: note.Encoding, names: note.Tables,
			read: func() ([]byte, error) {
				body, err := c.OpenArtifact(artifact.Reference)
				if err != nil {
					return nil, err
				}
				return placeholder.ReadAll(c, body)
			},
		})
	}
	return sources, err
}

// grantedSources lists the files with a table's extension, those nearer the top first.
// It reports whether it has seen all.
func grantedSources(folders pluginapi.Folders) (sources []*source, complete bool) {
	queue, seen := slices.Concat(folders.Read, folders.Write), 0
	for i := 0; i < len(queue); i++ {
		entries, _ := os.ReadDir(queue[i]) // what cannot be listed holds no tables
		for _, entry := range entries {
			name := path.Join(queue[i], entry.Name())
			switch seen++; {
			case seen > maxEntries:
				return sources, false
			case strings.HasPrefix(entry.Name(), "."), strings.HasPrefix(entry.Name(), "~$"), entry.Name() == "node_modules":
			case entry.IsDir():
				if !slices.Contains(queue, name) {
					queue = append(queue, name)
				}
			default:
				if s := fileSource(name); s != nil {
					sources = append(sources, s)
				}
			}
		}
	}
	return sources, true
}

func fileSource(name string) *source {
	var info fs.FileInfo
	if _, format := tables.SplitName(name); format != "" {
		info, _ = os.Stat(name)
	}
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	return &source{
		file: name, version: fmt.Sprint(name, " ", info.Size(), " ", info.ModTime().UnixNano()), size: int(info.Size()),
		read: func() ([]byte, error) { return os.ReadFile(name) },
	}
}
