package request

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agenthost/agenthost/internal/storage/history"
	api "github.com/agenthost/agenthost/pluginapi"
)

const (
	maxEdits = 1000
	// Messages inserted for one request get ids far from those that last.
	temporaryInserts = 1 << 30
)

// draft is the edits that hold for one request. They lie on top of the
// session's view, and are laid again whenever a lasting edit changes that.
type draft struct {
	hidden  map[int]bool
	changes []api.Edit
	view    *history.View // nil while there are no such edits
}

func (d draft) over(base *history.View) *history.View {
	if d.view == nil {
		return base
	}
	return d.view
}

// with returns the draft after the edits, and those that the session must keep.
func (d draft) with(base *history.View, edits []api.Edit) (draft, []api.Edit, error) {
	if len(edits) > maxEdits {
		return d, nil, fmt.Errorf("it made %d history edits in one reply; the limit is %d", len(edits), maxEdits)
	}
	if d.view == nil && !slices.ContainsFunc(edits, func(e api.Edit) bool { return !e.Lasting }) {
		_, err := base.With(edits)
		return d, edits, err
	}

	hidden := map[int]bool{}
	maps.Copy(hidden, d.hidden)
	d.hidden = hidden
	var lasting []api.Edit
	for _, edit := range edits {
		_, effects, err := d.over(base).WithEffects([]api.Edit{edit})
		if err != nil {
			return d, nil, err
		}
		if edit.Op == api.EditHide {
			edit = d.hide(effects[0].IDs, edit.Lasting)
		} else if !edit.Lasting {
			d.changes = append(slices.Clip(d.changes), edit)
		}
		if edit.Lasting {
			if base, err = base.With([]api.Edit{edit}); err != nil {
				return d, nil, err
			}
			lasting = append(lasting, edit)
		}
		d.view = d.layOver(base)
	}
	return d, lasting, nil
}

// hide marks the messages, and returns the edit that hides the stored ones for
// good if that was asked for.
func (d draft) hide(ids []int, lasting bool) api.Edit {
	for _, id := range ids {
		d.hidden[id] = true
	}
	stored := slices.DeleteFunc(ids, func(id int) bool { return id < -temporaryInserts })
	if !lasting || len(stored) == 0 {
		return api.Edit{}
	}
	return api.Edit{Op: api.EditHide, From: stored[0], To: stored[len(stored)-1], Lasting: true}
}

func (d draft) layOver(base *history.View) *history.View {
	view := base.Select(nil, temporaryInserts)
	for _, change := range d.changes {
		next, err := view.With([]api.Edit{change})
		if err != nil && change.Op == api.EditInsert {
			// The message that it stood before has been hidden for good.
			if change.AtEnd = len(view.Messages()) == 0; !change.AtEnd {
				change.ID = view.Messages()[0].ID
			}
			next, err = view.With([]api.Edit{change})
		}
		if err == nil {
			view = next
		}
	}
	return view.Select(d.hidden, view.Inserted())
}
