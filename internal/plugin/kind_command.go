package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Command is a WASI program: arguments and stdin in, stdout out.
const Command Kind = "wasi"

func isCommand(info sandbox.Info) (bool, error) { return exports(info, sandbox.StartExport), nil }

func commandExample(Description) (what, keys string) {
	return "a WASI command", exampleKeys("run") + `  args = ["{text}"]`
}

func describeCommand(_ context.Context, p *probe, d *Description) error {
	if len(extismConfig(p.entry)) > 0 && !readsConfig(p.info) {
		return errors.New("the module is a WASI command, which cannot read config; use args, or allow.env")
	}
	return d.takeTools(p, func(tool config.Tool) error {
		if tool.Export != "" && tool.Export != sandbox.StartExport {
			return errors.New("the module is a WASI command, which takes args, not export")
		}
		return nil
	})
}

func newCommand(g *guest, _ Description) Runner { return &declaredRunner{g, g.runCommand} }

func (g *guest) runCommand(ctx context.Context, caller Caller, tool config.Tool, values arguments, input []byte) (api.Reply, error) {
	command := &sandbox.Command{Args: append([]string{g.entry.Name}, values.argv(tool.Args)...)}
	if strings.ContainsRune(strings.Join(command.Args, ""), 0) {
		return api.Reply{}, errors.New("a command's argument cannot hold a NUL character")
	}
	stdout, err := g.call(ctx, caller, sandbox.Call{Command: command, Input: input})
	if err != nil {
		return api.Reply{}, err
	}
	failed := command.ExitCode != 0
	var content []api.Block
	if len(stdout) > 0 || len(command.Stderr) == 0 && !failed {
		content = append(content, outputBlock(stdout))
	}
	if len(command.Stderr) > 0 {
		content = append(content, api.Text("stderr: "+string(command.Stderr)))
	}
	if failed {
		content = append(content, api.Text(fmt.Sprintf("exit status %d", command.ExitCode)))
	}
	return api.Reply{Decision: api.Continue, Content: content, IsError: &failed}, nil
}
