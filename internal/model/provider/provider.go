// Package provider opens the model that agent.toml names. It gives every
// protocol the same legal history, retries and idle timeout.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/anthropic"
	"github.com/agenthost/agenthost/internal/model/provider/bedrock"
	"github.com/agenthost/agenthost/internal/model/provider/openai"
	"github.com/agenthost/agenthost/internal/model/provider/script"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// A server that asks for a longer wait than this has run out of quota, and the
// user would rather hear of it.
const longestWait = 5 * time.Minute

// Client is a model.Model.
type Client struct {
	cfg config.Model
	// firstWait is the most that the first retry after a server fault waits.
	firstWait time.Duration
	fallbacks []*Client

	mu sync.Mutex
	// line holds what the server's refusals have taught.
	line *line
	// notes are yet to be told to the user.
	notes  []string
	outage outage
}

// line is a protocol, set up for a model.
type line struct {
	wire.Setup
	wire.Protocol
	refused []model.Tool
}

// Open checks the settings and makes no connection.
func Open(cfg config.Model, getenv func(string) (string, bool)) (*Client, error) {
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 2*time.Minute)
	cfg.MaxAttempts = cmp.Or(cfg.MaxAttempts, 6)
	c := &Client{cfg: cfg, firstWait: 500 * time.Millisecond, line: &line{Setup: wire.Setup{Model: cfg, Facts: factsOf(cfg), Getenv: getenv}}}
	if err := c.line.open(); err != nil {
		return nil, err
	}
	if cfg.Temperature != nil && c.line.Has(catalog.FixedSampling) {
		c.notes = append(c.notes, c.Name()+" takes no temperature, so none is sent")
	}
	if cfg.Effort != "" && c.line.Has(catalog.NoEffort) {
		c.notes = append(c.notes, c.Name()+" does not reason, so no effort is sent")
	}
	for _, other := range cfg.Fallback {
		fallback, err := Open(other, getenv)
		if err != nil {
			return nil, fmt.Errorf("the fallback %s:%s: %w", other.Provider, other.ID, err)
		}
		c.fallbacks = append(c.fallbacks, fallback)
	}
	return c, nil
}

func (l *line) open() (err error) {
	switch l.Provider {
	case "bedrock":
		l.Protocol, err = bedrock.New(l.Setup)
	case "openai":
		l.Protocol, err = openai.New(l.Setup)
	case "ollama":
		l.Protocol, err = openai.NewOllama(l.Setup)
	case "anthropic":
		l.Protocol, err = anthropic.New(l.Setup)
	case "script":
		l.Protocol, err = script.Load(l.ID)
	default:
		err = fmt.Errorf("unknown provider %q: use bedrock, openai, anthropic, ollama or script", l.Provider)
	}
	return err
}

func (c *Client) current() *line {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line
}

// Name returns provider:id.
func (c *Client) Name() string { return c.cfg.Provider + ":" + c.cfg.ID }

// Scripted reports whether the replies come from a file.
func (c *Client) Scripted() bool { return c.cfg.Provider == "script" }

// Check resolves what Open left for the first call, and calls no model.
func (c *Client) Check(ctx context.Context) (err error) {
	if lazy, ok := c.current().Protocol.(interface{ Check(context.Context) error }); ok {
		err = lazy.Check(ctx)
	}
	for _, fallback := range c.fallbacks {
		if failure := fallback.Check(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("the fallback %s: %w", fallback.Name(), failure))
		}
	}
	return err
}

// call asks this model alone, and tries again what is worth it.
func (c *Client) call(ctx context.Context, req *model.Request, attempts int, onDelta func(model.Delta)) (*model.Response, error) {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		response, err := c.negotiate(ctx, req, onDelta)
		var failure *model.Error
		if !errors.As(err, &failure) || failure.Kind != model.Throttled && failure.Kind != model.Transient {
			return response, err
		}
		if failure.RetryAfter > longestWait || attempts < c.cfg.MaxAttempts && failure.RetryAfter > patienceBeforeFallback {
			failure.Message += fmt.Sprintf(" (try again in %s)", failure.RetryAfter.Round(time.Second))
			return response, failure
		}
		if attempt >= attempts {
			if attempt > 1 {
				failure.Message += fmt.Sprintf(" (gave up after %d attempts)", attempt)
			}
			return response, failure
		}
		wait := c.backoff(failure, attempt)
		onDelta(model.Delta{Kind: model.DeltaRetry, Text: failure.Message, Wait: wait})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// backoff has jitter, so that sessions throttled together do not return together.
func (c *Client) backoff(failure *model.Error, attempt int) time.Duration {
	if failure.RetryAfter > 0 {
		return failure.RetryAfter + rand.N(failure.RetryAfter/4+1)
	}
	most := c.firstWait << min(attempt-1, 16)
	if failure.Kind == model.Throttled {
		most *= 8 // quotas are by the minute, and five waits should span one
	}
	most = min(most, time.Minute)
	return most/2 + rand.N(most/2+1)
}

func (c *Client) attempt(ctx context.Context, l *line, req *legal.Result, onDelta func(model.Delta)) (*model.Response, error) {
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	idle := time.AfterFunc(c.cfg.IdleTimeout, cancel)
	defer idle.Stop()
	reply := &wire.Reply{
		Alive: func() { idle.Reset(c.cfg.IdleTimeout) },
		OnDelta: func(delta model.Delta) {
			idle.Stop() // a slow handler is not the model's silence
			onDelta(delta)
			idle.Reset(c.cfg.IdleTimeout)
		},
	}
	err := l.Stream(call, req, reply)
	switch {
	case reply.Stopped():
		// Only the usage can be lost now, which is not worth paying twice for.
	case ctx.Err() != nil:
		return reply.Partial(), ctx.Err()
	case call.Err() != nil:
		return reply.Partial(), wire.Errorf(model.Transient, "the model sent nothing for %s: if it is just slow, raise idle_timeout under [model]", c.cfg.IdleTimeout)
	case err != nil:
		return reply.Partial(), err
	}
	response, err := reply.Response()
	if err != nil {
		return reply.Partial(), err
	}
	req.RestoreKeys(response.Content)
	c.stamp(response.Content, &req.Request)
	if u := response.Usage; u.InputTokens <= 0 || min(u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens) < 0 {
		response.Usage = estimate(&req.Request, response.Content)
	}
	return response, nil
}

// stamp records who may be shown reasoning and opaque data again, and after what.
func (c *Client) stamp(content []pluginapi.Block, req *model.Request) {
	binding := ""
	for i := range content {
		block := &content[i]
		if block.Origin == nil {
			continue
		}
		block.Origin.Model = c.Name()
		if legal.Signed(block) {
			if binding == "" {
				binding = legal.Binding(req)
			}
			block.Origin.Binding = binding
		}
	}
}
