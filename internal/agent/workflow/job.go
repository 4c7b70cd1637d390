package workflow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/template"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// job is one turn of a step: its only one, or an item's.
type job struct {
	// label is "review", or "review[2]" for an item.
	label, key string
	prompt     []api.Block
}

func (r *runner) jobs(ctx context.Context, step *config.Step, items []string) ([]job, error) {
	if step.ForEach == "" {
		items = []string{""}
	}
	state := r.Session.SharedState()
	input, _ := jsonline.Marshal(history.Text(r.Prompt)) // a string always encodes
	jobs := make([]job, len(items))
	for i, item := range items {
		j := &jobs[i]
		if j.label = step.Name; step.ForEach != "" {
			j.label = fmt.Sprintf("%s[%d]", step.Name, i+1)
		}
		j.key = fmt.Sprint(r.ID, " ", j.label, " ", r.Flow.Steps[step.Name].Runs)
		var attached []api.Block
		text, err := template.Prompt.Render(step.Prompt, func(path string) (json.RawMessage, bool) {
			return lookUp(path, func(key string) (json.RawMessage, bool) {
				switch {
				case key == config.InputKey:
					attached = slices.DeleteFunc(slices.Clone(r.Prompt), func(b api.Block) bool { return b.Type == api.TextBlock })
					return input, true
				case key == config.ItemKey && step.ForEach != "":
					return json.RawMessage(item), true
				}
				return state.Get(key)
			})
		}, loop.Artifacts(ctx, r.Turn))
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(text) != "" {
			j.prompt = []api.Block{api.Text(text)}
		}
		j.prompt = append(j.prompt, attached...)
	}
	return jobs, nil
}

// do runs a step's turns, side by side.
func (r *runner) do(ctx context.Context, step *config.Step, jobs []job) ending {
	outcomes := make([]loop.Outcome, len(jobs))
	var group sync.WaitGroup
	for i, j := range jobs {
		r.slots <- struct{}{}
		group.Go(func() {
			defer func() { <-r.slots }()
			if outcomes[i].Err = ctx.Err(); ctx.Err() == nil {
				outcomes[i] = r.ask(ctx, step, j)
			}
		})
	}
	group.Wait()

	ended := ending{step: step}
	var answers [][]byte
	var stops []error
	for i, outcome := range outcomes {
		add(&ended.tally, tallyOf(jobs[i].label, outcome))
		answer, err := answerOf(outcome)
		if err != nil && step.ForEach != "" {
			err = fmt.Errorf("item %d: %w", i+1, err)
		}
		if answers = append(answers, answer); err != nil {
			stops = append(stops, err)
		}
	}
	if ended.err, ended.answer = worst(stops), bytes.Join(answers, []byte(",")); step.ForEach != "" {
		ended.answer = fmt.Appendf(nil, "[%s]", ended.answer)
	}
	return ended
}

func (r *runner) ask(ctx context.Context, step *config.Step, j job) loop.Outcome {
	r.Emit(api.Event{Type: api.ProgressEvent, Text: "step " + r.Below(j.label)})
	schema := step.Schema
	if schema == nil && r.mayAnswer(step) {
		schema = r.Schema
	}
	// counted is the part of the workflow's total that is this turn's.
	var counted struct {
		cycles int
		used   api.Usage
	}
	count := func(cycles int, used api.Usage) {
		r.cycles += cycles - counted.cycles
		r.used.InputTokens += used.InputTokens - counted.used.InputTokens
		r.used.OutputTokens += used.OutputTokens - counted.used.OutputTokens
		counted.cycles, counted.used = cycles, used
	}
	meter := func(cycles int, used api.Usage) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		count(cycles, used)
		if err := r.Within(r.cycles, r.used); err != nil {
			r.limit = cmp.Or(r.limit, err)
			return err
		}
		count(cycles+1, used) // at once, or steps side by side could each take the last call
		return nil
	}
	inner := turn.Inner{Key: j.key, Step: true, Speaker: r.Below(j.label), Thread: cmp.Or(r.Thread, r.Conversation()) + "/" + j.label, Meter: meter}
	r.Emit(api.Event{Type: api.StepEvent, Key: inner.Speaker})
	started := time.Now()
	outcome := r.agents(ctx, step.Name, inner, j.prompt, schema)
	end := api.Event{Type: api.StepEvent, Key: inner.Speaker, StopReason: cmp.Or(outcome.StopReason, api.StopError), Duration: time.Since(started), Text: outcome.Finding()}
	if outcome.Err != nil {
		end.Text = outcome.Err.Error()
	}
	r.Emit(end)
	r.mu.Lock()
	defer r.mu.Unlock()
	count(len(outcome.Cycles), outcome.Usage)
	return outcome
}

// mayAnswer reports whether a step's answer may be the turn's, and is no other step's material.
func (r *runner) mayAnswer(step *config.Step) bool {
	later := r.steps[slices.IndexFunc(r.steps, func(s config.Step) bool { return s.Name == step.Name })+1:]
	return step.ForEach == "" && !slices.ContainsFunc(later, func(s config.Step) bool { return s.When == nil || slices.Contains(s.Earlier, step.Name) })
}

func answerOf(outcome loop.Outcome) (json.RawMessage, error) {
	switch {
	case outcome.Err != nil:
		return nil, outcome.Err
	case outcome.StopReason == api.StopPaused:
		return nil, loop.Waiting(outcome.Pending)
	case !outcome.Answered():
		return nil, errors.New("it stopped early (" + string(outcome.StopReason) + ")")
	case outcome.Output != nil:
		return outcome.Output, nil
	}
	return jsonline.Marshal(outcome.Finding())
}

// tallyOf marks all that a turn did as its step's.
func tallyOf(label string, outcome loop.Outcome) session.Tally {
	under := func(name string) string { return strings.TrimSuffix(label+"/"+name, "/") }
	tally := session.Tally{PluginUsage: map[string]api.Usage{}}
	for _, cycle := range outcome.Cycles {
		cycle.Step = under(cycle.Step)
		tally.Cycles = append(tally.Cycles, cycle)
	}
	for _, call := range outcome.ToolCalls {
		call.Step = under(call.Step)
		tally.ToolCalls = append(tally.ToolCalls, call)
	}
	for plugin, usage := range outcome.PluginUsage {
		tally.PluginUsage[under(plugin)] = usage
	}
	return tally
}
