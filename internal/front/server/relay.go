package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/jsonline"
)

const (
	// relayFolder has the format's version in its name.
	relayFolder   = "x-relay-1/"
	commandSuffix = ".command.json"
	outcomeSuffix = ".outcome.json"

	relayInterval = 300 * time.Millisecond
	relayPatience = 10 * time.Second
	// What is older than relayLitter was left by a replica that died.
	relayLitter   = 10 * time.Minute
	parallelPosts = 8
)

var (
	errNoTurn  = refuse(http.StatusConflict, "no turn of this session is running")
	errNoReply = refuse(http.StatusConflict, "a turn of this session is running in a process that does not answer, such as agenthost run")
)

// relay carries commands to the replica that runs a turn, through the one thing
// that replicas share: the store. It costs a replica one listing per interval,
// however many turns it has in flight, and nothing while it has none.
type relay struct {
	sessions *host.Sessions
	flights  *flights
	log      *slog.Logger
	ended    <-chan struct{}
}

func mailbox(session string) string {
	digest := sha256.Sum256([]byte(session))
	return relayFolder + hex.EncodeToString(digest[:12])
}

// send posts a command, and waits for its outcome.
func (r *relay) send(ctx context.Context, c command) (outcome, error) {
	if _, err := r.sessions.User(ctx, c.Session); err != nil {
		return outcome{}, err
	}
	if err := r.expectTurn(ctx, c); err != nil {
		return outcome{}, err
	}
	shared, key := r.sessions.Store(), mailbox(c.Session)+"-"+rand.Text()
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relayPatience)
		defer cancel()
		// What stays behind is cleared away as litter.
		_ = errors.Join(shared.Delete(ctx, key+commandSuffix), shared.Delete(ctx, key+outcomeSuffix))
	}()
	if err := r.put(ctx, key+commandSuffix, c); err != nil {
		return outcome{}, err
	}

	var gone error
	for looks, deadline := 1, time.Now().Add(relayPatience); time.Now().Before(deadline); looks++ {
		select {
		case <-time.After(relayInterval / 3):
		case <-r.ended:
			return outcome{}, errStopping
		case <-ctx.Done():
			return outcome{}, ctx.Err()
		}
		var answer outcome
		if err := r.get(ctx, key+outcomeSuffix, &answer); err == nil {
			return answer.split()
		} else if !errors.Is(err, store.ErrNotFound) {
			return outcome{}, err
		}
		// One more round after the turn has gone: this command may be what ended it.
		if looks%6 == 0 {
			if gone != nil {
				return outcome{}, gone
			}
			gone = r.expectTurn(ctx, c)
		}
	}
	return outcome{}, errNoReply
}

func (r *relay) expectTurn(ctx context.Context, c command) error {
	if c.Turn != "" {
		return nil // its last events are wanted even if it has ended
	}
	busy, err := r.sessions.Busy(ctx, c.Session)
	if err == nil && !busy {
		return errNoTurn
	}
	return err
}

// serve obeys the commands for this replica's turns, until ctx ends.
func (r *relay) serve(ctx context.Context) {
	ticker := time.NewTicker(relayInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		err := r.collect(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			r.log.Warn("cannot hear from other replicas", "error", err)
		}
		failing = err != nil
	}
}

func (r *relay) collect(ctx context.Context) error {
	sessions := r.flights.sessions()
	if len(sessions) == 0 {
		return nil
	}
	page, err := r.sessions.Store().List(ctx, store.Query{Prefix: relayFolder})
	if err != nil || len(page.Entries) == 0 {
		return err
	}
	ours := map[string]bool{}
	for _, session := range sessions {
		ours[mailbox(session)] = true
	}
	var group errgroup.Group
	group.SetLimit(parallelPosts)
	for _, entry := range page.Entries {
		key, isCommand := strings.CutSuffix(entry.Key, commandSuffix)
		switch {
		case time.Since(entry.Modified) > relayLitter:
			group.Go(func() error { return r.sessions.Store().Delete(ctx, entry.Key) })
		case isCommand && ours[key[:strings.LastIndex(key, "-")]]:
			group.Go(func() error { return r.answer(ctx, key) })
		}
	}
	return group.Wait()
}

func (r *relay) answer(ctx context.Context, key string) error {
	var c command
	if err := r.get(ctx, key+commandSuffix, &c); errors.Is(err, store.ErrNotFound) {
		return nil // its sender has given up
	} else if err != nil {
		return err
	}
	f := r.flights.current(c.Session)
	if c.Turn != "" {
		f = r.flights.find(c.Session, c.Turn)
	}
	if f == nil {
		return nil // ours only waits for the session
	}
	// Taken away first, so that a cancel cannot strike the next turn too.
	if err := r.sessions.Store().Delete(ctx, key+commandSuffix); err != nil {
		return err
	}
	return r.put(ctx, key+outcomeSuffix, f.obey(c))
}

func (r *relay) put(ctx context.Context, key string, value any) error {
	data, err := jsonline.Marshal(value)
	if err == nil {
		_, err = r.sessions.Store().Put(ctx, key, data, store.PutOptions{ContentType: "application/json"})
	}
	return err
}

func (r *relay) get(ctx context.Context, key string, into any) error {
	object, err := r.sessions.Store().Get(ctx, key)
	if err != nil {
		return err
	}
	return json.Unmarshal(object.Data, into)
}
