package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	formatVersion  = 1
	cleanupTimeout = 10 * time.Second
)

// sharedFile stores one shared scope. Keys keep their prefix.
type sharedFile struct {
	Version int    `json:"version"`
	Values  values `json:"values"`
}

func (s *State) key(sc scope) string {
	folder := "state/app_" + stores.EscapeSegment(s.app)
	if sc == appScope {
		return folder + "/app.json"
	}
	return folder + "/user_" + stores.EscapeSegment(s.user) + ".json"
}

// Refresh reads the shared scopes from the store.
func (s *State) Refresh(ctx context.Context) error {
	var userErr error
	var user sync.WaitGroup
	user.Go(func() { userErr = s.read(ctx, userScope) })
	appErr := s.read(ctx, appScope)
	user.Wait()
	return errors.Join(userErr, appErr)
}

func (s *State) read(ctx context.Context, sc scope) error {
	object, err := s.store.Get(ctx, s.key(sc))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("read %s state: %w", sc, err)
	}
	current, err := s.decode(sc, object.Data)
	if err == nil {
		s.scopes[sc] = current
	}
	return err
}

func (s *State) decode(sc scope, data []byte) (values, error) {
	var file sharedFile
	if data == nil {
		return nil, nil
	}
	if err := rawjson.UnmarshalVersioned(data, formatVersion, &file); errors.Is(err, rawjson.ErrNewerFormat) {
		return nil, fmt.Errorf("%s: %w", s.key(sc), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); repair it, or delete it to start with empty %s state", s.key(sc), err, sc)
	}
	rawjson.Compact(file.Values)
	return file.Values, nil
}

// errUnchanged ends an update that has nothing to write.
var errUnchanged = errors.New("unchanged")

// update changes one shared scope atomically, and returns what it held before.
func (s *State) update(ctx context.Context, sc scope, change func(values) (values, error)) (before values, err error) {
	var after values
	var refusal error
	err = stores.Update(ctx, s.store, s.key(sc), func(old []byte) ([]byte, error) {
		if before, refusal = s.decode(sc, old); refusal != nil {
			return nil, refusal
		}
		if after, refusal = change(before); refusal != nil {
			return nil, refusal
		}
		data, err := rawjson.Marshal(sharedFile{formatVersion, after})
		if err == nil && bytes.Equal(data, old) {
			err = errUnchanged
		}
		return data, err
	})
	if refusal != nil {
		return nil, refusal
	}
	if err != nil && !errors.Is(err, errUnchanged) {
		return nil, fmt.Errorf("store %s state: %w", sc, err)
	}
	s.scopes[sc] = after
	return before, nil
}

// applyShared writes the batch's shared keys. The two scopes are two objects,
// so a batch with both is tried out first, and undone if the second write
// still fails. It returns the changes that stand in spite of an error.
func (s *State) applyShared(ctx context.Context, b *batch) (standing []Change, err error) {
	write := func(sc scope) (values, error) {
		return s.update(ctx, sc, func(current values) (values, error) { return b.evaluate(sc, current) })
	}
	switch user, app := b.touches(userScope), b.touches(appScope); {
	case !user && !app:
		return nil, nil
	case !app:
		_, err = write(userScope)
		return nil, err
	case !user:
		_, err = write(appScope)
		return nil, err
	}
	// Such batches take turns: otherwise each would make the others' second
	// write conflict, and then build on the first write that they have to undo.
	if slices.ContainsFunc(b.changes, func(c pluginapi.StateChange) bool {
		return c.Op == pluginapi.OpCompareAndSet && scopeOf(c.Key) == appScope
	}) {
		unlock, err := s.lockApp(ctx)
		if err != nil {
			return nil, fmt.Errorf("lock app state: %w", err)
		}
		defer unlock()
	}
	if err := s.read(ctx, appScope); err != nil {
		return nil, err
	}
	if _, err := b.evaluate(appScope, s.scopes[appScope]); err != nil {
		return nil, err
	}
	before, err := write(userScope)
	if err != nil {
		return nil, err
	}
	if _, err = write(appScope); err == nil {
		return nil, nil
	}
	for _, change := range b.outcomes {
		if scopeOf(change.Key) == userScope {
			standing = append(standing, change)
		}
	}
	if s.undo(ctx, b, before, s.scopes[userScope]) == nil {
		return nil, err
	}
	// Not wrapped: a rerun after ErrConflict would apply the user keys twice.
	return standing, fmt.Errorf("the user: keys were stored, but the app: keys were not: %s", err.Error())
}

func (s *State) lockApp(ctx context.Context) (unlock func(), err error) {
	backoff := keys.Backoff{Step: 2 * time.Millisecond, Max: 250 * time.Millisecond}
	lock, err := s.store.Lock(ctx, s.key(appScope))
	for errors.Is(err, store.ErrLocked) {
		if err = backoff.Wait(ctx); err == nil {
			lock, err = s.store.Lock(ctx, s.key(appScope))
		}
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = lock.Unlock(ctx) // a lock that cannot be freed ends with its holder
	}, err
}

// undo takes back the batch's write to the user scope. A key that another
// session has changed since can be put right only if the batch just added to it.
func (s *State) undo(ctx context.Context, b *batch, before, after values) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_, err := s.update(ctx, userScope, func(current values) (_ values, err error) {
		undone := values{}
		maps.Copy(undone, current)
		for _, c := range b.changes {
			switch {
			case scopeOf(c.Key) != userScope:
			case equal(current[c.Key], after[c.Key]):
				put(undone, c.Key, before[c.Key])
			case c.Op != pluginapi.OpAdd:
				return nil, ErrConflict
			default:
				if undone[c.Key], err = add(undone[c.Key], negate(c.Value)); err != nil {
					return nil, err
				}
			}
		}
		return undone, nil
	})
	return err
}
