package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// This file has the cheap reads that an index of sessions needs. None takes a lock.

// Identity tells a session from an earlier one that had its id.
type Identity struct {
	// A session that only Strands has run is the default user's, and has no App.
	User, App string
	Created   time.Time
}

// Outline says whose a session is, and how far its logs reach.
type Outline struct {
	Identity
	// Next is, by agent, the first message id that was never used.
	Next map[string]int
}

// Saying is the text blocks of a message.
type Saying struct {
	ID   int
	Role pluginapi.Role
	Text string
	Time time.Time
}

// Outline returns ErrNotFound also for a session that is being removed, or
// whose user cannot be told.
func (m *Manager) Outline(ctx context.Context, id string) (Outline, error) {
	return m.outline(ctx, id, true)
}

// Identify is Outline without the logs, and as a rule two reads.
func (m *Manager) Identify(ctx context.Context, id string) (Identity, error) {
	o, err := m.outline(ctx, id, false)
	return o.Identity, err
}

func (m *Manager) outline(ctx context.Context, id string, withLogs bool) (Outline, error) {
	if names.CheckID("session", id) != nil {
		return Outline{}, ErrNotFound
	}
	l := layout{id: id}
	files, err := l.readSessionFiles(ctx, m.store)
	known, next := files.owner.owner, map[string]int{}
	var agents []string
	if err == nil && (withLogs || known.User == "") {
		agents, err = l.agentIDs(ctx, m.store)
	}
	for _, agent := range agents {
		var s *snapshot
		if s, err = (layout{id, agent}).readSnapshot(ctx, m.store); err != nil {
			break
		}
		known, next[agent] = cmp.Or(known, s.head.owner), s.next()
	}
	if err == nil && !withLogs && !files.ownerFile.found && !files.strands.found {
		agents, _, err = l.mirroredAgents(ctx, m.store)
		files.strands.found = agents != nil
	}
	switch {
	case errors.Is(err, ErrNewerFormat), errors.Is(err, names.ErrInvalidID):
		return Outline{}, ErrNotFound
	case err != nil:
		return Outline{}, l.fail("read", err)
	case files.owner.Removing, known.User == "" && (files.ownerFile.found || !files.strands.found):
		return Outline{}, ErrNotFound
	}
	return Outline{Identity{cmp.Or(known.User, defaultID), known.App, files.created}, next}, nil
}

// Sayings returns those of an agent's messages with ids from first up to, not
// including, next. Messages without text, and damaged ones, are left out.
func (m *Manager) Sayings(ctx context.Context, id, agent string, first, next int) (_ []Saying, err error) {
	const worthListing = 32
	l := layout{id, agent}
	var ids []int
	if next-first > worthListing {
		if ids, err = l.messages().list(ctx, m.store); err != nil {
			return nil, l.fail("read", err)
		}
		ids = slices.DeleteFunc(ids, func(n int) bool { return n < first || n >= next })
	} else if next > first {
		ids = ranges{{first, next - 1}}.ids()
	}
	sayings, err := stores.ReadEach(ctx, ids, func(ctx context.Context, n int) (Saying, error) {
		var stored strands.Message
		_, err := readFile(ctx, m.store, l.messages().key(n), func(data []byte) (err error) {
			stored, err = strands.DecodeMessage(n, data)
			return err
		})
		var texts []string
		for _, block := range stored.Content {
			if block.Type == pluginapi.TextBlock {
				texts = append(texts, block.Text)
			}
		}
		return Saying{n, stored.Role, strings.Join(texts, "\n"), stored.Created}, err
	})
	return slices.DeleteFunc(sayings, func(s Saying) bool { return s.Text == "" }), l.fail("read", err)
}
