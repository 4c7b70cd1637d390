package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/front/lineedit"
	"github.com/agenthost/agenthost/pluginapi"
)

func chatCommand(common *common) *cobra.Command {
	flags := &turnFlags{}
	command := &cobra.Command{
		Use:   "chat",
		Short: "Hold a conversation, which is stored as a session",
		Long: `Hold a conversation, which is stored as a session. Changes to agent.toml and to
plugins take effect while it runs. When stdin is not a terminal, each line is one turn.

` + chatHelp(),
		Example: `  agenthost chat
  agenthost chat --session trip --user ann
  printf 'Hello\nAnd then?\n' | agenthost chat --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return runChat(command.Context(), common, *flags) },
	}
	flags.register(command)
	return command
}

// chat is a conversation in progress.
type chat struct {
	agent  *host.Agent
	common *common
	out    *display
	// next is the coming turn, but for its prompt.
	next host.Turn
	// state is what --state sets, in each session of the chat.
	state []pluginapi.StateChange
	// stored says that the session exists.
	stored bool
	last   *host.Result
	spent  pluginapi.Usage
}

func runChat(ctx context.Context, common *common, flags turnFlags) (err error) {
	c := &chat{common: common, out: newDisplay(flags)}
	if c.next, err = flags.turn(); err != nil {
		return err
	}
	c.state = c.next.State
	var editor *lineedit.Editor
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		editor = lineedit.New()
		c.out.stderr = editor
	}
	c.agent, err = common.open(ctx, host.Options{OnEvent: c.out.show})
	c.out.clearProgress()
	if err != nil {
		return err
	}
	defer c.agent.Close()
	prompts, err := c.resume(ctx)
	if err != nil {
		return err
	}
	defer c.sayHowToResume()
	if editor == nil {
		return c.readLines(ctx)
	}
	for _, prompt := range prompts {
		editor.Remember(prompt)
	}
	return c.interact(ctx, editor)
}

// resume looks for the session, and returns its latest prompts.
func (c *chat) resume(ctx context.Context) (prompts []string, err error) {
	const recalled = 200
	if c.next.SessionID == "" {
		c.next.SessionID = newSessionID()
		return nil, nil
	}
	read := func(offset, limit int) (host.Session, error) {
		return c.agent.Sessions().Read(ctx, c.next.SessionID, c.agent.Info().Name, offset, limit)
	}
	session, err := read(0, 1)
	if errors.Is(err, host.ErrNotFound) {
		return nil, nil
	}
	if err == nil {
		session, err = read(max(session.Total-recalled, 0), 0)
	}
	c.stored = err == nil
	c.next.UserID = cmp.Or(c.next.UserID, session.User) // for /new
	for _, message := range session.Messages {
		// What was typed comes before its attachments, or after their outlines.
		typed := slices.IndexFunc(message.Content, func(b pluginapi.Block) bool {
			return b.Type == pluginapi.TextBlock && !strings.Contains(b.Text, "\nTable ")
		})
		if message.Role == pluginapi.User && typed >= 0 {
			prompts = append(prompts, message.Content[typed].Text)
		}
	}
	return prompts, err
}

func newSessionID() string {
	return time.Now().Format("20060102-1504-") + strings.ToLower(rand.Text()[:6])
}

// handle runs a line as a command or a turn, and reports a failure itself.
func (c *chat) handle(ctx context.Context, line string) (err error) {
	if name, args, isCommand := parseSlash(line); isCommand {
		err = c.runSlash(ctx, name, args)
	} else {
		err = c.say(ctx, strings.TrimPrefix(line, " "))
	}
	if err != nil && !errors.Is(err, errReported) && !errors.Is(err, errQuit) {
		c.out.note("agenthost: " + err.Error())
	}
	return err
}

func (c *chat) say(ctx context.Context, prompt string) error {
	turn := c.next
	turn.Prompt = prompt
	result, err := c.out.runTurn(ctx, c.agent, turn, (*host.Agent).Run)
	if err == nil || len(result.Cycles) > 0 {
		c.stored, c.next.State, c.next.CancelPending = true, nil, false
	}
	c.last, c.spent = &result, c.spent.Add(result.Usage)
	return err
}

func (c *chat) sayHowToResume() {
	if !c.stored {
		return
	}
	c.out.note("To resume: " + c.common.commandLine("chat") + " --session " + shellWord(c.next.SessionID))
}
