package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
)

func pluginListCommand(common *common) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the agent's plugins, with their tools, hooks and grants",
		Example: `  agenthost plugin list
  agenthost plugin list --json | jq -r '.[].tools[]'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			out := newDisplay(turnFlags{})
			return common.onBench(out, func(bench *manage.Bench) error {
				agent, err := common.open(command.Context(), host.Options{NoModel: true, NoWatch: true, OnEvent: out.show})
				if err != nil {
					return err
				}
				defer agent.Close()
				out.clearProgress()
				info := agent.Info()
				if asJSON {
					return printJSON(info.Plugins)
				}
				if info.ConfigFile == "" {
					out.note("There is no agent.toml here, so these are the default agent's.")
				}
				_, err = fmt.Printf("%s\n\nBundled, as builtin:NAME: %s\n", listText(info), strings.Join(bench.Builtins(), ", "))
				return err
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return command
}

func listText(info host.Info) string {
	plugins, folder := info.Plugins, filepath.Dir(info.ConfigFile)+string(filepath.Separator)
	if len(plugins) == 0 {
		return "The agent has no plugins; `agenthost plugin add` adds one."
	}
	rows := [][]string{{"plugin", "source", "grants besides hooks"}}
	for _, p := range plugins {
		var grants labelled
		grants.add("hosts", p.Grants.Hosts...)
		grants.add("read", slices.Sorted(maps.Keys(p.Grants.Read))...)
		grants.add("write", slices.Sorted(maps.Keys(p.Grants.Write))...)
		grants.add("env", p.Grants.Env...)
		grants.add("services", p.Grants.Services...)
		grants.add("secrets for", p.Grants.SecretHosts...)
		if inside, found := strings.CutPrefix(p.Source, folder); found {
			p.Source = "./" + filepath.ToSlash(inside)
		}
		rows = append(rows, []string{p.Name, cmp.Or(p.Source, "-"), cmp.Or(strings.Join(grants, "; "), "-")})
	}
	return pluginTable(plugins) + "\n\n" + table(rows)
}

// labelled collects lists, each as "label a, b".
type labelled []string

func (l *labelled) add(label string, items ...string) {
	if len(items) > 0 {
		*l = append(*l, label+" "+strings.Join(items, ", "))
	}
}

func pluginInspectCommand(common *common) *cobra.Command {
	var asJSON bool
	var flags entryFlags
	command := &cobra.Command{
		Use:   "inspect SOURCE|NAME",
		Short: "Show a module's kind, tools, hooks and needs",
		Long: `Show a module's kind, tools, hooks and needs. It needs no agent.toml, and a
source is granted nothing while it describes itself.`,
		Example: `  agenthost plugin inspect ./tool.wasm
  agenthost plugin inspect oci://registry.example.com/tools/time:v1
  agenthost plugin inspect builtin:window --set window_size=10 --json`,
		Args: needsArgs(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			out := newDisplay(turnFlags{})
			return common.onBench(out, func(bench *manage.Bench) error {
				settings, err := flags.settings()
				if err != nil {
					return err
				}
				module, err := bench.Inspect(command.Context(), args[0], settings)
				if err != nil {
					return err
				}
				return printModule(out, module, asJSON)
			})
		},
	}
	flags.registerSet(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON, with whole descriptions and schemas")
	return command
}

func printModule(out *display, module manage.Module, asJSON bool) error {
	out.clearProgress()
	if asJSON {
		return printJSON(module)
	}
	_, err := fmt.Println(moduleText(module))
	return err
}

func moduleText(m manage.Module) string {
	var rows [][]string
	section := func(title string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				rows, title = append(rows, []string{title, line}), ""
			}
		}
	}
	orNone := func(lines []string) []string {
		if len(lines) > 0 {
			return lines
		} else if m.ConfigError != "" {
			return []string{"not known until it has its config"}
		}
		return []string{"none"}
	}
	section("name", m.Name)
	section("about", m.Description)
	section("version", m.Version)
	section("kind", m.Kind)
	section("source", m.Source)
	section("sha256", m.SHA256)
	section("tools", orNone(toolLines(m))...)
	section("hooks", orNone(hookLines(m.Hooks))...)
	section("config", configLines(m)...)
	section("needs", orNone(needLines(m))...)
	section("grant", m.Allow)
	return table(rows)
}

// objectSchema is as much of a JSON Schema as a summary shows. What a faulty
// one has in another shape is left out.
type objectSchema struct {
	Required   []string
	Properties map[string]struct {
		Description string
		Default     json.RawMessage
	}
}

func summarizeSchema(raw json.RawMessage) (schema objectSchema, keys []string) {
	_ = json.Unmarshal(raw, &schema)
	return schema, slices.Sorted(maps.Keys(schema.Properties))
}

func toolLines(m manage.Module) (lines []string) {
	for _, tool := range m.Tools {
		schema, params := summarizeSchema(tool.Schema)
		for i, param := range params {
			if !slices.Contains(schema.Required, param) {
				params[i] += "?"
			}
		}
		lines = append(lines, withText(tool.Name+"("+strings.Join(params, ", ")+")", tool.Description))
	}
	if m.Undescribed {
		lines = append(lines, "(stand-ins: it does not describe itself, so [[plugin.tool]] has to)")
	}
	return lines
}

func withText(label, text string) string {
	if text == "" {
		return label
	}
	return label + ": " + text
}

func hookLines(subscriptions []pluginapi.Subscription) (lines []string) {
	for _, s := range subscriptions {
		line := string(s.Hook) + " (observes)"
		if s.Modify {
			line = string(s.Hook) + " (modifies)"
		}
		if filter, _ := jsonline.Marshal(s.Filter); string(filter) != "{}" {
			line += " if " + string(filter)
		}
		lines = append(lines, line)
	}
	return lines
}

func configLines(m manage.Module) (lines []string) {
	schema, keys := summarizeSchema(m.ConfigSchema)
	for _, key := range keys {
		property := schema.Properties[key]
		if slices.Contains(schema.Required, key) {
			key += " (required)"
		} else if property.Default != nil {
			key += " = " + string(property.Default)
		}
		lines = append(lines, withText(key, property.Description))
	}
	if m.ConfigError != "" {
		lines = append(lines, "(refused as it is: "+m.ConfigError+"; --set KEY=VALUE gives a setting)")
	}
	return lines
}

func needLines(m manage.Module) []string {
	var lines labelled
	var services []string
	for _, service := range m.Needs.Services {
		services = append(services, string(service))
	}
	var hooks []string
	for _, s := range m.Hooks {
		if !slices.Contains(hooks, string(s.Hook)) {
			hooks = append(hooks, string(s.Hook))
		}
	}
	lines.add("hooks", hooks...)
	lines.add("services", services...)
	lines.add("hosts", m.Needs.Hosts...)
	lines.add("read", m.Needs.Read...)
	lines.add("write", m.Needs.Write...)
	lines.add("env", m.Needs.Env...)
	lines.add("none declared; by its imports, it could use a grant of", m.MayUse...)
	return lines
}
