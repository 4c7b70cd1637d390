package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/internal/storage/strands"
)

// The authors of the changes that a session makes itself.
const (
	initialAuthor = "initial"
	strandsAuthor = "strands"
)

// Options says which session a turn runs in.
type Options struct {
	// ID is empty for a run with no session: only user: and app: state is stored.
	ID string
	// Agent is "default" if empty.
	Agent string
	// App and User, if empty, are the session's, or "default" for a new one.
	// Another user than the session's is ErrOtherUser.
	App, User string
	// InitialState sets, for a new agent, the keys that have no value yet.
	InitialState map[string]json.RawMessage
	// Wait is how long to wait for another turn to end, before ErrBusy.
	Wait time.Duration
	// OnWait is called once, if there is any waiting.
	OnWait func()
	// Warn is told of damage that was worked around.
	Warn func(string)
	// Adopt is called, at least once, for each artifact that Strands' offloader
	// stored from a tool result of this agent. Each new process calls it again
	// for the live messages, so a failure is not final.
	Adopt func(reference string)
	// Keep leaves an unfinished turn as it is. A paused one always stays.
	Keep bool

	// Within makes it an inner conversation of that session, under the name Key.
	Within      *Session
	Key         string
	SharesState bool
}

// Begin takes a session's lock, and creates or restores it. The caller must End
// the session that it gets.
func (m *Manager) Begin(ctx context.Context, options Options) (*Session, error) {
	if options.Within != nil {
		return m.beginInner(ctx, options)
	}
	l := layout{options.ID, cmp.Or(options.Agent, defaultID)}
	if err := cmp.Or(names.CheckID("session", cmp.Or(l.id, defaultID)), names.CheckID("agent", l.agentID), names.CheckID("user", cmp.Or(options.User, defaultID))); err != nil {
		return nil, err
	}
	s := &Session{manager: m, options: options, snapshot: &snapshot{layout: l}, redacted: map[int]bool{}}
	if l.id == "" {
		s.head.owner = owner{cmp.Or(options.User, defaultID), cmp.Or(options.App, defaultID)}
		if err := s.loadState(ctx); err != nil {
			return nil, err
		}
		if err := s.setInitialState(ctx); err != nil {
			return nil, err
		}
		return s, nil
	}
	var err error
	if s.hold, err = m.lock(ctx, l.id, options.Wait, options.OnWait); err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(s.fail("open", err), s.hold.release(ctx))
	}
	return s, nil
}

// open reads everything before it writes anything, so that a session which it
// refuses stays untouched.
func (s *Session) open(ctx context.Context) error {
	var files sessionFiles
	l, from := s.layout, s.manager.store
	var stored *snapshot
	var theirs mirror
	err := together(func() (err error) {
		theirs, err = l.readMirror(ctx, from)
		return err
	}, func() (err error) {
		files, err = l.readSessionFiles(ctx, from)
		return err
	}, func() (err error) {
		stored, err = l.readSnapshot(ctx, from)
		return err
	})
	if err != nil {
		return err
	}
	s.snapshot = stored
	s.created = !files.strands.found && !files.ownerFile.found && !s.agentFile.found && !s.headFile.found
	if err := s.checkOwner(files); err != nil {
		return err
	}
	if err := s.followMirror(ctx, theirs); err != nil {
		return err
	}
	if err := together(func() error { return s.loadState(ctx) }, func() error { return s.restoreView(ctx) }); err != nil {
		return err
	}
	hadNews, hadProgress := len(s.news()) > 0, s.head.Turn != nil
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if err := s.repairFiles(ctx, files); err != nil {
		return err
	}
	if s.findUnfinished(hadNews); !s.options.Keep && len(s.Pending()) == 0 {
		if err := s.abandon(ctx, hadProgress); err != nil {
			return err
		}
	}
	if err := s.setInitialState(ctx); err != nil {
		return err
	}
	s.pending.Started, s.pending.First = now(), s.head.Next
	for _, warning := range s.warnings {
		s.warn(warning)
	}
	return nil
}

func (s *Session) checkOwner(files sessionFiles) error {
	known := cmp.Or(files.owner.owner, s.head.owner)
	switch {
	case files.owner.Removing:
		return errRemoving
	case files.ownerFile.damage != nil && known.User == "":
		return fmt.Errorf("%s, so the session's user is unknown; repair the file, or delete it to give the session to the next turn's user", files.ownerFile.flaw())
	case known.User != "" && s.options.User != "" && s.options.User != known.User:
		return fmt.Errorf("%w than %q; continue it as its own user, or use another session id", ErrOtherUser, s.options.User)
	}
	s.head.owner = owner{cmp.Or(known.User, s.options.User, defaultID), cmp.Or(s.options.App, known.App, defaultID)}
	return nil
}

func (s *Session) loadState(ctx context.Context) error {
	own, found := s.storedState()
	s.state, s.isNew = state.New(s.manager.store, s.head.App, s.head.User, own), !found
	return s.state.Refresh(ctx)
}

func (s *Session) setInitialState(ctx context.Context) error {
	if !s.isNew {
		return nil
	}
	changes, err := s.state.SetDefaults(ctx, initialAuthor, s.options.InitialState)
	s.recordChanges(changes)
	return err
}

// repairFiles writes the session's own two files where they are new or
// damaged, and keeps a copy of each damaged file that is going to be replaced.
func (s *Session) repairFiles(ctx context.Context, files sessionFiles) error {
	for _, f := range []file{files.strands, files.ownerFile, s.agentFile, s.headFile} {
		if f.damage == nil {
			continue
		}
		if err := writeFile(ctx, s.hold, f.backupKey(), f.data); err != nil {
			return err
		}
		s.warnings = append(s.warnings, "the damaged "+f.key+" is replaced, and kept as "+f.backupKey())
		s.dirty = true
	}
	// First, because Strands cannot open a session's folder without it.
	if !files.strands.usable() {
		if err := writeFile(ctx, s.hold, s.sessionKey(), strands.EncodeSession(s.id, now())); err != nil {
			return err
		}
	}
	if files.owner.owner == s.head.owner {
		return nil
	}
	_, err := writeOwn(ctx, s.hold, s.ownerKey(), ownerFile{Version: formatVersion, owner: s.head.owner})
	return err
}
