package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

// An inner conversation is that of a step or a subagent. It is stored like any
// other, under the lock of the session that it serves, until that one's turn ends.

// borrowed is a lock that somebody else frees.
type borrowed struct{ store.Writer }

func (borrowed) Unlock(context.Context) error { return nil }

// beginInner is Begin for Options.Within. m has the shared scopes of its state.
func (m *Manager) beginInner(ctx context.Context, options Options) (_ *Session, err error) {
	outer := options.Within
	s := &Session{manager: NewManager(outer.manager.store), options: options, snapshot: &snapshot{}, redacted: map[int]bool{}}
	if outer.hold != nil {
		s.hold = &hold{borrowed{outer.hold}, func() {}}
		if s.snapshot, err = outer.inner(options.Key).readSnapshot(ctx, s.manager.store); err != nil {
			return nil, outer.fail("open", err)
		}
		hadNews := len(s.news()) > 0
		if err := cmp.Or(s.restoreView(ctx), s.catchUp(ctx)); err != nil {
			return nil, s.fail("open", err)
		}
		if len(s.warnings) > 0 { // with a part missing, it could repeat what it has done
			return nil, s.fail("open", errors.New(strings.Join(s.warnings, "; ")))
		}
		s.findUnfinished(hadNews)
		s.pending.Started, s.pending.First = now(), s.head.Next
	}
	s.head.owner = owner{outer.User(), cmp.Or(options.App, defaultID)}
	own, found := s.storedState()
	s.state, s.isNew = state.New(m.store, s.head.App, s.head.User, own), !found
	if options.SharesState {
		s.sharer, s.head.App = outer.stateHolder(), outer.App()
		return s, s.SetDefaults(ctx, options.InitialState)
	}
	if err := s.state.Refresh(ctx); err != nil {
		return nil, err
	}
	return s, s.setInitialState(ctx)
}

// dropInner deletes the inner conversations, once no turn needs them.
func (s *Session) dropInner(ctx context.Context) {
	if !s.hadInner || s.head.Turn != nil {
		return
	}
	if err := stores.DeleteAll(ctx, s.manager.store, s.hold, s.innerFolder()); err != nil {
		s.warn(s.fail("tidy", err).Error())
	}
}

func (s *Session) stateHolder() *Session { return cmp.Or(s.sharer, s) }

// The methods below may be called while steps run side by side.

// SharedState returns the state as it is now.
func (s *Session) SharedState() *state.State {
	holder := s.stateHolder()
	holder.sharing.Lock()
	defer holder.sharing.Unlock()
	return new(*holder.state) // its maps are replaced, never changed
}

// ChangeShared is ChangeState with a commit, so that no step's log claims a change which a crash lost.
func (s *Session) ChangeShared(ctx context.Context, author string, changes []pluginapi.StateChange) ([]state.Change, error) {
	return s.stateHolder().share(ctx, func(current *state.State) ([]state.Change, error) { return current.Apply(ctx, author, changes) })
}

// SetDefaults sets, and commits, those of the keys that have no value yet.
func (s *Session) SetDefaults(ctx context.Context, defaults map[string]json.RawMessage) error {
	if len(defaults) == 0 {
		return nil
	}
	_, err := s.stateHolder().share(ctx, func(current *state.State) ([]state.Change, error) {
		return current.SetDefaults(ctx, initialAuthor, defaults)
	})
	return err
}

func (s *Session) share(ctx context.Context, change func(*state.State) ([]state.Change, error)) ([]state.Change, error) {
	s.sharing.Lock()
	defer s.sharing.Unlock()
	applied, err := change(s.state)
	if s.recordChanges(applied); err != nil {
		return applied, err
	}
	return applied, s.Commit(ctx)
}

// Advance changes the progress, and commits.
func (s *Session) Advance(ctx context.Context, change func()) error {
	s.sharing.Lock()
	defer s.sharing.Unlock()
	change()
	return s.SaveProgress(ctx)
}
