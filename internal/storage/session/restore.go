package session

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// restoreView makes the view that the head describes. It reads no hidden message.
func (s *Session) restoreView(ctx context.Context) error {
	messages, ok, err := s.cachedMessages(ctx)
	if err == nil && !ok {
		messages, err = s.readLive(ctx)
	}
	s.view = *history.New(messages, s.head.Inserted)
	for _, m := range messages {
		s.noticeMessage(m)
	}
	return err
}

func (s *Session) cachedMessages(ctx context.Context) ([]pluginapi.Message, bool, error) {
	cached := s.manager.views.take(s.layout)
	if cached == nil || cached.headDigest != s.headFile.digest() {
		return nil, false, nil
	}
	if last := s.head.Next - 1; last >= 0 && s.head.Live.contains(last) {
		f, err := readFile(ctx, s.manager.store, s.messages().key(last), anyContent)
		if err != nil || f.digest() != cached.lastDigest {
			return nil, false, err
		}
	}
	s.lastDigest, s.redacted = cached.lastDigest, cached.redacted
	return cached.messages, true, nil
}

func (s *Session) readLive(ctx context.Context) ([]pluginapi.Message, error) {
	live := s.head.Live.ids()
	logged := slices.DeleteFunc(slices.Clone(live), func(id int) bool { return id < 0 })
	entries, err := s.readMessages(ctx, s.manager.store, logged)
	if err != nil {
		return nil, err
	}
	byID := map[int]pluginapi.Message{}
	for _, entry := range entries {
		if s.admit(entry) {
			byID[entry.ID] = entry.Message.Message
		} else if !entry.file.found {
			if err := s.list(ctx, s.manager.store); err != nil { // Strands counts by position
				return nil, err
			}
		}
	}
	if err := s.reapplyEdits(ctx, byID); err != nil {
		return nil, err
	}
	messages := make([]pluginapi.Message, 0, len(live))
	for _, id := range live {
		if m, ok := byID[id]; ok {
			messages = append(messages, m)
		} else {
			s.dirty = s.dirty || !slices.Contains(s.damaged, id)
		}
	}
	return messages, nil
}

// admit takes note of a live message's file, and says whether it is usable.
func (s *Session) admit(entry logEntry) bool {
	if entry.warning != "" {
		s.warnings = append(s.warnings, entry.warning)
	}
	if entry.file.damage != nil {
		s.damaged = append(s.damaged, entry.ID)
	}
	if entry.Redacted {
		s.redacted[entry.ID] = true
	}
	if s.options.Adopt != nil {
		for _, reference := range entry.references {
			s.options.Adopt(reference)
		}
	}
	s.lastDigest = entry.digest
	return entry.file.usable()
}

// reapplyEdits adds the inserted messages, and replaces the replaced blocks.
func (s *Session) reapplyEdits(ctx context.Context, byID map[int]pluginapi.Message) error {
	numbers := slices.Concat(slices.Collect(maps.Values(s.head.Edited))...)
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	records, err := s.readRecords(ctx, s.manager.store, numbers)
	for i, r := range records {
		for _, e := range r.Edits {
			if !slices.Contains(s.head.Edited[e.id()], numbers[i]) || e.Redacted != s.redacted[e.id()] {
				continue
			}
			if err := reapply(e, byID); err != nil {
				s.warnings = append(s.warnings, s.records().key(numbers[i])+" has an edit that no longer fits, and is left out: "+err.Error())
			}
		}
	}
	return err
}

func reapply(e editRecord, byID map[int]pluginapi.Message) error {
	m, ok := byID[e.id()]
	switch {
	case e.Op == pluginapi.EditInsert && e.id() < 0:
		content, err := history.Normalize(e.Role, e.Content)
		if err != nil {
			return err
		}
		byID[e.id()] = pluginapi.Message{ID: e.id(), Role: e.Role, Content: content}
	case e.Op == pluginapi.EditReplace && ok:
		edited, err := history.New([]pluginapi.Message{m}, 0).With([]pluginapi.Edit{{Op: e.Op, ID: m.ID, Index: e.Index, Content: e.Content}})
		if err != nil {
			return err
		}
		byID[m.ID] = edited.Messages()[0]
	}
	return nil
}

// noticeMessage keeps up what the head says about the log's messages.
func (s *Session) noticeMessage(m pluginapi.Message) {
	if m.ID >= 0 && strands.CanOpen(m) {
		s.prompts = append(s.prompts, m.ID)
		if s.head.Title == "" {
			s.head.Title = titleOf(m)
		}
	}
}

// catchUp brings into the view what has happened since the head was written.
func (s *Session) catchUp(ctx context.Context) error {
	entries, err := s.readMessages(ctx, s.manager.store, s.news())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if s.admit(entry) {
			s.noticeMessage(s.view.Append(entry.Message.Message))
		}
	}
	s.behind = len(entries) > 0
	s.head.Next = s.next()
	if s.listed != nil {
		s.head.Gaps = gapsIn(s.listed, s.head.Next)
	}
	return cmp.Or(s.followTrim(), s.followSummary())
}

// followTrim hides what Strands has trimmed. Inserted messages stay, since
// Strands has never seen them.
func (s *Session) followTrim() error {
	start := s.trimmedBelow()
	if start == 0 {
		return nil
	}
	var hides []pluginapi.Edit
	inRun := false
	for _, m := range s.view.Messages() {
		trimmed := 0 <= m.ID && m.ID < start
		if trimmed && inRun {
			hides[len(hides)-1].To = m.ID
		} else if trimmed {
			hides = append(hides, pluginapi.Edit{Op: pluginapi.EditHide, From: m.ID, To: m.ID})
		}
		inRun = trimmed
	}
	s.forgetDamagedBelow(start)
	s.head.Strands.Start, s.behind = start, true
	return s.Edit(strandsAuthor, hides)
}

// followSummary puts Strands' new summary first, in the place of its last one.
func (s *Session) followSummary() error {
	summary, digest, ok := s.newSummary()
	if !ok {
		return nil
	}
	edits := []pluginapi.Edit{{Op: pluginapi.EditInsert, Role: summary.Role, Content: summary.Content, AtEnd: true}}
	for i, m := range s.view.Messages() {
		if i == 0 {
			edits[0].ID, edits[0].AtEnd = m.ID, false
		}
		if m.ID < 0 && m.ID == s.head.Strands.SummaryID {
			edits = append(edits, pluginapi.Edit{Op: pluginapi.EditHide, From: m.ID, To: m.ID})
		}
	}
	insert := len(s.pending.Edits)
	if err := s.Edit(strandsAuthor, edits); err != nil {
		return err
	}
	s.pending.Edits[insert].Summary = digest
	return nil
}
