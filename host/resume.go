package host

import (
	"context"

	"github.com/agenthost/agenthost/internal/agent"
	"github.com/agenthost/agenthost/internal/storage/session"
)

// Pending is a question that a paused turn waits on.
type Pending struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	// Choices, if there are any, are the only answers allowed. A reason may follow
	// one, as in "no: that file is shared"; the model gets it with a denial.
	Choices []string `json:"choices,omitempty"`
	// Plugin is who asks, after the path of any step or subagent.
	Plugin string `json:"plugin"`
	// Call is the id of the tool call that it is about, if there is one.
	Call string `json:"call,omitempty"`
}

func pendingOf(stored []session.Pending) (pending []Pending) {
	for _, q := range stored {
		pending = append(pending, Pending(q))
	}
	return pending
}

// Resume goes on with a session's unfinished turn, in any process: one that is
// paused, or that a crash, a failure or a limit cut off. answers is by Pending.ID,
// and may leave questions open. If there is no such turn, it is ErrFinished.
//
// The turn keeps its Prompt, Attachments, Schema and Pause. What is never stored,
// such as temp: state and Instruction, must be given again. The result is that
// of the whole turn, so its usage includes what earlier results had.
func (a *Agent) Resume(ctx context.Context, turn Turn, answers map[string]string) (Result, error) {
	return a.run(ctx, turn, agent.Prompt{Resume: true, Answers: answers})
}
