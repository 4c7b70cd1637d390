// Package workflow runs the steps of a file with [[step]]. Each step is a turn of
// its own: this package only says which is next, and stores that.
package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Agents runs a turn of a step's agent. Given the Key of an earlier one, it goes
// on with that, or returns how it ended.
type Agents func(ctx context.Context, step string, inner turn.Inner, prompt []api.Block, schema json.RawMessage) loop.Outcome

type runner struct {
	loop.Work
	agents Agents
	steps  []config.Step
	// slots bounds the turns that run at once.
	slots chan struct{}
	// unfinished is the tally of the steps that have stopped short.
	unfinished session.Tally

	mu     sync.Mutex
	cycles int
	used   api.Usage
	limit  error
}

// ending is how a step's run went, with all of its items.
type ending struct {
	step   *config.Step
	answer json.RawMessage
	tally  session.Tally
	err    error
}

// Run runs the steps that have not finished, and returns the answer.
func Run(ctx context.Context, work loop.Work, agents Agents) (json.RawMessage, session.Tally, error) {
	r := &runner{
		Work: work, agents: agents, steps: work.Config.Steps, slots: make(chan struct{}, work.Config.Agent.MaxParallelTools),
		cycles: len(work.Flow.Cycles), used: loop.Total(work.Flow.Tally),
	}
	if r.Flow.Steps == nil {
		r.Flow.Steps = map[string]*session.Step{}
	}
	for _, step := range r.steps {
		r.Flow.Steps[step.Name] = cmp.Or(r.Flow.Steps[step.Name], &session.Step{})
	}
	err := r.run(ctx)
	var tally session.Tally
	add(&tally, r.Flow.Tally)
	if add(&tally, r.unfinished); err != nil {
		return nil, tally, err
	}
	for _, step := range slices.Backward(r.steps) {
		if r.Flow.Steps[step.Name].State == session.StepDone {
			answer, _ := r.Session.SharedState().Get(step.Name)
			return answer, tally, nil
		}
	}
	return nil, tally, errors.New("no step ran, as the when of each failed to match")
}

// run starts each step once those before it are over. One that stops holds up
// only those after it.
func (r *runner) run(ctx context.Context) error {
	endings, running := make(chan ending), 0
	// busy holds the steps that run or have stopped.
	busy := map[string]bool{}
	var stops []error
	stop := func(step *config.Step, err error) {
		if _, waits := errors.AsType[loop.Waiting](err); !waits {
			err = errors.New("step " + step.Name + " failed: " + err.Error()) // its kind is not the whole turn's
		}
		stops = append(stops, err)
	}
	for {
		if step := r.next(busy); step != nil && ctx.Err() == nil {
			jobs, skipped, err := r.begin(ctx, step)
			if busy[step.Name] = !skipped || err != nil; err != nil {
				stop(step, err)
			} else if !skipped {
				running++
				go func() { endings <- r.do(ctx, step, jobs) }()
			}
			continue
		}
		if running == 0 {
			break
		}
		ended := <-endings
		if running--; ended.err == nil {
			ended.err = r.finish(ctx, ended)
		} else {
			add(&r.unfinished, ended.tally)
		}
		if busy[ended.step.Name] = ended.err != nil; ended.err != nil {
			stop(ended.step, ended.err)
		}
	}
	if len(stops) == 0 && r.next(busy) == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), r.limit, worst(stops))
}

// worst returns the failures, or else the questions.
func worst(stops []error) (failures error) {
	var questions loop.Waiting
	for _, err := range stops {
		if waiting, is := errors.AsType[loop.Waiting](err); is {
			questions = append(questions, waiting...)
		} else {
			failures = errors.Join(failures, err)
		}
	}
	if failures == nil && len(stops) > 0 {
		return questions
	}
	return failures
}

func (r *runner) next(busy map[string]bool) *config.Step {
	open := func(name string) bool {
		state := r.Flow.Steps[name].State
		return state != session.StepDone && state != session.StepSkipped
	}
	// A step that could not be stored as over must not count as over.
	blocks := func(name string) bool { return open(name) || busy[name] }
	for i, step := range r.steps {
		if open(step.Name) && !busy[step.Name] && !slices.ContainsFunc(step.Waits, blocks) {
			return &r.steps[i]
		}
	}
	return nil
}

// begin decides, once, whether a step runs and on which items.
func (r *runner) begin(ctx context.Context, step *config.Step) (_ []job, skipped bool, err error) {
	progress, state := r.Flow.Steps[step.Name], r.Session.SharedState()
	if progress.State == "" {
		if !matches(step.When, state) {
			// Or its answer of an earlier turn would pass for this turn's.
			if _, stale := state.Get(step.Name); stale {
				err = r.store(ctx, api.StateChange{Op: api.OpDelete, Key: step.Name})
			}
			if err == nil {
				err = r.Advance(func() { progress.State, progress.Round = session.StepSkipped, 0 })
			}
			return nil, true, err
		}
		items, err := itemsOf(step, state)
		if err == nil {
			_, err = r.jobs(ctx, step, items) // a prompt that cannot be filled in leaves the step as it was
		}
		if err == nil {
			err = r.Advance(func() { progress.State, progress.Items = session.StepStarted, items })
		}
		if err != nil {
			return nil, false, err
		}
	}
	jobs, err := r.jobs(ctx, step, progress.Items)
	return jobs, false, err
}

// finish stores a step's answer, and then that it is over. After a crash between
// the two, its turns give the same answer again without running.
func (r *runner) finish(ctx context.Context, ended ending) error {
	step, progress := ended.step, r.Flow.Steps[ended.step.Name]
	if err := r.store(ctx, api.StateChange{Op: api.OpSet, Key: step.Name, Value: ended.answer}); err != nil {
		add(&r.unfinished, ended.tally)
		return err
	}
	repeat := step.Repeat
	again := repeat.Max > 0 && (repeat.Until == nil || !matches(repeat.Until, r.Session.SharedState()))
	if again && progress.Round+1 >= repeat.Max {
		if again = false; repeat.Until != nil {
			r.Warn(fmt.Sprintf("step %s: until has not matched in %d rounds, which is its max, so the workflow goes on without that", step.Name, repeat.Max))
		}
	}
	return r.Advance(func() {
		add(&r.Flow.Tally, ended.tally)
		round := progress.Round + 1
		if *progress = (session.Step{State: session.StepDone, Runs: progress.Runs + 1}); again {
			progress.Round = round
			for _, name := range repeat.Steps {
				r.Flow.Steps[name].State = ""
			}
		}
	})
}

func (r *runner) store(ctx context.Context, change api.StateChange) error {
	applied, err := r.Session.ChangeShared(context.WithoutCancel(ctx), "step", []api.StateChange{change})
	for _, change := range applied {
		r.Emit(api.Event{Type: api.StateEvent, Plugin: change.Author, Key: change.Key, Value: change.Value})
	}
	return err
}

func add(sum *session.Tally, more session.Tally) {
	sum.Cycles, sum.ToolCalls = append(sum.Cycles, more.Cycles...), append(sum.ToolCalls, more.ToolCalls...)
	for plugin, usage := range more.PluginUsage {
		if sum.PluginUsage == nil {
			sum.PluginUsage = map[string]api.Usage{}
		}
		sum.PluginUsage[plugin] = sum.PluginUsage[plugin].Add(usage)
	}
}
