package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// These bound what is read only to find a name, and only to describe it.
const (
	maxSearchedBytes = 128 << 20
	maxListedBytes   = 24 << 20
)

var errNoSuchTable = errors.New("no such table")

// catalog is the tables that one call can reach.
//
// Names go first to the tables that the session has stored, since the model has been
// told those; then to CSV files; then to what has to be read to know its tables,
// the smallest first, so that a name does not depend on how far the reading gets.
type catalog struct {
	sources []*source
	// incomplete says that the granted folders have too many entries to list.
	incomplete bool
	encoding   string
	taken      tables.Names
	// unread are the sources whose names are not known yet, in the order in which they get them.
	unread []*source
	inUse  []*content
}

// table is one of a source's, under its name in this session.
type table struct {
	*store
	source  *source
	content *content
}

func newCatalog(c *pluginapi.Call, encoding string) (*catalog, error) {
	collectGarbage(max(heapAfterCollection, 48<<20))
	stored, err := storedSources(c)
	if err != nil {
		return nil, err
	}
	files, complete := grantedSources(c.Folders)
	k := &catalog{encoding: encoding, incomplete: !complete, taken: tables.Names{}}
	for _, s := range slices.Concat(stored, files) {
		name, format := tables.SplitName(s.file)
		switch {
		case s.names != nil:
			if slices.ContainsFunc(k.sources, func(other *source) bool { return maps.Equal(other.names, s.names) }) {
				continue // the same content, stored again
			}
			for _, given := range s.names {
				k.taken.Take(given)
			}
		case s.granted() && tables.IsDelimited(format):
			s.names = map[string]string{name: k.taken.Take(name)}
		default:
			k.unread = append(k.unread, s)
		}
		k.sources = append(k.sources, s)
	}
	slices.SortStableFunc(k.unread, func(a, b *source) int { return cmp.Compare(a.size, b.size) })
	return k, nil
}

// open reads a source's tables, and names them if it is the first time.
func (k *catalog) open(s *source) (found []table, err error) {
	var c *content
	if s.err == nil {
		c, s.err = load(s, k.encoding, k.inUse)
	}
	if s.err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", s, s.err)
	}
	if s.names == nil {
		s.names = map[string]string{}
	}
	for i, own := range c.names {
		if s.names[own] == "" {
			s.names[own] = k.taken.Take(own)
		}
		c.stores[i].Name = s.names[own]
		found = append(found, table{c.stores[i], s, c})
	}
	return found, nil
}

// learnNames reads sources until done says so, or until they come to more than budget bytes.
func (k *catalog) learnNames(budget int, done func() bool) {
	for len(k.unread) > 0 && !done() {
		if budget -= k.unread[0].size; budget < 0 {
			return
		}
		_, _ = k.open(k.unread[0]) // the source keeps the error, for whoever asks for it
		k.unread = k.unread[1:]
	}
}

// find takes the name of a table, or the name, path or reference of its source.
func (k *catalog) find(name string) (table, error) {
	plain := tables.PlainName(name, "table")
	s := k.sourceCalled(name)
	if s == nil {
		k.learnNames(maxSearchedBytes, func() bool { return k.sourceOf(plain) != nil })
		s = k.sourceOf(plain)
	}
	if s == nil { // a JSON file or a workbook, whose tables have names of their own
		s = k.newest(func(s *source) bool {
			stem, _ := tables.SplitName(s.file)
			return s.file != "" && strings.EqualFold(stem, plain)
		})
	}
	if s == nil {
		return table{}, errNoSuchTable
	}
	k.learnNames(maxSearchedBytes, func() bool { return !slices.Contains(k.unread, s) })
	found, err := k.open(s)
	if err != nil {
		return table{}, err
	}
	// Of those nested in one another, the outermost is the file's.
	outermost := slices.DeleteFunc(slices.Clone(found), func(t table) bool { return t.Nested() })
	i := slices.IndexFunc(found, func(t table) bool { return strings.EqualFold(t.Name, plain) })
	if stem, _ := tables.SplitName(s.file); i < 0 && len(outermost) > 1 { // a sheet that is named after its workbook
		i = slices.IndexFunc(found[0].content.names, func(own string) bool { return strings.EqualFold(own, stem) })
	}
	if i < 0 && len(outermost) != 1 {
		return table{}, errNoSuchTable
	}
	k.inUse = append(k.inUse, found[0].content)
	return found[max(i, 0)], nil
}

func (k *catalog) sourceOf(name string) *source {
	return k.newest(func(s *source) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(s.names)), func(given string) bool { return strings.EqualFold(given, name) })
	})
}

func (k *catalog) sourceCalled(name string) *source {
	if _, format := tables.SplitName(name); format == "" {
		return k.newest(func(s *source) bool { return !s.granted() && s.reference == path.Base(name) })
	}
	found := cmp.Or(
		k.newest(func(s *source) bool { return s.file == name || s.reference == path.Base(name) }),
		k.newest(func(s *source) bool {
			return strings.HasSuffix(strings.ToLower("/"+s.file), strings.ToLower(path.Join("/", name)))
		}))
	if found == nil && path.IsAbs(name) { // one that the listing has not reached
		if found = fileSource(name); found != nil {
			k.sources = append(k.sources, found)
		}
	}
	return found
}

// newest returns the last stored source that matches, or else the first granted one.
func (k *catalog) newest(matches func(*source) bool) (found *source) {
	for _, s := range k.sources {
		if (found == nil || !s.granted()) && matches(s) {
			found = s
		}
	}
	return found
}

// namesakes tells apart a table and those that would have had its name.
func (k *catalog) namesakes(t table) string {
	var others []string
	own := t.content.names[slices.Index(t.content.stores, t.store)]
	for _, s := range k.sources {
		if given := s.names[own]; s != t.source && given != "" && s.file != "" {
			others = append(others, given+" is "+s.String())
		}
	}
	if len(others) == 0 {
		return ""
	}
	return clip.Short(t.Name+" is "+t.source.String()+"; "+strings.Join(others, "; "), 100) + "."
}

// list describes sources with describe, as far as they can be read in reasonable
// time, and names the rest.
func (k *catalog) list(sources []*source, describe func(*source, []table) string) (entries []string) {
	k.learnNames(maxListedBytes, func() bool { return false })
	budget := maxListedBytes
	for _, s := range sources {
		inCache := slices.ContainsFunc(cache, func(c *content) bool { return c.version == s.version })
		if s.names == nil && s.err == nil || !inCache && s.size > budget {
			entries = append(entries, unreadEntry(s))
			continue
		}
		if !inCache {
			budget -= s.size
		}
		if found, err := k.open(s); err != nil {
			entries = append(entries, clip.Short(err.Error(), 60)+".")
		} else if len(found) > 0 {
			entries = append(entries, describe(s, found))
		}
	}
	return entries
}

func unreadEntry(s *source) string {
	about := ": large, in " + s.String() + "; SELECT * … LIMIT 3 shows its columns"
	if s.names == nil {
		return "Table " + tables.Literal(cmp.Or(s.reference, s.file)) + about
	}
	return "Table " + strings.Join(slices.Sorted(maps.Values(s.names)), about+"\nTable ") + about
}
