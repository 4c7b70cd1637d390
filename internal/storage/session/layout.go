package session

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores"
)

const (
	sessionPrefix = "session_"
	agentPrefix   = "agent_"
)

// layout gives the keys of one agent in one session. No other code knows where
// Strands puts a file, or where ours lie between them.
type layout struct{ id, agentID string }

func (l layout) name() string        { return sessionPrefix + l.id }
func (l layout) folder() string      { return l.name() + "/" }
func (l layout) sessionKey() string  { return l.folder() + "session.json" }
func (l layout) ownerKey() string    { return l.folder() + "agenthost.json" }
func (l layout) titleKey() string    { return l.folder() + "agenthost-title.json" }
func (l layout) agents() string      { return l.folder() + "agents/" }
func (l layout) agentFolder() string { return l.agents() + agentPrefix + l.agentID + "/" }
func (l layout) agentKey() string    { return l.agentFolder() + "agent.json" }
func (l layout) headKey() string     { return l.agentFolder() + "agenthost/head.json" }
func (l layout) messages() series    { return series{l.agentFolder() + "messages/", "message_"} }
func (l layout) notes() series       { return series{l.agentFolder() + "agenthost/notes/", "note_"} }
func (l layout) records() series     { return series{l.agentFolder() + "agenthost/journal/", "record_"} }

// Strands' SnapshotSessionManager has a tree of its own.
const (
	mirrorsFolder = "session/"
	mirrorSuffix  = "/snapshots/snapshot_latest.json"
)

func (l layout) mirrors() string      { return mirrorsFolder + l.id + "/" }
func (l layout) mirrorAgents() string { return l.mirrors() + "scopes/agent/" }
func (l layout) mirrorKey() string    { return l.mirrorAgents() + l.agentID + mirrorSuffix }
func (l layout) linkKey() string      { return l.agentFolder() + "agenthost/snapshot.json" }

// Inner conversations, at any depth, lie side by side in the folder of the session's own agent.
const innerPath = "/agenthost/inner/"

func (l layout) innerFolder() string { return l.agents() + agentPrefix + l.agentID + innerPath }

func (l layout) inner(key string) layout {
	agent, _, _ := strings.Cut(l.agentID, "/")
	return layout{l.id, agent + innerPath + key}
}

func (l layout) traceKey(started time.Time) string {
	return fmt.Sprintf("%sagenthost/traces/trace_%d.json", l.agentFolder(), started.UnixMicro())
}

// IDs returns the ids of the folders that look like sessions.
func (m *Manager) IDs(ctx context.Context) ([]string, error) {
	ids, err := subfolders(ctx, m.store, "", sessionPrefix)
	return slices.DeleteFunc(ids, func(id string) bool { return names.CheckID("session", id) != nil }), err
}

func (l layout) agentIDs(ctx context.Context, from store.Store) ([]string, error) {
	return subfolders(ctx, from, l.agents(), agentPrefix)
}

// series is a folder of numbered files.
type series struct{ folder, prefix string }

func (s series) key(n int) string { return s.folder + s.prefix + strconv.Itoa(n) + ".json" }

// list returns the numbers that have a file, sorted.
func (s series) list(ctx context.Context, from store.Store) ([]int, error) {
	numbers := []int{}
	for entry, err := range stores.Walk(ctx, from, store.Query{Prefix: s.folder}) {
		if err != nil {
			return nil, err
		}
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(entry.Key, s.folder+s.prefix), ".json"))
		if err == nil && n >= 0 && n < maxMessageID && s.key(n) == entry.Key {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// subfolders returns the names, without prefix, of the folders in a folder.
func subfolders(ctx context.Context, from store.Store, folder, prefix string) ([]string, error) {
	var found []string
	for entry, err := range stores.Walk(ctx, from, store.Query{Prefix: folder, Shallow: true}) {
		if err != nil {
			return nil, err
		}
		if name, ok := strings.CutPrefix(entry.Key, folder+prefix); ok && strings.HasSuffix(name, "/") {
			found = append(found, strings.TrimSuffix(name, "/"))
		}
	}
	return found, nil
}
