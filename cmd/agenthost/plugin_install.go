package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/pluginapi"
)

// installFlags holds the flags that add and update share.
type installFlags struct {
	entryFlags
	yes, dryRun, json bool
}

func (f *installFlags) register(command *cobra.Command) {
	f.registerGrants(command)
	flags := command.Flags()
	flags.StringVar(&f.SHA256, "sha256", "", "refuse any module but the one with this `DIGEST`, and pin it")
	flags.BoolVarP(&f.yes, "yes", "y", false, "grant what the module asks for, without a question")
	flags.BoolVarP(&f.dryRun, "dry-run", "n", false, "show the change, and do not make it")
	flags.BoolVar(&f.json, "json", false, "print the outcome as JSON")
}

// say prints a line for people, unless stdout carries JSON.
func (f *installFlags) say(out *display, text string) {
	out.clearProgress()
	if !f.json {
		fmt.Println(termsafe.Strip(text))
	}
}

// carryOut applies a plan, once the user has agreed to its grants.
func (f *installFlags) carryOut(ctx context.Context, out *display, plan *manage.Plan) error {
	if plan.Apply == nil || f.dryRun {
		return nil
	}
	if plan.NewGrants != "" && !f.yes {
		answer, err := "", errors.ErrUnsupported
		if ask := out.askOnTerminal(); ask != nil {
			answer, err = ask(ctx, plan.Name, pluginapi.Question{Text: plan.NewGrants + "\nGrant this?", Choices: []string{"yes", "no"}})
		}
		if err != nil {
			return fmt.Errorf("nothing was changed, as %s asks for\n  %s\nIf you trust it with this, run the command again with --yes", plan.Name, plan.NewGrants)
		} else if answer != "yes" {
			return manage.Failure{Err: fmt.Errorf("%s was not granted this, so nothing was changed", plan.Name)}
		}
	}
	err := plan.Apply()
	plan.Written = err == nil
	return err
}

func pluginAddCommand(common *common) *cobra.Command {
	var flags installFlags
	command := &cobra.Command{
		Use:   "add SOURCE",
		Short: "Show what a module asks for, and add it to agent.toml",
		Long: `Show what a module asks for, and add it to agent.toml. SOURCE is a .wasm file, the
folder of a Go package, a script, an OpenAPI document, builtin:NAME, https://… or oci://….

A download is pinned by its SHA-256 and cached, so later runs need no network.
What the module asks for is granted only if you agree, or pass --yes.`,
		Example: `  agenthost plugin add ./tool.wasm
  agenthost plugin add https://example.com/weather.wasm --host api.example.com --set units=metric
  agenthost plugin add oci://registry.example.com/tools/time:v1 --name clock
  agenthost plugin add builtin:files --read /project=.`,
		Args: needsArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			out := newDisplay(turnFlags{})
			return common.onBench(out, func(bench *manage.Bench) error {
				return addPlugin(command.Context(), common, &flags, out, bench, args[0])
			})
		},
	}
	flags.register(command)
	flags.registerSet(command)
	command.Flags().StringVar(&flags.Name, "name", "", "the entry's `NAME` (default: from the source)")
	return command
}

func addPlugin(ctx context.Context, common *common, flags *installFlags, out *display, bench *manage.Bench, source string) error {
	settings, err := flags.settings()
	if err != nil {
		return err
	}
	plan, err := bench.PlanAdd(ctx, source, settings)
	if plan.SHA256 != "" {
		flags.say(out, moduleText(plan.Module)+"\n")
	}
	if err != nil {
		return err
	}
	file, appendEntry := cmp.Or(common.config, "agent.toml"), plan.Apply
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && common.config == "" {
		plan.Apply = func() error {
			if err := writeStarter(file, common.model); err != nil {
				return err
			}
			out.note("There was no agent.toml, so this wrote the starter of `agenthost init`.")
			return appendEntry()
		}
	}
	switch err := flags.carryOut(ctx, out, &plan); {
	case err != nil:
		return err
	case flags.json:
		return printJSON(plan)
	case plan.Written:
		flags.say(out, "Added to "+file+":\n\n"+strings.TrimSpace(plan.Entry))
	default:
		flags.say(out, "Would add to "+file+":\n\n"+strings.TrimSpace(plan.Entry))
	}
	return nil
}

func pluginUpdateCommand(common *common) *cobra.Command {
	var flags installFlags
	var source string
	command := &cobra.Command{
		Use:   "update [NAME...]",
		Short: "Fetch pinned plugins again, show what has changed, and pin them",
		Long: `Fetch plugins again, show how their tools and needs have changed, and pin them.
With no NAME, that is done for every entry that is downloaded or has a sha256.

A module that asks for more is pinned only if you agree, or pass --yes.`,
		Example: `  agenthost plugin update --dry-run
  agenthost plugin update weather
  agenthost plugin update clock --source oci://registry.example.com/tools/time:v2`,
		RunE: func(command *cobra.Command, names []string) error {
			if len(names) != 1 && len(source)+len(flags.SHA256)+len(flags.Allow.Hosts)+len(flags.Allow.Env)+len(flags.read)+len(flags.write) > 0 {
				return usagef("--source, --sha256 and the flags that grant are for one plugin: give its name")
			}
			out := newDisplay(turnFlags{})
			return common.onBench(out, func(bench *manage.Bench) error {
				return updatePlugins(command.Context(), &flags, out, bench, names, source)
			})
		},
	}
	flags.register(command)
	command.Flags().StringVar(&source, "source", "", "move the entry to this `SOURCE`, such as a newer tag")
	return command
}

// updatePlugins goes on past a plugin that fails.
func updatePlugins(ctx context.Context, flags *installFlags, out *display, bench *manage.Bench, names []string, source string) error {
	settings, err := flags.settings()
	if err == nil && len(names) == 0 {
		names, err = bench.Pinned()
	}
	if err != nil {
		return err
	}
	if len(names) == 0 {
		flags.say(out, "No plugin is downloaded or pinned, so there is nothing to update.")
	}
	plans := []manage.Plan{}
	var failures error
	for _, name := range names {
		plan, err := bench.PlanUpdate(ctx, name, source, settings)
		if err == nil {
			flags.say(out, updateText(plan))
			err = flags.carryOut(ctx, out, &plan)
			if plans = append(plans, plan); plan.Written {
				flags.say(out, "Updated "+name+".")
			}
		}
		if failures = errors.Join(failures, err); ctx.Err() != nil {
			break
		}
	}
	if flags.json {
		return errors.Join(failures, printJSON(plans))
	}
	return failures
}

func updateText(plan manage.Plan) string {
	if plan.Apply == nil {
		return plan.Name + " is up to date."
	}
	lines := []string{plan.Name + ":"}
	for _, change := range plan.Changes {
		lines = append(lines, table([][]string{{change}}))
	}
	if plan.NewGrants == "" {
		lines = append(lines, "needs no new grant")
	} else {
		lines = append(lines, "needs in addition: "+plan.NewGrants)
	}
	return strings.Join(lines, "\n  ")
}
