// Package provider opens the model that agent.toml names. It gives every
// protocol the same legal history, retries and idle timeout.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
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
	cfg      config.Model
	protocol wire.Protocol
	target   legal.Target
	// firstWait is the most that the first retry after a server fault waits.
	firstWait time.Duration
}

// Open checks the settings and makes no connection.
func Open(cfg config.Model, getenv func(string) (string, bool)) (*Client, error) {
	cfg.MaxTokens = cmp.Or(cfg.MaxTokens, 4096)
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 2*time.Minute)
	cfg.MaxAttempts = cmp.Or(cfg.MaxAttempts, 6)
	c := &Client{cfg: cfg, firstWait: 500 * time.Millisecond}
	var err error
	switch cfg.Provider {
	case "bedrock":
		c.protocol, err = bedrock.New(cfg, getenv)
	case "openai":
		c.protocol, err = openai.New(cfg, getenv)
	case "ollama":
		c.protocol, err = openai.NewOllama(cfg, getenv)
	case "anthropic":
		c.protocol, err = anthropic.New(cfg, getenv)
	case "script":
		c.protocol, err = script.Load(cfg.ID)
	default:
		err = fmt.Errorf("unknown provider %q: use bedrock, openai, anthropic, ollama or script", cfg.Provider)
	}
	if err != nil {
		return nil, err
	}
	c.target = c.protocol.Target()
	c.target.Model = c.Name()
	return c, nil
}

// Name returns provider:id.
func (c *Client) Name() string { return c.cfg.Provider + ":" + c.cfg.ID }

// Scripted reports whether the replies come from a file.
func (c *Client) Scripted() bool { return c.cfg.Provider == "script" }

// Check resolves what Open left for the first call, and calls no model.
func (c *Client) Check(ctx context.Context) error {
	if lazy, ok := c.protocol.(interface{ Check(context.Context) error }); ok {
		return lazy.Check(ctx)
	}
	return nil
}

// Stream makes one model call. Its error is a *model.Error or ctx's; beside an
// error, the response is nil or holds the text and usage that had arrived.
func (c *Client) Stream(ctx context.Context, raw *model.Request, onDelta func(model.Delta)) (*model.Response, error) {
	if onDelta == nil {
		onDelta = func(model.Delta) {}
	}
	req := legal.Legalize(raw, c.target)
	defer req.Release()
	req.MaxTokens = cmp.Or(req.MaxTokens, c.cfg.MaxTokens)
	if raw.OnRepair != nil {
		for _, note := range req.Notes {
			raw.OnRepair(note)
		}
	}
	for attempt := 1; ctx.Err() == nil; attempt++ {
		response, err := c.attempt(ctx, req, onDelta)
		var failure *model.Error
		if !errors.As(err, &failure) || failure.Kind != model.Throttled && failure.Kind != model.Transient {
			return response, err
		}
		if failure.RetryAfter > longestWait {
			failure.Message += fmt.Sprintf(" (try again in %s)", failure.RetryAfter.Round(time.Second))
			return response, failure
		}
		if attempt >= c.cfg.MaxAttempts {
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

func (c *Client) attempt(ctx context.Context, req *legal.Result, onDelta func(model.Delta)) (*model.Response, error) {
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
	err := c.protocol.Stream(call, req, reply)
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
		block.Origin.Model = c.target.Model
		if legal.Signed(block) {
			if binding == "" {
				binding = legal.Binding(req)
			}
			block.Origin.Binding = binding
		}
	}
}
