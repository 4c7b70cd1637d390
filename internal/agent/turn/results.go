package turn

import (
	"context"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// resultCopies is how often a result is in memory: as it is, and as it is stored or sent.
const resultCopies = 2

// openResults gives steps and subagents the claim of the turn above, which waits for them.
func (t *Turn) openResults() {
	if t.Parent != nil {
		t.results = t.Parent.results
	} else {
		t.results = t.Memory.Claim(budget.Output)
	}
}

// AdmitTool returns the context for a tool's call. A turn that holds large results
// first waits while those of all turns fill their share.
func (t *Turn) AdmitTool(ctx context.Context) (_ context.Context, err error) {
	if t.results.Large() {
		err = t.results.Grow(ctx, 0)
	}
	return sandbox.WithParty(ctx, sandbox.Party{User: t.UserID, Results: t.results, Tool: true}), err
}

// HoldResult counts content until the turn is closed, in the place of what an earlier
// call returned as held.
func (t *Turn) HoldResult(content []api.Block, replaced int64) (held int64) {
	held = resultCopies * sizeOf(content)
	t.held.Add(held - replaced)
	t.results.Add(held - replaced) // also nothing, which ends a lead that was not used
	return held
}

func (t *Turn) closeResults() {
	if t.Parent != nil {
		t.results.Add(-t.held.Load())
	} else {
		t.results.Close()
	}
}

func sizeOf(content []api.Block) (size int64) {
	for _, block := range content {
		size += int64(len(block.Text) + len(block.JSON) + len(block.Data))
	}
	return size
}
