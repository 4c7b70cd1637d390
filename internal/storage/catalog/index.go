package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// entry is what is known of a session. Its times are in microseconds.
type entry struct {
	ID      string `json:"id"`
	User    string `json:"user"`
	Title   string `json:"title,omitempty"`
	Updated int64  `json:"updated"`
	// Seen is when that was true. Titled is when the title was read from the
	// store, and 0 for a turn's word, as a turn does not know of a new name.
	Seen   int64 `json:"seen"`
	Titled int64 `json:"titled,omitempty"`
}

// merged gives the same in any order, so processes need no lock between them.
func merged(a, b entry) entry {
	if a.Seen > b.Seen {
		a, b = b, a
	}
	if a.Titled > b.Titled || b.Title == "" && b.Titled == 0 {
		b.Title, b.Titled = a.Title, a.Titled
	}
	return b
}

// index is the sum of some segments and changes.
type index struct {
	segments map[string]bool
	entries  map[string]entry
	sorted   []entry // nil if it is out of date
}

func newIndex() *index { return &index{segments: map[string]bool{}, entries: map[string]entry{}} }

func (x *index) add(e entry) {
	old := x.entries[e.ID]
	if e = merged(old, e); e != old {
		x.entries[e.ID], x.sorted = e, nil
	}
}

func (x *index) apply(news changes) {
	for id, at := range news.removed {
		if e, found := x.entries[id]; found && e.Seen <= at {
			delete(x.entries, id)
			x.sorted = nil
		}
	}
	for _, e := range news.entries {
		x.add(e)
	}
}

func (x *index) newestFirst() []entry {
	if x.sorted == nil {
		x.sorted = slices.SortedFunc(maps.Values(x.entries), func(a, b entry) int {
			return cmp.Or(cmp.Compare(b.Updated, a.Updated), cmp.Compare(a.ID, b.ID))
		})
	}
	return x.sorted
}

// choose returns a query's page, and how many entries match in all.
func (x *index) choose(query Query) (page []entry, total int) {
	words := strings.Fields(strings.ToLower(query.Search))
	for _, e := range x.newestFirst() {
		if query.User != "" && e.User != query.User || !e.has(words) {
			continue
		}
		if total++; total > query.Offset && (query.Limit == 0 || len(page) < query.Limit) {
			page = append(page, e)
		}
	}
	return page, total
}

func (e entry) has(words []string) bool {
	if len(words) == 0 {
		return true
	}
	title, id := strings.ToLower(e.Title), strings.ToLower(e.ID)
	// Only an id's start counts, or a number would be found in most random ones.
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(title, word) }) || len(words) == 1 && strings.HasPrefix(id, words[0])
}
