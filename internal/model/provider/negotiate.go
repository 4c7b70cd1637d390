package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/legal"
)

// negotiate makes one attempt, and repeats it without each thing that the server
// refuses and that a call can do without. Only a success proves that we read the
// refusal rightly, so only then is it remembered.
func (c *Client) negotiate(ctx context.Context, raw *model.Request, onDelta func(model.Delta)) (*model.Response, error) {
	const mostConcessions = 16
	first, maxTokens := c.current(), cmp.Or(raw.MaxTokens, c.MaxTokens())
	var made, useless []concession
	for l, said, together := first, "", false; ; l = first.with(made...) {
		req := legal.Legalize(raw, l.target())
		if req.MaxTokens = maxTokens; l == first {
			tell(raw, req.Notes...)
		}
		streamed := false
		response, err := c.attempt(ctx, l, req, func(delta model.Delta) {
			streamed = true
			onDelta(delta)
		})
		failure, failed := errors.AsType[*model.Error](err)
		var next *concession
		if failed && failure.Said != "" && len(made)+len(useless) < mostConcessions {
			// The same words again: a thing that they only mention is not to be lost.
			if last := len(made) - 1; failure.Said == said && made[last].gain|made[last].lose != 0 {
				made, useless = made[:last], append(useless, made[last])
				l = first.with(made...)
			}
			next, said = concede(l, req, failure, c.cfg.MaxTokens == 0, useless), failure.Said
			if next == nil && len(useless) > 1 && !together { // it may mean all of them
				next, made, said, together = &useless[0], append(made, useless[1:]...), "", true
			}
		}
		if req.Release(); err == nil {
			if made != nil {
				tell(raw, req.Notes...)
			}
			tell(raw, c.remember(made)...)
		}
		if next == nil {
			return response, err
		}
		if made = append(made, *next); streamed {
			onDelta(model.Delta{Kind: model.DeltaRetry, Text: failure.Message})
		}
	}
}

func tell(req *model.Request, notes ...string) {
	for _, note := range notes {
		if req.OnRepair != nil {
			req.OnRepair(note)
		}
	}
}

func (l *line) target() legal.Target {
	target := l.Target()
	target.Model, target.Refused = l.Provider+":"+l.ID, l.refused
	return target
}

func (l *line) with(made ...concession) *line {
	next := *l
	for _, c := range made {
		next.Traits, next.Ceiling = next.Traits&^c.lose|c.gain, cmp.Or(c.ceiling, next.Ceiling)
		next.refused = append(slices.Clip(next.refused), c.tools...)
	}
	_ = next.open() // it has opened with the same settings
	return &next
}

// remember keeps the concessions that hold for every call, and returns what the
// user has not been told.
func (c *Client) remember(made []concession) (notes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	notes, c.notes = c.notes, nil
	for _, m := range made {
		if !m.passing && !m.changes(c.line) { // a call beside this one came first
			continue
		}
		if !m.passing {
			c.line = c.line.with(m)
		}
		if m.note != "" {
			notes = append(notes, c.Name()+" "+m.note)
		}
	}
	return notes
}
