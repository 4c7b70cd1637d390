package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
	"github.com/agenthost/agenthost/internal/storage/strands"
)

// A mirror is the file in which Strands' SnapshotSessionManager keeps an agent.
// What is new in it becomes files of the log, as if the older manager had written
// them, and a turn's messages are added to it.
type mirror struct {
	*strands.Snapshot
	file file
	link link
	// displaces says that it has taken the place of another conversation.
	displaces bool
}

// link says when the two last agreed.
type link struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	// Next is the first message that the mirror lacks.
	Next int `json:"next"`
}

func (*link) check() error { return nil }

func (l layout) readMirror(ctx context.Context, from store.Store) (m mirror, err error) {
	m.file, err = readFile(ctx, from, l.mirrorKey(), func(data []byte) (err error) {
		m.Snapshot, err = strands.DecodeSnapshot(data)
		return err
	})
	if errors.Is(err, keys.ErrInvalid) { // an id that is no file name without our prefix
		return m, nil
	}
	if err == nil && m.file.found {
		_, err = readOwn(ctx, from, l.linkKey(), &m.link)
	}
	return m, err
}

// followMirror takes in what Strands has done since the two agreed.
func (s *Session) followMirror(ctx context.Context, m mirror) error {
	switch {
	case !m.file.found:
		return nil
	case !m.file.usable() && s.next() == 0:
		return fmt.Errorf("%s; repair it, or use another session id", m.file.flaw())
	case !m.file.usable():
		s.warnings = append(s.warnings, m.file.flaw()+"; the conversation goes on without what Strands last did")
		return nil
	case m.link.Digest == m.file.digest():
		s.mirror = &m
		return nil
	}
	switch err := s.pull(ctx, s.manager.store, s.hold, &m); {
	case errors.Is(err, errOlderMirror):
		s.warnings = append(s.warnings, m.file.key+" "+err.Error())
		return nil
	case err != nil:
		return err
	}
	owner := s.head.owner
	stored, err := s.readSnapshot(ctx, s.manager.store)
	if err == nil {
		s.snapshot, s.mirror, s.created = stored, &m, false
		if s.head.owner = owner; m.displaces {
			s.warnings = append(s.warnings, m.file.key+" is another and newer conversation of this id, and is continued; the earlier one stays in the log, hidden")
		}
	}
	return err
}

var errOlderMirror = errors.New("is another and older conversation of this id, and is left aside; delete it, or this session, to end this warning")

// pull makes the log end with the mirror's messages, and hides those before them.
// After a crash it can be repeated.
func (s *snapshot) pull(ctx context.Context, from store.Store, to store.Writer, m *mirror) error {
	if err := s.list(ctx, from); err != nil {
		return err
	}
	tail, err := s.rawMessages(ctx, from, s.listed[max(len(s.listed)-m.Len(), 0):])
	if err != nil {
		return err
	}
	known, next := m.Overlap(tail), s.next()
	if m.displaces = known == 0 && m.link.Digest == "" && next > 0; m.displaces && m.Created.Before(s.head.Updated) {
		return errOlderMirror
	}
	state := values{}
	if m.link.Digest == "" { // Strands cannot have removed what it never saw
		ours, _ := s.storedState()
		maps.Copy(state, ours)
	}
	maps.Copy(state, m.State)
	for i := known; i < m.Len(); i, next = i+1, next+1 {
		if _, err := to.Put(ctx, s.messages().key(next), m.MessageFile(i, next), store.PutOptions{IfAbsent: true, ContentType: jsonType}); err != nil {
			return err
		}
	}
	s.agent.State, s.agent.Removed = state, max(len(s.listed)-known, s.agent.Removed)
	data, err := s.agent.Encode(now())
	if err == nil {
		err = writeFile(ctx, to, s.agentKey(), data)
	}
	if m.link = (link{formatVersion, m.file.digest(), next}); err == nil {
		_, err = writeOwn(ctx, to, s.linkKey(), m.link)
	}
	return err
}

// push adds to the mirror what it lacks.
func (s *Session) push(ctx context.Context) error {
	m := s.mirror
	if m == nil || m.link.Next >= s.head.Next && sameValues(m.State, s.state.Session()) {
		return nil
	}
	if latest, err := readFile(ctx, s.manager.store, m.file.key, anyContent); err != nil {
		return err
	} else if latest.digest() != m.file.digest() {
		return errors.New("it changed during this turn")
	}
	files, err := s.rawMessages(ctx, s.manager.store, ranges{{m.link.Next, s.head.Next - 1}}.ids())
	if err != nil {
		return err
	}
	data := m.Extend(files, s.state.Session(), now())
	if err := writeFile(ctx, s.hold, m.file.key, data); err != nil {
		return err
	}
	_, err = writeOwn(ctx, s.hold, s.linkKey(), link{formatVersion, keys.Digest(data), s.head.Next})
	return err
}

func (l layout) rawMessages(ctx context.Context, from store.Store, ids []int) ([][]byte, error) {
	return stores.ReadEach(ctx, ids, func(ctx context.Context, id int) ([]byte, error) {
		f, err := readFile(ctx, from, l.messages().key(id), anyContent)
		return f.data, err
	})
}

// mirroredAgents returns those that have a mirror, and when the last was written.
func (l layout) mirroredAgents(ctx context.Context, from store.Store) (agents []string, modified time.Time, _ error) {
	for entry, err := range stores.Walk(ctx, from, store.Query{Prefix: l.mirrorAgents()}) {
		if errors.Is(err, keys.ErrInvalid) {
			break
		} else if err != nil {
			return nil, modified, err
		}
		if agent, ok := strings.CutSuffix(strings.TrimPrefix(entry.Key, l.mirrorAgents()), mirrorSuffix); ok && names.CheckID("agent", agent) == nil {
			agents, modified = append(agents, agent), latest(modified, entry.Modified.UTC())
		}
	}
	slices.Sort(agents)
	return agents, modified, nil
}

// preview describes a session that has only mirrors, from a copy in memory.
func (m *Manager) preview(ctx context.Context, id string, agents []string) (Info, []*snapshot, error) {
	scratch, problem := stores.NewMemory(), ""
	created := now()
	for _, agent := range agents {
		l := layout{id, agent}
		theirs, err := l.readMirror(ctx, m.store)
		if err != nil {
			return Info{}, nil, err
		}
		if !theirs.file.usable() {
			problem = theirs.file.flaw()
			continue
		}
		created = theirs.Created
		if err := (&snapshot{layout: l, agent: strands.NewAgent(agent, created)}).pull(ctx, scratch, scratch, &theirs); err != nil {
			return Info{}, nil, err
		}
	}
	if err := writeFile(ctx, scratch, layout{id: id}.sessionKey(), strands.EncodeSession(id, created)); err != nil {
		return Info{}, nil, err
	}
	info, snapshots, err := NewManager(scratch).describe(ctx, id)
	info.Problem = problem
	return info, snapshots, err
}
