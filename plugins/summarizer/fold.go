package main

import (
	"errors"
	"slices"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/rounds"
)

const (
	heading = "[Summary of the messages that are no longer shown]\n"
	// gaveUp is set for the rest of a turn in which a summary has failed.
	gaveUp = "gave_up"
	// The model's context can be far smaller than the host believes.
	maxHalvings = 3
)

// fold replaces older rounds with a summary. Where it cannot, it changes nothing
// and lets the next plugin try.
func (cfg config) fold(c *pluginapi.Call) (pluginapi.Reply, error) {
	overflow := c.Hook == pluginapi.ContextOverflow
	var failed bool
	if c.Recall(pluginapi.ForTurn, gaveUp, &failed); failed && !overflow {
		return pluginapi.Reply{}, nil
	}
	all, err := rounds.Read(c, cfg.PinFirst)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	capacity := rounds.Capacity(c.Request)
	if overflow && c.Request.Fill <= 1 {
		capacity = c.Request.Tokens // all that is known is that the real one is less
	}
	cfg.choose(c.Request, all, capacity)
	if !cfg.worthwhile(c, all, capacity) {
		return pluginapi.Reply{Reason: "too little to fold"}, nil
	}

	summary, err := cfg.summarize(c, all, capacity)
	for halvings := 0; errors.Is(err, pluginapi.ErrOverflow) && halvings < maxHalvings; halvings++ {
		capacity /= 2
		cfg.choose(c.Request, all, capacity)
		summary, err = cfg.summarize(c, all, capacity)
	}
	folded, size := rounds.Size(all, dropped)
	if err == nil && !cfg.tooMany(c.Request) && tokens.Text(heading+summary) >= size {
		err = errors.New("the summary is no shorter than the messages")
	}
	if err != nil {
		c.Warn("could not summarize, so the history stays as it is: " + err.Error())
		c.Keep(pluginapi.ForTurn, gaveUp, true)
		return pluginapi.Reply{}, nil //nolint:nilerr // failing the call would fail the turn
	}
	reply := pluginapi.Reply{
		Reason: "folded " + clip.Count(folded, "message"),
		Edits:  append(rounds.Hide(all), insertion(all, heading+summary)),
	}
	if overflow {
		reply.Decision = pluginapi.Retry
	}
	return reply, nil
}

func (cfg config) tooMany(request *pluginapi.RequestSummary) bool {
	return cfg.MaxMessages > 0 && request.Messages > cfg.MaxMessages
}

// choose marks the rounds to fold. What stays is at most half of what sets off a
// summary, so that the next is far off.
func (cfg config) choose(request *pluginapi.RequestSummary, all []*rounds.Round, capacity int) {
	keepMessages, keepTokens := cfg.KeepRecent, int(cfg.AtFill*float64(capacity))/2
	if cfg.tooMany(request) {
		keepMessages = min(keepMessages, cfg.MaxMessages/2)
	}
	for _, r := range slices.Backward(all) {
		recent := keepMessages > 0 && (r.Required() || r.Tokens <= keepTokens)
		if keepMessages -= len(r.Messages); !recent {
			keepMessages = 0
		}
		if !r.Required() {
			keepTokens -= r.Tokens
		}
		r.Dropped = !recent && !r.Required()
	}
}

func dropped(r *rounds.Round) bool { return r.Dropped }

// worthwhile spares a model call that could not help: one that would fold
// little but the last summary, or leave the request too large all the same.
func (cfg config) worthwhile(c *pluginapi.Call, all []*rounds.Round, capacity int) bool {
	_, news := rounds.Size(all, func(r *rounds.Round) bool { return r.Dropped && r.Kind != rounds.Inserted })
	if cfg.tooMany(c.Request) {
		return news > 0
	}
	_, size := rounds.Size(all, dropped)
	return news > 0 && 10*news >= min(c.Request.Tokens, capacity) && c.Request.Tokens-size < capacity
}

// insertion puts the summary where the first folded round was.
func insertion(all []*rounds.Round, text string) pluginapi.Edit {
	edit := pluginapi.Edit{Op: pluginapi.EditInsert, AtEnd: true, Role: pluginapi.User, Content: []pluginapi.Block{pluginapi.Text(text)}, Lasting: true}
	for _, r := range all[slices.IndexFunc(all, dropped):] {
		// Another plugin's message may be there for this request only.
		if id := r.Messages[0].ID; !r.Dropped && id >= 0 {
			edit.ID, edit.AtEnd = id, false
			break
		}
	}
	return edit
}
