package session

import (
	"context"
	"slices"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

// readRecords returns one record for each number. One that cannot be used is
// named in a warning, and is left empty.
func (s *snapshot) readRecords(ctx context.Context, from store.Store, numbers []int) ([]record, error) {
	type result struct {
		record record
		file   file
	}
	results, err := stores.ReadEach(ctx, numbers, func(ctx context.Context, n int) (r result, err error) {
		r.file, err = readOwn(ctx, from, s.records().key(n), &r.record)
		r.file.data = nil
		return r, err
	})
	if err != nil {
		return nil, err
	}
	records := make([]record, len(results))
	for i, r := range results {
		records[i] = r.record
		if warning := r.file.flaw() + "; the edits and events in it are left out"; !r.file.usable() && !slices.Contains(s.warnings, warning) {
			s.warnings = append(s.warnings, warning)
		}
	}
	return records, nil
}

// rebuildHead makes a head by replaying the journal. For a new agent, or one
// that only Strands has run, that is an empty head.
func (s *snapshot) rebuildHead(ctx context.Context, from store.Store) error {
	var numbers []int
	err := together(func() error { return s.list(ctx, from) }, func() (err error) {
		numbers, err = s.records().list(ctx, from)
		return err
	})
	// A lone first record is what a crash in the first commit leaves.
	if err != nil || !s.headFile.found && (len(numbers) == 0 || slices.Equal(numbers, []int{0})) {
		return err
	}
	s.warnings = append(s.warnings, s.headFile.flaw()+"; the view was rebuilt from the journal, but the plugins' private stores are lost")
	records, err := s.readRecords(ctx, from, numbers)
	if err != nil {
		return err
	}
	var live []int
	advance := func(next int) {
		for _, id := range s.news() {
			if id >= next {
				break
			}
			live = append(live, id)
		}
		s.head.Next = max(s.head.Next, next)
	}
	for i, r := range records {
		for _, e := range r.Edits {
			advance(min(e.Next, r.Next))
			live = s.head.replay(live, e)
			s.head.track(numbers[i], e)
		}
		advance(r.Next)
		s.head.Records = numbers[i] + 1
	}
	s.head.Live = rangesOf(live)
	return nil
}

// replay applies an edit to the ids of a view.
func (h *head) replay(live []int, e editRecord) []int {
	switch {
	case e.Op == pluginapi.EditHide:
		return slices.DeleteFunc(live, e.Messages.contains)
	case e.Op != pluginapi.EditInsert || -e.id() <= h.Inserted:
		return live
	}
	h.Inserted = -e.id()
	if e.Before == nil {
		return append(live, e.id())
	}
	return slices.Insert(live, max(slices.Index(live, *e.Before), 0), e.id())
}

// track notes that a record holds an edit, for as long as a restore needs it.
func (h *head) track(number int, e editRecord) {
	if e.Op == pluginapi.EditHide {
		for id := range h.Edited {
			if e.Messages.contains(id) {
				delete(h.Edited, id)
			}
		}
		return
	}
	if h.Edited == nil {
		h.Edited = map[int][]int{}
	}
	if !slices.Contains(h.Edited[e.id()], number) {
		h.Edited[e.id()] = append(h.Edited[e.id()], number)
	}
	if e.Summary != "" {
		h.Strands.Summary, h.Strands.SummaryID = e.Summary, e.id()
	}
}
