package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/internal/front/eval"
	"github.com/agenthost/agenthost/internal/front/otelsetup"
	"github.com/agenthost/agenthost/pluginapi"
)

type runFlags struct {
	turnFlags
	attach           []string
	schema, encoding string
	record           string
}

func runCommand(common *common) *cobra.Command {
	flags := &runFlags{}
	command := &cobra.Command{
		Use:   "run [PROMPT] [-]",
		Short: "Run one turn",
		Long: `Run one turn. With no prompt, or with - beside it, stdin is read.

Exit status: 0 done, 1 the turn failed or hit a limit, 2 bad usage or config, 3 paused, 130 interrupted.`,
		Example: `  agenthost run "How many of 200 users work in Sales?"
  agenthost run --session trip "And what about Osaka?"
  git diff | agenthost run "Review this change:" -
  agenthost run --attach chart.png --quiet "What does it show?"
  agenthost run --schema person.json "Invent a person." | jq .name`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			return run(otelsetup.WithParent(command.Context()), common, flags, args)
		},
	}
	flags.register(command)
	flags.registerLasting(command)
	command.Flags().StringArrayVar(&flags.attach, "attach", nil, "send this image, document or text `file` with the prompt")
	command.Flags().StringVar(&flags.encoding, "encoding", "", "read attached and piped text that is not Unicode as this `encoding` (default: a guess)")
	command.Flags().StringVar(&flags.schema, "schema", "", "answer with JSON that fits the JSON Schema in this `file`")
	return command
}

func (f *runFlags) registerLasting(command *cobra.Command) {
	command.Flags().BoolVar(&f.pause, "pause", false, "store a question that nobody can answer, and stop until resume answers it; needs a session")
	command.Flags().StringVar(&f.record, "record", "", "write the model's replies to this `file`, for --model script:FILE")
}

func run(ctx context.Context, common *common, flags *runFlags, args []string) error {
	flags.quiet = flags.quiet || flags.schema != "" // stdout carries data
	return flags.carryOut(ctx, common, func() (host.Turn, error) { return flags.read(ctx, args) }, (*host.Agent).Run)
}

// carryOut is all that run and resume share.
func (f *runFlags) carryOut(ctx context.Context, common *common, read func() (host.Turn, error), do turnFunc) error {
	out := newDisplay(f.turnFlags)
	turn, err := read()
	if err == nil {
		err = checkWritable("--record", f.record, "[[reply]]")
	}
	var agent *host.Agent
	if err == nil {
		agent, err = common.open(ctx, host.Options{NoWatch: true, OnEvent: out.show})
	}
	if err != nil {
		out.clearProgress()
		if f.json {
			_ = printJSON(host.Result{ // the first error is the one to report
				StopReason: pluginapi.StopError, SessionID: f.session, Error: err.Error(),
				State: map[string]json.RawMessage{}, Cycles: []host.Cycle{},
			})
		}
		return err
	}
	defer agent.Close()
	turn.Ask = out.askOnTerminal()
	var script bytes.Buffer
	if f.record != "" {
		turn.Record = &script
	}
	result, err := out.runTurn(ctx, agent, turn, do)
	if result.Answered() && result.UnusedReplies > 0 {
		out.note("warning: " + eval.UnusedReplies(result))
	}
	if len(result.Pending) > 0 && !f.json {
		out.note(describePending(result.Pending) + "\n" + common.howToAnswer(result))
	}
	if script.Len() > 0 {
		return cmp.Or(writeOutput("--record", f.record, script.Bytes()), err)
	} else if f.record != "" {
		out.note("warning: no model replied, so " + f.record + " is not written")
	}
	return err
}

// read gathers the turn from the arguments, files and stdin.
func (f *runFlags) read(ctx context.Context, args []string) (host.Turn, error) {
	turn, err := f.turn()
	if err != nil {
		return turn, err
	}
	if _, err := textenc.Named(cmp.Or(f.encoding, "utf-8")); err != nil {
		return turn, usagef("--encoding: %w", err)
	}
	for _, name := range f.attach {
		data, err := readInputFile(name)
		if err != nil {
			return turn, usagef("cannot attach %s: %w", name, err)
		}
		block, err := host.Attachment(name, data)
		if err != nil {
			return turn, err
		}
		if f.encoding != "" && slices.Contains([]string{"txt", "csv", "html", "md"}, block.Format) && !utf8.Valid(block.Data) {
			if block.Data, _, err = textenc.Read(block.Data, f.encoding); err != nil {
				return turn, usagef("cannot attach %s: %w", name, err)
			}
		}
		turn.Attachments = append(turn.Attachments, block)
	}
	if f.schema != "" {
		text, err := textfile.Read(f.schema)
		if err != nil {
			return turn, usagef("--schema %s: %w", f.schema, err)
		}
		turn.Schema = json.RawMessage(text)
	}
	turn.Prompt, err = readPrompt(ctx, args, f.encoding)
	return turn, err
}
