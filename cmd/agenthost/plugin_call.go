package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/pluginapi"
)

type callFlags struct {
	entry entryFlags
	turnFlags
}

func pluginCallCommand(common *common) *cobra.Command {
	var flags callFlags
	command := &cobra.Command{
		Use:   "call PLUGIN [TOOL|HOOK] [JSON|-]",
		Short: "Run one tool or one hook, with no model",
		Long: `Run one tool or one hook, with no model and no other plugin. PLUGIN is an entry of
agent.toml or a source. It can be left out before a tool of the agent, and TOOL or
HOOK can if the plugin has only one. A source reaches only what flags grant it.

JSON, or stdin for -, is a tool's arguments. For a hook it gives fields of the call
(message, tool, result, event, history, …); those left out get sample values.

Without --session, the call starts from an empty conversation and stores nothing.`,
		Example: `  agenthost plugin call generate_large_data '{"count": 2}'
  agenthost plugin call ./greet.wasm '{"name": "world"}'
  agenthost plugin call ./weather.wasm forecast --host api.example.com - < city.json
  agenthost plugin call approval authorize_tool '{"tool": {"name": "write_file"}}'`,
		Args: needsArgs(1, 3),
		RunE: func(command *cobra.Command, args []string) error {
			out := newDisplay(flags.turnFlags)
			return common.onBench(out, func(bench *manage.Bench) error {
				call, err := flags.read(command.Context(), args)
				if err != nil {
					return err
				}
				call.OnEvent, call.OnAsk = func(event pluginapi.Event) { showCallEvent(out, event) }, out.askOnTerminal()
				outcome, err := bench.Call(command.Context(), call)
				if err != nil {
					return err
				}
				out.clearProgress()
				return printOutcome(outcome, flags.json)
			})
		},
	}
	flags.entry.registerSet(command)
	flags.entry.registerGrants(command)
	flags.registerConversation(command)
	command.Flags().BoolVar(&flags.json, "json", false, "print the result block or the reply as one line of JSON")
	command.Flags().BoolVar(&flags.trace, "trace", false, "show the call's time and changes to state, on stderr")
	return command
}

func (f *callFlags) read(ctx context.Context, args []string) (manage.Call, error) {
	turn, turnErr := f.turn()
	settings, err := f.entry.settings()
	call := manage.Call{Plugin: args[0], Settings: settings, State: turn.State}
	call.SessionID, call.UserID, call.Wait, call.Secrets = turn.SessionID, turn.UserID, turn.Wait, turn.Secrets
	if err := errors.Join(turnErr, err); err != nil {
		return call, err
	}
	rest := args[1:]
	if len(rest) == 2 || len(rest) == 1 && rest[0] != "-" && !strings.ContainsAny(rest[0], `{["=`) {
		call.Target, rest = rest[0], rest[1:]
	}
	if len(rest) == 0 {
		return call, nil
	}
	input := rest[0]
	if input == "-" {
		if input, err = readStdin(ctx, "input", ""); err != nil {
			return call, err
		}
	}
	call.Input = json.RawMessage(strings.TrimSpace(input))
	return call, nil
}

// showCallEvent always shows the plugin's log, and keeps stdout for the outcome.
func showCallEvent(out *display, event pluginapi.Event) {
	switch event.Type {
	case pluginapi.LogEvent:
		out.note(traceLine(event))
	case pluginapi.OutputEvent:
		out.note(event.Plugin + " printed: " + strings.TrimRight(event.Text, "\n"))
	default:
		out.show(event)
	}
}

func printOutcome(outcome manage.Outcome, asJSON bool) error {
	var text string
	switch result := outcome.Result; {
	case result == nil && asJSON:
		return printJSON(outcome.Reply)
	case result == nil:
		indented, err := rawjson.Marshal(outcome.Reply)
		if err != nil {
			return err
		}
		text = string(indented)
	case asJSON:
		if err := printJSON(result); err != nil || !result.IsError {
			return err
		}
		return errReported
	case result.IsError:
		return manage.Failure{Err: errors.New(contentText(result.Content))}
	default:
		text = contentText(result.Content)
	}
	_, err := fmt.Println(termsafe.Strip(strings.TrimSuffix(text, "\n")))
	return err
}

func contentText(content []pluginapi.Block) string {
	parts := make([]string, len(content))
	for i, block := range content {
		if parts[i] = block.Text + string(block.JSON); block.Data != nil {
			parts[i] = fmt.Sprintf("[%s, %s, %d bytes; --json has its data]", block.Type, block.Format, len(block.Data))
		}
	}
	return strings.Join(parts, "\n")
}
