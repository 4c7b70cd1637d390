package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/pluginapi"
)

// Info describes a session.
type Info struct {
	ID     string
	Agents []string
	// User and App are empty until agenthost has run a turn in the session.
	User    string
	App     string
	Created time.Time
	Updated time.Time
	// Messages counts those of all agents, hidden ones too.
	Messages int
	// Title is the user's, or the start of the first prompt: the default agent's, if it has one.
	Title string
	// Problem says why a turn cannot open the session.
	Problem string
	// Pending are the questions that its paused turns wait on.
	Pending []Pending
	Status  Status
	// Removing says that a removal has begun, and not ended.
	Removing bool
}

// List describes every session, the most recently updated first. It takes no lock.
func (m *Manager) List(ctx context.Context) ([]Info, error) {
	ids, err := m.AllIDs(ctx)
	if err != nil {
		return nil, err
	}
	infos, err := stores.ReadEach(ctx, ids, m.Describe)
	if err != nil {
		return nil, err
	}
	infos = slices.DeleteFunc(infos, func(info Info) bool { return info.ID == "" })
	slices.SortFunc(infos, NewestFirst)
	return infos, nil
}

// NewestFirst is the order of a list.
func NewestFirst(a, b Info) int { return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.ID, b.ID)) }

// AllIDs is IDs with those of Strands' snapshots, sorted.
func (m *Manager) AllIDs(ctx context.Context) ([]string, error) {
	ids, err := m.IDs(ctx)
	if err != nil {
		return nil, err
	}
	mirrored, err := subfolders(ctx, m.store, mirrorsFolder, "")
	ids = append(ids, slices.DeleteFunc(mirrored, func(id string) bool { return names.CheckID("session", id) != nil })...)
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// Describe returns a session's item in a list, which is empty if there is no such session.
func (m *Manager) Describe(ctx context.Context, id string) (Info, error) {
	info, err := Info{}, ErrNotFound
	if names.CheckID("session", id) == nil {
		info, _, err = m.describe(ctx, id)
	}
	if errors.Is(err, ErrNewerFormat) || errors.Is(err, names.ErrInvalidID) {
		info.Problem = err.Error()
		info.Updated, err = m.lastModified(ctx, id)
	}
	if errors.Is(err, ErrNotFound) {
		return Info{}, nil
	}
	return info, err
}

// describe returns a session's Info, and a snapshot for each of its agents.
func (m *Manager) describe(ctx context.Context, id string) (Info, []*snapshot, error) {
	info, snapshots, err := m.describeAgents(ctx, id)
	if err != nil {
		return info, nil, err
	}
	var named titleFile
	_, err = readOwn(ctx, m.store, layout{id: id}.titleKey(), &named)
	info.Title = cmp.Or(named.Title, info.Title)
	return info, snapshots, err
}

func (m *Manager) describeAgents(ctx context.Context, id string) (Info, []*snapshot, error) {
	info, l := Info{ID: id, Agents: []string{}}, layout{id: id}
	files, err := l.readSessionFiles(ctx, m.store)
	if err != nil {
		return info, nil, err
	}
	info.User, info.App, info.Created, info.Updated = files.owner.User, files.owner.App, files.created, files.created
	if files.owner.Removing {
		info.Problem, info.Removing = errRemoving.Error(), true
	}
	agents, err := l.agentIDs(ctx, m.store)
	if err != nil {
		return info, nil, err
	}
	mirrored, modified, err := l.mirroredAgents(ctx, m.store)
	switch own := files.strands.found || files.ownerFile.found || len(agents) > 0; {
	case err != nil:
		return info, nil, err
	case !own && mirrored != nil:
		return m.preview(ctx, id, mirrored)
	case !own: // some other folder whose name starts alike must not be listed, or pruned
		return info, nil, ErrNotFound
	}
	info.Updated = latest(info.Updated, modified)
	info.Agents = append(info.Agents, agents...)
	snapshots := make([]*snapshot, len(agents))
	for i, agent := range agents {
		if snapshots[i], err = (layout{id, agent}).readSnapshot(ctx, m.store); err == nil {
			err = snapshots[i].addTo(ctx, m.store, &info)
		}
		if err != nil {
			return info, nil, err
		}
	}
	if info.Updated.IsZero() {
		info.Updated, err = m.lastModified(ctx, id)
	}
	info.Created = cmp.Or(info.Created, info.Updated)
	return info, snapshots, err
}

// addTo counts an agent into its session's Info.
func (s *snapshot) addTo(ctx context.Context, from store.Store, info *Info) error {
	count, title, updated := s.head.Next-s.head.Gaps.countBelow(s.head.Next), s.head.Title, s.head.Updated
	if s.listed != nil {
		count = len(s.listed)
	}
	var last pluginapi.Message
	if len(s.listed) > 0 {
		ends, err := s.readMessages(ctx, from, []int{s.listed[0], s.listed[count-1]})
		if err != nil {
			return err
		}
		title = cmp.Or(title, titleOf(ends[0].Message.Message))
		last, updated = ends[1].Message.Message, latest(updated, ends[1].Created)
	}
	info.Messages += count
	info.Pending = append(info.Pending, s.Pending()...)
	if info.Title == "" || s.agentID == defaultID && title != "" {
		info.Title = title
	}
	info.Updated = latest(info.Updated, updated)
	info.User, info.App = cmp.Or(info.User, s.head.User), cmp.Or(info.App, s.head.App)
	if info.User != "" { // a turn of Strands' holds no lock, so nothing can be said of it
		info.Status = cmp.Or(info.Status, s.status(last))
	}
	return nil
}

// lastModified dates a session whose files give no time, so that it is not
// taken for ancient and pruned. It is ErrNotFound if there is no file at all.
func (m *Manager) lastModified(ctx context.Context, id string) (modified time.Time, err error) {
	err = ErrNotFound
	for entry, walkErr := range stores.Walk(ctx, m.store, store.Query{Prefix: layout{id: id}.folder()}) {
		modified, err = latest(modified, entry.Modified.UTC()), walkErr
	}
	return modified, err
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
