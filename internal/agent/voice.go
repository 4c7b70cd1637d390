package agent

import (
	"cmp"
	"context"

	"github.com/agenthost/agenthost/internal/agent/telemetry"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/provider/script"
)

// unlimitedContext stands in for the context size where there is no model.
const unlimitedContext = 1 << 30

// Recorder is for turn.Lasting.Record.
type Recorder = script.Recorder

// giveModel gives a turn the generation's model, or else the one from above.
func (a *Agent) giveModel(on *turn.Agent, g *Generation, options turn.Options, above turn.Loan) {
	used := above
	if on.Lends = above; g.Model != nil {
		used = turn.Loan{
			Model:         telemetry.Model{Model: g.Model, Config: &g.Config.Model, Session: options.SessionID, MaxTokens: g.Model.MaxTokens()},
			ContextTokens: g.Model.ContextTokens(), Replayed: a.options.entry == "" || !g.Model.Scripted(),
		}
		if g.Model.Scripted() {
			used.Thread = cmp.Or(options.Thread, options.Conversation())
		}
		if !a.options.scripted {
			on.Lends = used
		}
	}
	if on.ContextTokens = unlimitedContext; used.Model != nil {
		on.Model, on.ContextTokens = voice{used, options.Speaker, options.Lasting}, used.ContextTokens
	}
}

// voice is a model as one turn uses it.
type voice struct {
	turn.Loan
	speaker string
	lasting turn.Lasting
}

func (v voice) Stream(ctx context.Context, request *model.Request, onDelta func(model.Delta)) (*model.Response, error) {
	request.Conversation, request.Speaker, request.Bookmarks = cmp.Or(v.Thread, request.Conversation), v.speaker, v.lasting.Bookmarks
	response, err := v.Model.Stream(ctx, request, onDelta)
	if v.lasting.Record != nil && v.Replayed {
		v.lasting.Record(request, response, err)
	}
	return response, err
}
