package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/remote"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// remoteAgent is a plugin.Runner that calls the A2A agent of the entry it names.
// It keeps nothing, so a renewed token or a new card shows in the next call.
type remoteAgent string

func (name remoteAgent) Run(ctx context.Context, call *api.Call, caller plugin.Caller) (api.Reply, error) {
	var arguments struct{ Prompt string }
	if err := json.Unmarshal(call.Tool.Input, &arguments); err != nil {
		return api.Reply{}, err
	}
	parent, place := dispatch.TurnOf(caller), cmp.Or(dispatch.PlaceOf(caller), &dispatch.Place{})
	entry := parent.Config.Subagents[slices.IndexFunc(parent.Config.Subagents, func(s config.Subagent) bool { return s.Name == string(name) })]
	ctx, stop := context.WithTimeoutCause(ctx, entry.Timeout, fmt.Errorf("it did not answer within %s; its entry's timeout sets that", entry.Timeout))
	defer stop()
	agent, err := remote.Dial(ctx, entry, parent.UserID, subagentOutput)
	if err != nil {
		return api.Reply{}, err
	}
	caller.Acted()

	var outcome remote.Outcome
	switch task := (remote.Task{ID: place.Remote.ID, Context: place.Remote.Context, Asked: place.Remote.Asked}); {
	case task.ID == "":
		outcome, err = agent.Send(ctx, task, arguments.Prompt)
	case len(call.Answers) == place.Remote.Answers: // a resume that brings no answer
		outcome, err = agent.Await(ctx, task)
	case !call.Answers[len(call.Answers)-1].Answered:
		outcome, err = agent.Await(ctx, task)
		if outcome.Question != nil {
			agent.Cancel(ctx, task)
			err = errors.New("it asked a question that nobody answered, so its task was given up: " + outcome.Question.Text)
		}
	default:
		answer := call.Answers[len(call.Answers)-1].Text
		if reason := dispatch.ReasonOf(caller); reason != "" {
			answer += ": " + reason
		}
		outcome, err = agent.Send(ctx, task, answer)
	}
	if err != nil {
		return api.Reply{}, err
	}
	if outcome.Question != nil { // for the user: the model must not approve what it has asked for
		place.Remote = session.RemoteTask{ID: outcome.ID, Context: outcome.Context, Answers: len(call.Answers), Asked: outcome.Question.Text}
		return api.Reply{Decision: api.Ask, Question: outcome.Question}, nil
	}
	return api.Reply{Decision: api.Continue, Content: outcome.Content, IsError: &outcome.Unfinished}, nil
}

func (remoteAgent) Prepare(context.Context) error { return nil }
func (remoteAgent) Release(string)                {}
func (remoteAgent) Close()                        {}
