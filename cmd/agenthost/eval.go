package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/wildcard"
	"github.com/agenthost/agenthost/internal/front/eval"
)

const maxRepeat = 1000

type evalFlags struct {
	eval.Options
	against, judge, junit, only string
	json                        bool
}

func evalCommand(common *common) *cobra.Command {
	f := &evalFlags{}
	command := &cobra.Command{
		Use:   "eval FILE",
		Short: "Run an evaluation set",
		Long: `Run the cases of an evaluation set, each in a new session that is kept in memory.
The agent's tools really run.

Exit status: 0 all passed, 1 a case failed, 2 bad usage, config or set, 130 interrupted.`,
		Example: `  agenthost eval cases.toml
  agenthost eval cases.toml --against without-offloader.toml --repeat 3
  agenthost eval cases.toml --junit report.xml`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command.Context(), common, args[0]) },
	}
	flags := command.Flags()
	flags.IntVar(&f.Repeat, "repeat", 1, "run each case `N` times")
	flags.IntVar(&f.Parallel, "parallel", 4, "run `N` cases at once")
	flags.StringVar(&f.only, "case", "*", "run only the cases whose name fits this `pattern`")
	flags.StringVar(&f.against, "against", "", "also run the agent of this `file`, and set the two side by side")
	flags.StringVar(&f.judge, "judge", "", "grade rubrics with this `model`: PROVIDER:ID, or an agent's file (default: the agent's)")
	flags.StringVar(&f.junit, "junit", "", "also write the report to this `file`, as JUnit XML")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON")
	return command
}

func (f *evalFlags) run(ctx context.Context, flags *common, file string) error {
	if f.Repeat < 1 || f.Repeat > maxRepeat || f.Parallel < 1 {
		return usagef("--repeat takes 1 to %d, and --parallel 1 or more", maxRepeat)
	}
	cases, err := eval.Load(file)
	if err != nil {
		return usageError{err}
	}
	if cases = slices.DeleteFunc(cases, func(c eval.Case) bool { return !wildcard.Match(f.only, c.Name) }); len(cases) == 0 {
		return usagef("--case %s fits no case of %s", f.only, file)
	}
	if err := checkWritable("--junit", f.junit, "<testsuites"); err != nil {
		return err
	}
	out := newDisplay(turnFlags{})
	defer out.clearProgress()
	var subjects []eval.Subject
	for i, config := range []string{flags.config, f.against} {
		if i > 0 && config == "" {
			break
		}
		agent, err := (&common{config, flags.model, flags.maxMemory}).open(ctx, host.Options{NoWatch: true, OnEvent: out.show})
		if err != nil {
			return err
		}
		defer agent.Close()
		subjects = append(subjects, eval.Subject{Config: cmp.Or(config, "agent.toml"), Agent: agent})
	}
	if slices.ContainsFunc(cases, eval.Case.NeedsJudge) {
		if f.Judge, err = f.judgeOf(*flags).open(ctx, host.Options{NoWatch: true, ModelOnly: true}); err != nil {
			return fmt.Errorf("the judge: %w", err)
		}
		defer f.Judge.Close()
	}
	f.OnRun = func(config string, run eval.Run, done, total int) {
		line := fmt.Sprintf("[%d/%d] %s %s", done, total, run.Verdict(), run.Case)
		if len(subjects) > 1 {
			line += " with " + config
		}
		out.note(line)
	}
	out.showProgress("running the cases")
	report, err := eval.Evaluate(ctx, subjects, cases, f.Options)
	if err != nil {
		return err
	}
	return f.print(out, report)
}

func (f *evalFlags) judgeOf(agent common) *common {
	switch {
	case strings.HasSuffix(f.judge, ".toml") && !strings.HasPrefix(f.judge, "script:"):
		return &common{config: f.judge, maxMemory: agent.maxMemory}
	case f.judge != "":
		agent.model = f.judge
	}
	return &agent
}

func (f *evalFlags) print(out *display, report eval.Report) (err error) {
	if f.json {
		err = printJSON(report)
	} else {
		err = out.report(strings.Join(append(report.Findings(f.Repeat), table(report.Rows(f.Repeat))), "\n\n"))
	}
	if err == nil && f.junit != "" {
		var data []byte
		if data, err = report.JUnit(f.Repeat); err == nil {
			err = writeOutput("--junit", f.junit, data)
		}
	}
	if err == nil && !report.Passed {
		return errReported
	}
	return err
}
