package eval

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

// Subject is an agent under its config's name.
type Subject struct {
	Config string
	Agent  *host.Agent
}

// Options says how to run a set.
type Options struct {
	Repeat, Parallel int
	// Judge grades the cases that have a rubric, for all subjects alike.
	Judge *host.Agent
	// OnRun hears of each run that has ended, one at a time.
	OnRun func(config string, run Run, done, total int)
}

// Report is what `agenthost eval --json` prints.
type Report struct {
	Passed  bool    `json:"passed"`
	Configs []Score `json:"configs"`
}

// Score is how one agent did. Seconds adds up those of its runs.
type Score struct {
	Config  string          `json:"config"`
	Passed  int             `json:"passed"`
	Failed  int             `json:"failed"`
	Usage   pluginapi.Usage `json:"usage"`
	Seconds float64         `json:"seconds"`
	Runs    []Run           `json:"runs"`
}

// Run is one conversation. Its usage and time leave the judge out.
type Run struct {
	Case      string          `json:"case"`
	Repeat    int             `json:"repeat"` // from 1
	Passed    bool            `json:"passed"`
	Failures  []Failure       `json:"failures,omitempty"`
	Text      string          `json:"text"`
	ToolCalls []host.ToolCall `json:"tool_calls,omitempty"`
	Usage     pluginapi.Usage `json:"usage"`
	Seconds   float64         `json:"seconds"`
	Warnings  []string        `json:"warnings,omitempty"`
}

// Evaluate runs every case on every subject. Its only error is ctx's.
func Evaluate(ctx context.Context, subjects []Subject, cases []Case, options Options) (Report, error) {
	report := Report{Passed: true, Configs: make([]Score, len(subjects))}
	each := len(cases) * options.Repeat
	for i, subject := range subjects {
		report.Configs[i] = Score{Config: subject.Config, Runs: make([]Run, each)}
	}
	var group errgroup.Group
	group.SetLimit(options.Parallel)
	var mu sync.Mutex
	done := 0
	// The subjects take turns, so that a slow hour is the same to each.
	for n := 0; n < each*len(subjects) && ctx.Err() == nil; n++ {
		at, which := n/len(subjects), n%len(subjects)
		group.Go(func() error {
			run := cases[at/options.Repeat].run(ctx, subjects[which].Agent.Scratch(), options.Judge)
			run.Repeat = at%options.Repeat + 1
			mu.Lock()
			defer mu.Unlock()
			report.Configs[which].Runs[at] = run
			if done++; ctx.Err() == nil {
				options.OnRun(subjects[which].Config, run, done, each*len(subjects))
			}
			return nil
		})
	}
	_ = group.Wait() // a run's failure is its result
	for i := range report.Configs {
		score := &report.Configs[i]
		*score = scoreOf(score.Config, score.Runs)
		report.Passed = report.Passed && score.Failed == 0
	}
	return report, ctx.Err()
}

func scoreOf(config string, runs []Run) Score {
	score := Score{Config: config, Runs: runs}
	for _, run := range runs {
		if score.Usage, score.Seconds = score.Usage.Add(run.Usage), score.Seconds+run.Seconds; run.Passed {
			score.Passed++
		} else {
			score.Failed++
		}
	}
	score.Seconds = math.Round(score.Seconds*1000) / 1000
	return score
}

func (c Case) run(ctx context.Context, agent, judge *host.Agent) Run {
	run, started := Run{Case: c.Name, Warnings: c.Expect.idleRules(agent.Info())}, time.Now()
	turn := host.Turn{SessionID: "eval-" + rand.Text(), Attachments: c.attachments, State: c.changes, OnEvent: func(event pluginapi.Event) {
		if event.Type == pluginapi.WarningEvent && !slices.Contains(run.Warnings, event.Text) {
			run.Warnings = append(run.Warnings, event.Text)
		}
	}}
	var conversation []exchange
	var result host.Result
	for i, prompt := range c.Prompts {
		turn.Prompt = prompt
		result, _ = agent.Run(ctx, turn) // the result has the error
		run.Text, run.ToolCalls, run.Usage = result.Text, append(run.ToolCalls, result.ToolCalls...), run.Usage.Add(result.Usage)
		if !result.Answered() {
			got := strings.TrimSuffix(string(result.StopReason)+": "+result.Error, ": ")
			run.Failures = []Failure{{"turn", fmt.Sprint("an answer to prompt ", i+1), got}}
			break
		}
		conversation = append(conversation, exchange{prompt, result.ToolCalls, result.Text})
		// temp: state lasts for one turn, so each gets it.
		turn.Attachments, turn.State = nil, slices.DeleteFunc(slices.Clone(c.changes), func(c pluginapi.StateChange) bool { return !strings.HasPrefix(c.Key, "temp:") })
	}
	if run.Seconds = float64(time.Since(started).Milliseconds()) / 1000; run.Failures == nil {
		if result.UnusedReplies > 0 {
			run.Warnings = append(run.Warnings, UnusedReplies(result))
		}
		if run.Failures = c.Expect.check(&run, result.State); run.Failures == nil && c.NeedsJudge() {
			run.Failures = c.Expect.judge(ctx, judge, conversation)
		}
	}
	run.Passed = run.Failures == nil
	return run
}

// UnusedReplies words the warning for a script that had more to say.
func UnusedReplies(result host.Result) string {
	if result.UnusedReplies == 1 {
		return "1 reply of the script was left unused"
	}
	return fmt.Sprint(result.UnusedReplies, " replies of the script were left unused")
}
