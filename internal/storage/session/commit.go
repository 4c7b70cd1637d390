package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

// Commit makes state, edits and private stores durable. It writes nothing if
// none has changed. After an error it can be called again.
func (s *Session) Commit(ctx context.Context) error {
	if s.hold == nil || !s.dirty {
		return nil
	}
	return s.fail("save", s.commit(ctx))
}

// End commits, stores the turn's record and frees the session, even if ctx is
// cancelled. An empty record is for a turn that only read or set state. Further
// calls do nothing.
func (s *Session) End(ctx context.Context, record TurnRecord) error {
	if s.hold == nil || s.ended {
		return nil
	}
	s.ended = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	var err error
	if s.Discarded() {
		err = stores.DeleteAll(ctx, s.manager.store, s.hold, s.folder())
	} else if s.dirty || s.behind || record.StopReason != "" || record.Error != "" || len(record.Cycles) > 0 {
		if s.pending.End = &record; record.StopReason == pluginapi.StopEndTurn {
			s.head.Stopped = ""
		} else {
			s.head.Stopped = cmp.Or(record.StopReason, s.head.Stopped)
		}
		err = s.commit(ctx)
	}
	if err == nil && len(s.Pending()) == 0 { // Strands would run a call that waits for approval
		s.dropInner(ctx)
		if err := s.push(ctx); err != nil {
			s.warn("Strands will not see this turn, as " + s.mirrorKey() + " was not written: " + err.Error())
		}
	}
	if err == nil && len(s.warnings) == 0 && !s.Discarded() && s.headFile.usable() {
		s.manager.views.put(&cachedView{layout: s.layout, headDigest: s.headFile.digest(), lastDigest: s.lastDigest, messages: s.view.Messages(), redacted: s.redacted})
	}
	// The turn is safe by now, and a lock that cannot be freed ends with its holder.
	if unlockErr := s.hold.release(ctx); unlockErr != nil && !errors.Is(unlockErr, store.ErrLockLost) {
		s.warn(s.fail("unlock", unlockErr).Error())
	}
	return s.fail("save", err)
}

// Refuse says that the turn never began, so a session that it created is not kept.
func (s *Session) Refuse() { s.refused = true }

// Discarded reports whether End leaves no session.
func (s *Session) Discarded() bool { return s.created && s.refused && s.head.Next == 0 }

// commit writes the journal's record, the head and agent.json, in that order.
// A record counts only once a head includes it, and a restore makes up for an
// agent.json that was not written.
func (s *Session) commit(ctx context.Context) (err error) {
	s.dirty = true
	if len(s.pending.Edits) > 0 || len(s.pending.State) > 0 || s.pending.End != nil {
		s.pending.Version, s.pending.Time, s.pending.Next = formatVersion, now(), s.head.Next
		if _, err := writeOwn(ctx, s.hold, s.records().key(s.head.Records), s.pending); err != nil {
			return err
		}
		for _, e := range s.pending.Edits {
			s.head.track(s.head.Records, e)
		}
		s.head.Records++
		s.pending.Edits, s.pending.State, s.pending.Speakers, s.pending.End = nil, nil, nil, nil
	}
	s.updateHead()
	if s.headFile, err = writeOwn(ctx, s.hold, s.headKey(), s.head); err != nil {
		return err
	}
	if !s.agentFile.usable() || s.agentOutdated || s.agent.Removed != s.head.Strands.Removed || !sameValues(s.agent.State, s.head.State) {
		s.agent.Removed = s.head.Strands.Removed
		if err := s.writeAgent(ctx); err != nil {
			return err
		}
	}
	s.dirty, s.behind = false, false
	return nil
}

func (s *Session) updateHead() {
	h := &s.head
	live := s.liveIDs()
	h.Version, h.Updated, h.Live, h.Inserted, h.State = formatVersion, now(), rangesOf(live), s.view.Inserted(), s.state.Session()
	maps.DeleteFunc(h.Edited, func(id int, _ []int) bool { return !h.Live.contains(id) })
	if s.agent.Slides() {
		h.Strands.Start = max(h.Strands.Start, s.startForStrands())
	}
	h.Strands.Removed = h.Strands.Start - h.Gaps.countBelow(h.Strands.Start)
	h.Strands.Supersedes = s.agentFile.digest()
}

// liveIDs returns the ids of the view, with the damaged messages in their places.
func (s *Session) liveIDs() []int {
	var ids []int
	damaged := s.damaged
	for _, m := range s.view.Messages() {
		for len(damaged) > 0 && damaged[0] < m.ID {
			ids, damaged = append(ids, damaged[0]), damaged[1:]
		}
		ids = append(ids, m.ID)
	}
	return append(ids, damaged...)
}

// startForStrands returns a message from which Strands gets all that the view
// has. It is a prompt, because a provider takes no other first message, and
// because Strands starts its ids again if it loads nothing. If the view starts
// with an inserted message, such as a summary, Strands keeps the originals.
func (s *Session) startForStrands() int {
	first := pluginapi.Message{ID: s.head.Next}
	if messages := s.view.Messages(); len(messages) > 0 {
		first = messages[0]
	}
	after, _ := slices.BinarySearch(s.prompts, first.ID+1)
	if after == 0 {
		return 0
	}
	return s.prompts[after-1]
}

func (s *Session) writeAgent(ctx context.Context) error {
	s.agentOutdated = true
	// Strands cannot open an agent that has no messages folder.
	if s.head.Next == 0 && !s.agentFile.found {
		if _, err := s.hold.Put(ctx, s.messages().folder+"keep", nil, store.PutOptions{}); err != nil {
			return err
		}
	}
	s.agent.State = s.state.Session()
	data, err := s.agent.Encode(now())
	if err == nil {
		err = writeFile(ctx, s.hold, s.agentKey(), data)
	}
	if err == nil {
		s.agentFile, s.agentOutdated = file{key: s.agentKey(), found: true, data: data}, false
	}
	return err
}
