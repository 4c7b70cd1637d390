package dispatch

import (
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/storage/history"
	api "github.com/agenthost/agenthost/pluginapi"
)

// request is the model request that hooks are shaping, or last shaped.
type request struct {
	taskID, cycle     int
	instruction       string
	instructionTokens int
	draft             draft
	// edited counts the replies that have edited history.
	edited int
	// undercount is how many tokens the provider last counted for each one that
	// we estimated, or 0 before it has counted any.
	undercount float64
}

func (r *request) addInstruction(text string) {
	if r.instruction != "" {
		r.instruction += "\n\n"
	}
	r.instruction += text
	r.instructionTokens = tokens.Text(r.instruction)
}

// SetTask names the message that began the turn.
func (d *Dispatcher) SetTask(id int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.request.taskID = id
}

// BeginRequest starts a request from the session's view.
func (d *Dispatcher) BeginRequest(cycle int, instruction string) {
	d.followServers()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.request.cycle, d.request.instruction, d.request.draft = cycle, "", draft{}
	d.request.addInstruction(instruction)
}

// Request returns the request as the hooks have left it.
func (d *Dispatcher) Request() *model.Request {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &model.Request{
		System: d.request.instruction, Messages: d.view().Messages(), Tools: d.toolbox.ForModel,
		Conversation: d.Conversation(),
	}
}

// EndRequest drops the edits that were for one request, and learns from the
// provider's count of it, which is 0 if there is none.
func (d *Dispatcher) EndRequest(counted int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// In a small request, the provider's own preamble would swamp the ratio.
	const leastToLearnFrom = 1000
	if estimated := d.estimate(); counted > 0 && estimated >= leastToLearnFrom {
		d.request.undercount = float64(counted) / float64(estimated)
	}
	d.request.draft = draft{}
}

// Edits counts the replies that have edited history so far in this turn.
func (d *Dispatcher) Edits() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.request.edited
}

// Summary gives the size of the request.
func (d *Dispatcher) Summary() *api.RequestSummary {
	d.mu.Lock()
	defer d.mu.Unlock()
	estimate := d.estimate()
	return &api.RequestSummary{
		Cycle: d.request.cycle, TaskID: d.request.taskID, Messages: len(d.view().Messages()),
		Tokens: estimate, ContextTokens: d.ContextTokens,
		Fill: float64(estimate) * max(d.request.undercount, 1) / float64(d.ContextTokens),
	}
}

func (d *Dispatcher) estimate() int {
	return d.request.instructionTokens + d.toolbox.Tokens + d.view().Tokens()
}

func (d *Dispatcher) view() *history.View { return d.request.draft.over(d.Session.View()) }
