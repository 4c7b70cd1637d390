package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/front/otelsetup"
)

// errPaused ends a command whose turn waits for an answer, once it has shown the questions.
var errPaused = fmt.Errorf("paused: %w", errReported)

func resumeCommand(common *common) *cobra.Command {
	flags := &runFlags{}
	var given []string
	command := &cobra.Command{
		Use:   "resume ID",
		Short: "Go on with a session's turn that is paused, or was cut off",
		Long: `Go on with a session's turn that is paused, or that a crash, a failure or a limit cut off.
With no answer, a paused turn shows its questions again.

Exit status: as for run.`,
		Example: `  agenthost resume trip --answer k3v7q2m5xa=yes
  agenthost resume trip --answer 'k3v7q2m5xa=no: book the later train'
  agenthost resume trip`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			answers := map[string]string{}
			flags.session = args[0]
			read := func() (host.Turn, error) {
				for _, answer := range given {
					id, text, found := strings.Cut(answer, "=")
					if _, twice := answers[id]; !found || twice {
						return host.Turn{}, usagef("--answer %s: write it as PENDING=ANSWER, once for each question", answer)
					}
					answers[id] = text
				}
				return flags.turn()
			}
			return flags.carryOut(otelsetup.WithParent(command.Context()), common, read, func(agent *host.Agent, ctx context.Context, turn host.Turn) (host.Result, error) {
				return agent.Resume(ctx, turn, answers)
			})
		},
	}
	flags.registerTurn(command)
	flags.registerOutput(command)
	flags.registerLasting(command)
	command.Flags().StringArrayVar(&given, "answer", nil, "answer a question, as `PENDING=ANSWER`; a reason may follow a choice and a colon")
	return command
}

// describePending gives each question with its id.
func describePending(pending []host.Pending) string {
	var questions []string
	for _, q := range pending {
		text := fmt.Sprintf("%s  %s asks: %s", q.ID, q.Plugin, q.Question)
		if len(q.Choices) > 0 {
			text += "\n[" + strings.Join(q.Choices, "/") + "]"
		}
		questions = append(questions, text)
	}
	return strings.Join(questions, "\n")
}

// howToAnswer gives the command that answers the questions.
func (c *common) howToAnswer(result host.Result) string {
	command := c.commandLine("resume") + " " + shellWord(result.SessionID)
	for _, q := range result.Pending {
		command += " --answer " + q.ID + "=ANSWER"
	}
	return "To go on: " + command
}
