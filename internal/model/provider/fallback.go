package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

const (
	attemptsBeforeFallback = 2
	patienceBeforeFallback = 10 * time.Second
	// restAfterOutage is how long a model that was down is passed over.
	restAfterOutage = time.Minute
)

type outage struct {
	until time.Time
	cause string
}

// Stream makes one model call, to the first model that is available. Its error is
// a *model.Error or ctx's; beside an error, the response is nil or holds the
// text and usage that had arrived.
func (c *Client) Stream(ctx context.Context, req *model.Request, onDelta func(model.Delta)) (*model.Response, error) {
	if onDelta == nil {
		onDelta = func(model.Delta) {}
	}
	if len(c.fallbacks) == 0 {
		return c.call(ctx, req, c.cfg.MaxAttempts, onDelta)
	}
	var causes string
	for i, models := 0, append([]*Client{c}, c.fallbacks...); ; i++ {
		m, last := models[i], i == len(c.fallbacks)
		if cause := m.resting(); cause != "" && !last {
			causes += cause
			continue
		}
		if i > 0 {
			onDelta(model.Delta{Kind: model.DeltaFallback, Model: m.Name(), Text: causes + "falling back to " + m.Name()})
			// Plugins have fitted the request to the first model.
			if size := estimate(req, nil).InputTokens; m.ContextTokens() < min(size, c.ContextTokens()) {
				return nil, wire.Errorf(model.Overflow, "the fallback %s has a context of %d tokens", m.Name(), m.ContextTokens())
			}
		}
		attempts := m.cfg.MaxAttempts
		if !last {
			attempts = min(attempts, attemptsBeforeFallback)
		}
		response, err := m.call(ctx, req, attempts, onDelta)
		failure, failed := errors.AsType[*model.Error](err)
		if !failed {
			return response, err
		}
		if unavailable := failure.Down || failure.Kind == model.Throttled || failure.Kind == model.Transient; last || !unavailable {
			if c.wake(); i > 0 {
				failure.Message = fmt.Sprintf("%sthe fallback %s failed: %s", causes, m.Name(), failure.Message)
			}
			return response, failure
		}
		cause := fmt.Sprintf("%s is unavailable (%s); ", m.Name(), failure.Message)
		m.rest(outage{time.Now().Add(restAfterOutage), cause})
		causes += cause
		onDelta(model.Delta{Kind: model.DeltaRetry, Text: failure.Message})
	}
}

func (c *Client) resting() (cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.outage.until) {
		return c.outage.cause
	}
	return ""
}

func (c *Client) rest(o outage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage = o
}

// wake has the next call start from the first model, as this one got no answer.
func (c *Client) wake() {
	for _, m := range append([]*Client{c}, c.fallbacks...) {
		m.rest(outage{})
	}
}
