package main

import (
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/rounds"
)

// trim goes below a limit that has been passed, not just to it: every trim
// costs the provider's prompt cache, so it should last for several calls.
func (cfg config) trim(c *pluginapi.Call) (pluginapi.Reply, error) {
	messages, tokens := c.Request.Messages, c.Request.Tokens
	afresh := cfg.WindowSize == 0 && c.Request.Cycle <= 1
	tooMany := cfg.WindowSize > 0 && messages > cfg.WindowSize
	tooLarge := cfg.TokenBudget > 0 && tokens > cfg.TokenBudget
	if !afresh && !tooMany && !tooLarge {
		return pluginapi.Reply{}, nil
	}
	all, err := rounds.Read(c, cfg.PinFirst)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	drop := func(r *rounds.Round) {
		if !r.Dropped {
			r.Dropped, messages, tokens = true, messages-len(r.Messages), tokens-r.Tokens
		}
	}
	for _, r := range all {
		if afresh && !r.Current && !r.Required() {
			drop(r)
		}
	}
	over := func(size, limit int) bool { return float64(size) > cfg.TrimTo*float64(limit) }
	tooLarge = tooLarge && tokens > cfg.TokenBudget
	for _, step := range dropOrder(all) {
		if tooMany && over(messages, cfg.WindowSize) || tooLarge && over(tokens, cfg.TokenBudget) {
			for _, r := range step {
				drop(r)
			}
		}
	}
	if summary := summaryOf(all); summary != nil && (tooMany && messages > cfg.WindowSize || tooLarge && tokens > cfg.TokenBudget) {
		drop(summary)
	}
	if messages == c.Request.Messages {
		return pluginapi.Reply{}, nil
	}
	return pluginapi.Reply{Edits: rounds.Hide(all), Reason: "dropped " + clip.Count(c.Request.Messages-messages, "message")}, nil
}

// dropOrder lists what may go, in steps, oldest turn first. A turn's tool rounds
// go one by one, and then its prompt and answer together, so whatever is left
// of a turn still has its prompt in front.
func dropOrder(all []*rounds.Round) [][]*rounds.Round {
	var steps [][]*rounds.Round
	var exchange []*rounds.Round
	summary := summaryOf(all)
	for _, r := range all {
		if (r.Kind == rounds.Prompt || r.Current) && exchange != nil {
			steps, exchange = append(steps, exchange), nil
		}
		switch {
		case r.Required() || r == summary:
		case r.Kind == rounds.Prompt || r.Kind == rounds.Reply && !r.Current:
			exchange = append(exchange, r)
		default:
			steps = append(steps, []*rounds.Round{r})
		}
	}
	if exchange != nil {
		steps = append(steps, exchange)
	}
	return steps
}

// summaryOf finds the message that a plugin put in front of the conversation.
// It stands for many others, so it is the last to go.
func summaryOf(all []*rounds.Round) *rounds.Round {
	for _, r := range all {
		switch {
		case r.Kind == rounds.Inserted && !r.Required():
			return r
		case r.Kind != rounds.Prompt && !r.Pinned:
			return nil
		}
	}
	return nil
}
