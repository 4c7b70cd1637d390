package request

import (
	"slices"

	api "github.com/agenthost/agenthost/pluginapi"
)

// Outline describes the request by what it shares with the log.
func (r *Request) Outline() *api.RequestOutline {
	outline := &api.RequestOutline{IDs: [][2]int{}, SavedTokens: r.Saved()}
	for _, m := range r.Messages() {
		if n := len(outline.IDs); n > 0 && m.ID > 0 && outline.IDs[n-1][1] == m.ID-1 {
			outline.IDs[n-1][1] = m.ID
		} else {
			outline.IDs = append(outline.IDs, [2]int{m.ID, m.ID})
		}
		replaces := func(edit api.Edit) bool { return edit.Op == api.EditReplace && edit.ID == m.ID }
		if m.ID < 0 || r.Session.Edited(m.ID) || slices.ContainsFunc(r.draft.changes, replaces) {
			m.Content = withoutData(m.Content)
			outline.Edited = append(outline.Edited, m)
		}
	}
	if offered := r.Offered(); r.outlined != offered {
		r.outlined, outline.Tools = offered, []api.ToolSpec{}
		for _, tool := range offered.ForModel {
			outline.Tools = append(outline.Tools, api.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
		}
	}
	return outline
}

func withoutData(blocks []api.Block) []api.Block {
	blocks = slices.Clone(blocks)
	for i, b := range blocks {
		blocks[i].Size, blocks[i].Data, blocks[i].Origin, blocks[i].Content = len(b.Data), nil, nil, withoutData(b.Content)
	}
	return blocks
}
