package turn

import (
	"context"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/storage"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Lasting is how a turn outlives its process. Its steps and subagents have the same.
type Lasting struct {
	// Pause has a question that nobody answers stored, and the turn stopped.
	Pause bool
	// Keep leaves the session's unfinished turn as it is.
	Keep bool
	// Answers are those to stored questions, by id.
	Answers   map[string]string
	Bookmarks *model.Bookmarks
	// Record, if set, hears of each model call.
	Record func(*model.Request, *model.Response, error)
	// Scratch, if set, takes the place of every agent's storage.
	Scratch *storage.Storage
}

// Inner is what a step or a subagent has from the turn above it.
type Inner struct {
	// Key, if set, names its conversation within the parent's session.
	Key string
	// Step says that it shares the parent's state and artifacts.
	Step bool
	// Speaker is its path, such as "review[2]/helper".
	Speaker string
	// Thread is the conversation under which a script of its own keeps its place.
	Thread string
	// Meter, if set, hears before each model call what it has used, and may stop it.
	Meter func(cycles int, usage api.Usage) error
}

// Loan is a model, with the conversation that it knows the turn by if it is a script.
type Loan struct {
	model.Model
	ContextTokens int
	Thread        string
	// Replayed says that --model script: would play in its place.
	Replayed bool
}

// Below returns the speaker of a step or subagent.
func (t *Turn) Below(name string) string {
	if t.Speaker == "" {
		return name
	}
	return t.Speaker + "/" + name
}

// Become puts the agent that a path of handoffs leads to in the turn's place. No tool may be running.
func (t *Turn) Become(ctx context.Context, path []string) error {
	next := t.first
	if len(path) > 0 {
		var err error
		if next, err = t.first.Peer(ctx, path); err != nil {
			return err
		}
		t.peers = append(t.peers, next.Release)
	}
	t.Agent, t.Request.ContextTokens = next, next.ContextTokens
	t.Session.Serve(path, t.Name)
	return nil
}
