package plugin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/child"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/internal/config"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Program is a [[command]]: a fixed program outside the sandbox.
const Program Kind = "command"

const maxProgramOutput = 8 << 20

func newProgram(entry config.Command) *Plugin {
	return &Plugin{
		Kind:     Program,
		Digest:   fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", entry.Argv, entry.Dir))), // an approval holds for one program
		Entry:    config.Plugin{Where: entry.Where, Name: entry.Name, Source: entry.Argv[0], MaxOutput: 4 * maxProgramOutput},
		Manifest: api.Manifest{Tools: []api.ToolSpec{{Name: entry.Name, Description: entry.Description, Schema: entry.Schema, Effect: api.Effect(entry.Effect)}}},
	}
}

type programRunner struct {
	stateless
	config.Command
}

func (r *programRunner) Prepare(context.Context) error {
	_, err := exec.LookPath(r.Argv[0])
	return err
}

func (r *programRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	argv, err := r.argv(withDefaults(call.Tool.Input, r.Schema, nil, nil))
	if err != nil {
		return api.Reply{}, err
	}
	var output ends
	command := child.Command(argv, r.Dir, r.Env)
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return api.Reply{}, fmt.Errorf("it cannot be started: %w", err)
	}
	caller.Acted()
	limited, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	stop := context.AfterFunc(limited, func() { child.Kill(command.Process) })
	_ = command.Wait() // the outcome is in ProcessState
	inTime := stop()
	child.Kill(command.Process)
	if ctx.Err() != nil {
		return api.Reply{}, ctx.Err()
	}
	block := outputBlock(output.bytes())
	if block.Format == "" {
		block.Text = termsafe.Strip(block.Text)
	}
	content, failed := []api.Block{block}, !command.ProcessState.Success()
	if failed && !inTime {
		content = append(content, api.Text(fmt.Sprintf("It ran past its time limit (timeout = %q), and was stopped.", r.Timeout)))
	} else if failed {
		content = append(content, api.Text(command.ProcessState.String()))
	}
	return api.Reply{Decision: api.Continue, Content: content, IsError: &failed}, nil
}

func (r *programRunner) argv(input json.RawMessage) ([]string, error) {
	var values arguments
	if err := json.Unmarshal(input, &values); err != nil {
		return nil, err
	}
	argv := r.Argv[:1:1]
	for i, template := range r.Argv[1:] {
		for _, word := range values.argv([]string{template}) {
			if strings.HasPrefix(word, "-") && !strings.HasPrefix(template, "-") && !slices.Contains(r.Argv[:i+1], "--") {
				return nil, fmt.Errorf("%.80q would be read as an option, which a value cannot be; for a file of that name, put ./ before it", word)
			}
			if strings.ContainsRune(word, 0) {
				return nil, fmt.Errorf("%.80q holds a NUL character, which a program's argument cannot", word)
			}
			argv = append(argv, word)
		}
	}
	return argv, nil
}

// ends keeps both ends of a long output: a verdict comes last.
type ends struct {
	head, tail []byte
	size       int
}

func (e *ends) Write(data []byte) (int, error) {
	const half = maxProgramOutput / 2
	n := min(len(data), half-len(e.head))
	e.head, e.tail, e.size = append(e.head, data[:n]...), append(e.tail, data[n:]...), e.size+len(data)
	e.tail = e.tail[max(0, len(e.tail)-half):]
	return len(data), nil
}

func (e *ends) bytes() []byte {
	if cut := e.size - len(e.head) - len(e.tail); cut > 0 {
		return fmt.Appendf(nil, "%s\n[%d bytes are left out here]\n%s", bytes.ToValidUTF8(e.head, nil), cut, bytes.ToValidUTF8(e.tail, nil))
	}
	return append(e.head, e.tail...)
}
