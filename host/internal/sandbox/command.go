package sandbox

import (
	"bytes"
	"context"

	"github.com/tetratelabs/wazero"

	"github.com/agenthost/agenthost/host/internal/sandbox/egress"
)

// Command is one run of a WASI program.
type Command struct {
	Args  []string // starting with the program's name
	Stdin []byte
}

// CommandResult is what a program left. Stderr is only the end of a long one.
type CommandResult struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// RunCommand runs a program on an instance of its own. An exit status is a
// result; a trap or a limit is an error.
func (m *Module) RunCommand(ctx context.Context, policy Policy, command Command) (CommandResult, error) {
	policy = policy.withDefaults()
	client, err := egress.NewClient(policy.Hosts, policy.Secrets)
	if err != nil {
		return CommandResult{}, err
	}
	defer client.Close()
	defer m.engine.hold(m.key).Close()

	in := &instance{program: m.program, policy: &policy, client: client}
	defer in.close()
	var stdout []byte
	in.configure = func(config wazero.ModuleConfig) wazero.ModuleConfig {
		return config.WithArgs(command.Args...).WithStdin(bytes.NewReader(command.Stdin)).WithStdout(writerFunc(func(data []byte) {
			if int64(len(stdout)+len(data)) > policy.MaxOutput {
				in.current.fail(tooLargeError("its output", policy.MaxOutput))
			}
			stdout = append(stdout, data...)
		}))
	}
	r, err := in.execute(ctx, Call{Export: startExport})
	if err != nil {
		return CommandResult{}, err
	}
	if err := r.stopped(); err != nil {
		err.Stderr = r.stderr()
		return CommandResult{}, err
	}
	return CommandResult{Stdout: stdout, Stderr: lastPrinted(r.printed), ExitCode: int(r.status)}, nil
}
