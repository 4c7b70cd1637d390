package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/agent/workflow"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/internal/storage/session"
	"github.com/agenthost/agenthost/pluginapi"
)

const stepKind = plugin.Kind("step")

// steps are members with no tool, so they are opened, swapped and closed as subagents are.
func (a *Agent) steps(cfg *config.Config, guarded plugin.Guarded) (plugins []*plugin.Plugin) {
	for _, step := range cfg.Steps {
		s := a.member(step.Name, step.File, guarded)
		s.options.OnEvent = prefixed("step", step.Name, a.emit)
		if s.options.NoModel, s.options.step = true, true; !a.playsScript() {
			s.options.Model = a.options.Model
		}
		plugins = append(plugins, &plugin.Plugin{Entry: config.Plugin{Where: step.Where, Name: step.Name, Source: step.File}, Kind: stepKind, Runner: s})
	}
	return plugins
}

func runWorkflow(ctx context.Context, work loop.Work) (json.RawMessage, session.Tally, error) {
	return workflow.Run(ctx, work, func(ctx context.Context, step string, inner turn.Inner, prompt []pluginapi.Block, schema json.RawMessage) loop.Outcome {
		s := memberOf(work.Plugins, stepKind, step)
		if err := s.Prepare(ctx); err != nil {
			return loop.Outcome{Err: err}
		}
		return s.agent.Run(ctx, s.within(work.Turn, inner, stepEvents(step, work.Emit)), Prompt{Attachments: prompt, Schema: schema})
	})
}

// stepEvents passes on what belongs in the workflow's trace. What a step says is not the answer.
func stepEvents(name string, emit func(pluginapi.Event)) func(pluginapi.Event) {
	return func(event pluginapi.Event) {
		switch event.Type {
		case pluginapi.WarningEvent:
			event.Hook, event.Text = "", "step "+name+": "+event.Text
		case pluginapi.RequestEvent:
			event.Text = "" // the instruction may hold temp: state
		case pluginapi.ProgressEvent, pluginapi.FallbackEvent, pluginapi.HookEvent, pluginapi.LogEvent, pluginapi.StateEvent,
			pluginapi.ModelEndEvent, pluginapi.ToolCallEvent, pluginapi.ToolResultEvent, pluginapi.StepEvent, pluginapi.QuestionEvent, pluginapi.AnswerEvent:
		default:
			return
		}
		emit(event)
	}
}

// checkSteps checks each step's agent, and returns the workflow with its steps.
func checkSteps(ctx context.Context, g *Generation) (_ workflow.Member, failures error) {
	m := workflow.Member{Config: g.Config, Plugins: g.Plugins.Plugins, Steps: map[string]workflow.Member{}}
	for _, step := range g.Config.Steps {
		s := memberOf(g.Plugins, stepKind, step.Name)
		var err error
		if m.Steps[step.Name], err = s.agent.checkOwn(ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: step %s: %w", step.Where, step.Name, err))
		}
	}
	return m, failures
}
