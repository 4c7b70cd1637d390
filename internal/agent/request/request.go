// Package request holds the model request that a turn's hooks are shaping: a
// view of the log, with the instruction and the tools.
package request

import (
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Request is the one under construction, or the last that was sent. Like its
// session, it is not safe for concurrent use.
type Request struct {
	Session       *session.Session
	ContextTokens int
	// TaskID names the message that began the turn.
	TaskID int
	Tools  *plugin.Toolbox
	// Edited counts the replies that have edited history in this turn.
	Edited int

	cycle             int
	instruction       string
	instructionTokens int
	draft             draft
	offers            offers
	outlined          *plugin.Toolbox // the one that the last Outline saw
	// undercount is how many tokens the provider last counted for each one that
	// we estimated, or 0 before it has counted any.
	undercount float64
}

// Begin starts a request from the session's view.
func (r *Request) Begin(cycle int, instruction string) {
	r.cycle, r.instruction, r.draft = cycle, "", draft{}
	r.AddInstruction(instruction)
}

// AddInstruction adds a paragraph to this request's instruction.
func (r *Request) AddInstruction(text string) {
	if r.instruction != "" {
		r.instruction += "\n\n"
	}
	r.instruction += text
	r.instructionTokens = tokens.Text(r.instruction)
}

// PlanEdits checks a reply's edits, and returns the function that makes them.
func (r *Request) PlanEdits(author string, edits []api.Edit) (apply func() error, err error) {
	next, lasting, err := r.draft.with(r.Session.View(), edits)
	return func() error {
		if len(lasting) > 0 {
			if err := r.Session.Edit(author, lasting); err != nil {
				return err
			}
		}
		r.draft = next
		r.Edited++
		return nil
	}, err
}

// EditSession makes lasting edits of the host's own, under those for this request.
func (r *Request) EditSession(author string, edits []api.Edit) error {
	err := r.Session.Edit(author, edits)
	if r.draft.view != nil {
		r.draft.view = r.draft.layOver(r.Session.View())
	}
	return err
}

// ForModel returns the request as the hooks have left it.
func (r *Request) ForModel() *model.Request {
	return &model.Request{System: r.instruction, Messages: r.Messages(), Tools: r.Offered().ForModel}
}

// End drops the edits that were for one request, and learns from the provider's
// count of it, which is 0 if there is none.
func (r *Request) End(counted int) {
	// In a small request, the provider's own preamble would swamp the ratio.
	const leastToLearnFrom = 1000
	if estimated := r.estimate(); counted > 0 && estimated >= leastToLearnFrom {
		r.undercount = float64(counted) / float64(estimated)
	}
	r.draft = draft{}
}

// Summary gives the size of the request.
func (r *Request) Summary() *api.RequestSummary {
	estimate := r.estimate()
	return &api.RequestSummary{
		Cycle: r.cycle, TaskID: r.TaskID, Messages: len(r.Messages()), Tokens: estimate, ContextTokens: r.ContextTokens,
		Fill: float64(estimate) * max(r.undercount, 1) / float64(r.ContextTokens),
	}
}

// Messages is the view of history that the request holds.
func (r *Request) Messages() []api.Message { return r.draft.over(r.Session.View()).Messages() }

func (r *Request) estimate() int {
	return r.instructionTokens + r.Offered().Tokens + r.draft.over(r.Session.View()).Tokens()
}
