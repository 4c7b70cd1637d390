package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// errQuit ends a chat.
var errQuit = errors.New("quit")

type slashCommand struct {
	name, args, help string
	run              func(c *chat, ctx context.Context, args string) (string, error)
}

func slashCommands() []slashCommand {
	return []slashCommand{
		{"state", "[KEY=VALUE]", "show the state, or set a key", (*chat).showState},
		{"usage", "", "show the tokens of the last turn, and of this chat", (*chat).showUsage},
		{"plugins", "", "list the plugins", (*chat).showPlugins},
		{"tools", "", "list the tools", (*chat).showTools},
		{"reload", "", "read agent.toml and the plugins again now", (*chat).reload},
		{"new", "", "begin a new session", (*chat).beginSession},
		{"help", "", "show this", func(*chat, context.Context, string) (string, error) { return chatHelp(), nil }},
		{"exit", "", "leave, as Ctrl-D does", func(*chat, context.Context, string) (string, error) { return "", errQuit }},
	}
}

func chatHelp() string {
	var rows [][]string
	for _, command := range slashCommands() {
		rows = append(rows, []string{"/" + command.name + " " + command.args, command.help})
	}
	return table(rows) + "\n\nCtrl-C stops a turn. Alt-Enter adds a line. Up, Down and Ctrl-R recall earlier prompts."
}

// parseSlash leaves a line that begins with a path, such as /etc/hosts, to the model.
func parseSlash(line string) (name, args string, isCommand bool) {
	rest, slashed := strings.CutPrefix(line, "/")
	name, args, _ = strings.Cut(strings.TrimSpace(rest), " ")
	isWord := name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	return name, strings.TrimSpace(args), slashed && isWord
}

func (c *chat) runSlash(ctx context.Context, name, args string) error {
	if name == "quit" {
		name = "exit"
	}
	commands := slashCommands()
	i := slices.IndexFunc(commands, func(command slashCommand) bool { return command.name == name })
	switch {
	case i < 0:
		return fmt.Errorf("there is no command /%s; /help lists them, and a space before the slash sends the line as a prompt", name)
	case args != "" && commands[i].args == "":
		return fmt.Errorf("/%s takes no arguments", name)
	}
	text, err := commands[i].run(c, ctx, args)
	if err != nil || text == "" {
		return err
	}
	return c.out.report(text)
}

func (c *chat) showState(ctx context.Context, setting string) (string, error) {
	turn := c.next
	if setting != "" {
		change, err := parseStateSetting(setting)
		if err != nil {
			return "", err
		}
		turn.State = append(slices.Clip(turn.State), change)
	}
	if c.stored = c.stored || len(turn.State) > 0; !c.stored {
		turn.SessionID = "" // so that looking leaves no empty session behind
	}
	state, err := c.agent.SetState(ctx, turn)
	if err != nil {
		return "", err
	}
	c.next.State = nil
	if len(state) == 0 {
		return "The state is empty.", nil
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(state)) {
		lines = append(lines, key+" = "+string(state[key]))
	}
	return strings.Join(lines, "\n"), nil
}

func (c *chat) showUsage(context.Context, string) (string, error) {
	if c.last == nil {
		return "There has been no turn yet.", nil
	}
	return fmt.Sprintf("%s\n\nThis chat: %d input and %d output tokens.", usageTable(*c.last), c.spent.InputTokens, c.spent.OutputTokens), nil
}

func (c *chat) showPlugins(context.Context, string) (string, error) {
	info := c.agent.Info()
	text := pluginTable(info.Plugins)
	if info.SwapError != "" {
		text += "\n\nThe latest change was not loaded: " + info.SwapError
	}
	return text, nil
}

func (c *chat) showTools(context.Context, string) (string, error) {
	rows := [][]string{{"tool", "plugin", "description"}}
	for _, tool := range c.agent.Tools() {
		summary, _, _ := strings.Cut(tool.Description, ". ")
		rows = append(rows, []string{tool.Name, tool.Plugin, fmt.Sprintf("%.100s", summary)})
	}
	if len(rows) == 1 {
		return "There are no tools.", nil
	}
	return table(rows), nil
}

// reload says only what the agent has not: it announces a change or a new fault itself.
func (c *chat) reload(ctx context.Context, _ string) (string, error) {
	before := c.agent.Info()
	err := c.agent.Reload(ctx)
	switch after := c.agent.Info(); {
	case err != nil && after.SwapError != before.SwapError:
		return "", errReported
	case err == nil && after.Loaded.Equal(before.Loaded) && before.SwapError == "":
		return "Nothing has changed.", nil
	}
	return "", err
}

func (c *chat) beginSession(context.Context, string) (string, error) {
	c.sayHowToResume()
	c.next.SessionID, c.next.State, c.stored = newSessionID(), c.state, false
	return "New session " + c.next.SessionID + ".", nil
}
