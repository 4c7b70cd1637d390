package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/otelsetup"
	"github.com/agenthost/agenthost/internal/textfile"
	"github.com/agenthost/agenthost/pluginapi"
)

const maxInputBytes = 32 << 20

var errInputTooLarge = fmt.Errorf("it is larger than %d MiB", maxInputBytes>>20)

type runFlags struct {
	turnFlags
	attach []string
	schema string
}

func runCommand(common *common) *cobra.Command {
	flags := &runFlags{}
	command := &cobra.Command{
		Use:   "run [PROMPT] [-]",
		Short: "Run one turn",
		Long: `Run one turn. With no prompt, or with - beside it, stdin is read.

Exit status: 0 done, 1 the turn failed or hit a limit, 2 bad usage or config, 130 interrupted.`,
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
	command.Flags().StringArrayVar(&flags.attach, "attach", nil, "send this image, document or text `file` with the prompt")
	command.Flags().StringVar(&flags.schema, "schema", "", "answer with JSON that fits the JSON Schema in this `file`")
	return command
}

func run(ctx context.Context, common *common, flags *runFlags, args []string) error {
	flags.quiet = flags.quiet || flags.schema != "" // stdout carries data
	out := newDisplay(flags.turnFlags)
	turn, err := flags.read(ctx, args)
	var agent *host.Agent
	if err == nil {
		agent, err = common.open(ctx, host.Options{NoWatch: true, OnEvent: out.show})
	}
	if err != nil {
		out.clearProgress()
		if flags.json {
			_ = printJSON(host.Result{ // the first error is the one to report
				StopReason: pluginapi.StopError, SessionID: flags.session, Error: err.Error(),
				State: map[string]json.RawMessage{}, Cycles: []host.Cycle{},
			})
		}
		return err
	}
	defer agent.Close()
	turn.Ask = out.askOnTerminal()
	_, err = out.runTurn(ctx, agent, turn)
	return err
}

// read gathers the turn from the arguments, files and stdin.
func (f *runFlags) read(ctx context.Context, args []string) (host.Turn, error) {
	turn, err := f.turn()
	if err != nil {
		return turn, err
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
		turn.Attachments = append(turn.Attachments, block)
	}
	if f.schema != "" {
		text, err := textfile.Read(f.schema)
		if err != nil {
			return turn, usagef("--schema %s: %w", f.schema, err)
		}
		turn.Schema = json.RawMessage(text)
	}
	turn.Prompt, err = readPrompt(ctx, args)
	return turn, err
}

func readPrompt(ctx context.Context, args []string) (string, error) {
	at := slices.Index(args, "-")
	if at < 0 && len(args) > 0 {
		return strings.Join(args, " "), nil
	}
	text, err := readStdin(ctx, "prompt")
	if err != nil {
		return "", err
	}
	parts := []string{strings.TrimRight(text, "\n")}
	if at >= 0 {
		parts = []string{strings.Join(args[:at], " "), parts[0], strings.Join(args[at+1:], " ")}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"), nil
}

// readStdin reads text; what names it in messages.
func readStdin(ctx context.Context, what string) (text string, err error) {
	if isTerminal(os.Stdin) {
		fmt.Fprintf(os.Stderr, "Type the %s, and end it with Ctrl-D.\n", what)
	}
	data, err := interruptibly(ctx, func() ([]byte, error) { return readInput(os.Stdin) })
	if err == nil {
		text, err = textfile.Decode(data)
	}
	if err != nil {
		return "", usagef("the %s on stdin: %w", what, err)
	}
	return text, nil
}

func readInputFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	return readInput(file)
}

func readInput(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxInputBytes+1))
	if len(data) > maxInputBytes {
		return nil, errInputTooLarge
	}
	return data, err
}
