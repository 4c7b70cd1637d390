package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// sessionFiles are the two files that belong to a session as a whole.
type sessionFiles struct {
	created   time.Time
	owner     ownerFile
	strands   file
	ownerFile file
}

func (l layout) readSessionFiles(ctx context.Context, from store.Store) (s sessionFiles, err error) {
	var storedID string
	err = together(func() (err error) {
		s.strands, err = readFile(ctx, from, l.sessionKey(), func(data []byte) (err error) {
			storedID, s.created, err = strands.DecodeSession(data)
			return err
		})
		return err
	}, func() (err error) {
		s.ownerFile, err = readOwn(ctx, from, l.ownerKey(), &s.owner)
		return err
	})
	// Where file names ignore case, two such ids would share files but not a lock.
	if err == nil && storedID != l.id && strings.EqualFold(storedID, l.id) {
		err = fmt.Errorf("%w: %s belongs to session %q; use that spelling, or another id", names.ErrInvalidID, l.sessionKey(), storedID)
	}
	return s, err
}

// snapshot is what the store has for one agent, short of the messages. Reading
// it changes nothing, and works around damage.
type snapshot struct {
	layout
	// from is the store that it was read from.
	from      store.Store
	head      head
	agent     *strands.Agent // as in the file, or a new one if that is not usable
	headFile  file
	agentFile file
	// listed holds the ids of all message files, or is nil if the head is
	// complete and nobody has asked for them.
	listed   []int
	warnings []string
}

func (l layout) readSnapshot(ctx context.Context, from store.Store) (*snapshot, error) {
	s := &snapshot{layout: l, from: from}
	// The reverse of a commit's order, so that a reader without the lock never
	// takes that commit's agent.json for a change by Strands.
	var err error
	s.agentFile, err = readFile(ctx, from, l.agentKey(), func(data []byte) (err error) {
		s.agent, err = strands.DecodeAgent(l.agentID, data)
		return err
	})
	if err != nil {
		return nil, err
	}
	if s.headFile, err = readOwn(ctx, from, l.headKey(), &s.head); err != nil {
		return nil, err
	}
	rawjson.Compact(s.head.State)
	for _, private := range s.head.Private {
		rawjson.Compact(private)
	}
	if !s.agentFile.usable() {
		s.agent = strands.NewAgent(l.agentID, now())
		s.warnOfAgentFile()
	}
	if !s.headFile.usable() {
		return s, s.rebuildHead(ctx, from)
	}
	if news, err := s.hasNews(ctx, from); err != nil || !news {
		return s, err
	}
	return s, s.list(ctx, from)
}

func (s *snapshot) warnOfAgentFile() {
	switch {
	case s.headFile.usable() && (s.agentFile.found || !s.headIsNewer()):
		s.warnings = append(s.warnings, s.agentFile.flaw()+"; using the state that agenthost last stored")
	case s.agentFile.found:
		s.warnings = append(s.warnings, s.agentFile.flaw()+"; the session's state starts anew")
	}
}

// hasNews probes for messages past the head's end, which Strands or a turn
// that did not end has added. The second probe steps over one lost file.
func (s *snapshot) hasNews(ctx context.Context, from store.Store) (bool, error) {
	if s.strandsTrimmed() {
		return true, nil
	}
	probes, err := stores.ReadEach(ctx, []int{s.head.Next, s.head.Next + 1}, func(ctx context.Context, id int) (file, error) {
		return readFile(ctx, from, s.messages().key(id), anyContent)
	})
	return slices.ContainsFunc(probes, file.usable), err
}

func (s *snapshot) list(ctx context.Context, from store.Store) (err error) {
	if s.listed == nil {
		s.listed, err = s.messages().list(ctx, from)
	}
	return err
}

// news returns the ids of the messages that the head does not know.
func (s *snapshot) news() []int {
	known, _ := slices.BinarySearch(s.listed, s.head.Next)
	return s.listed[known:]
}

// next is the first id that was never used.
func (s *snapshot) next() int {
	if news := s.news(); len(news) > 0 {
		return news[len(news)-1] + 1
	}
	return s.head.Next
}

func (s *snapshot) headIsNewer() bool {
	return s.headFile.usable() && (s.agentFile.damage != nil || s.agentFile.digest() == s.head.Strands.Supersedes)
}

// storedState returns the session's own state, or false for a new agent.
func (s *snapshot) storedState() (values, bool) {
	if s.agentFile.usable() && !s.headIsNewer() {
		return s.agent.State, true
	}
	return s.head.State, s.headFile.usable()
}

func (s *snapshot) strandsTrimmed() bool {
	return !s.headIsNewer() && s.agent.Removed > s.head.Strands.Removed
}

// trimmedBelow returns the id below which Strands has trimmed the history
// since the head was written, or 0.
func (s *snapshot) trimmedBelow() int {
	switch {
	case !s.strandsTrimmed():
		return 0
	case s.agent.Removed < len(s.listed):
		return s.listed[s.agent.Removed]
	}
	return s.next()
}

// newSummary returns a summary that Strands has written since the head.
func (s *snapshot) newSummary() (summary pluginapi.Message, digest string, ok bool) {
	if summary, ok = s.agent.Summary(); ok {
		data, _ := rawjson.Marshal(summary)
		digest = keys.Digest(data)
	}
	return summary, digest, ok && digest != s.head.Strands.Summary
}
