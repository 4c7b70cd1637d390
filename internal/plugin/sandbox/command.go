package sandbox

import (
	"bytes"
	"context"

	"github.com/tetratelabs/wazero"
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
func (p *Pool) RunCommand(ctx context.Context, command Command) (CommandResult, error) {
	in, err := p.acquire(ctx, "", true)
	if err != nil {
		return CommandResult{}, err
	}
	defer p.putBack(in)
	var stdout []byte
	in.configure = func(config wazero.ModuleConfig) wazero.ModuleConfig {
		return config.WithArgs(command.Args...).WithStdin(bytes.NewReader(command.Stdin)).WithStdout(writerFunc(func(data []byte) {
			if int64(len(stdout)+len(data)) > p.policy.MaxOutput {
				in.current.fail(tooLargeError("its output", p.policy.MaxOutput))
			}
			stdout = append(stdout, data...)
		}))
	}
	r, err := in.execute(ctx, Call{Export: StartExport})
	if err != nil {
		return CommandResult{}, err
	}
	if err := r.stopped(); err != nil {
		err.Stderr = r.stderr()
		return CommandResult{}, err
	}
	return CommandResult{Stdout: stdout, Stderr: lastPrinted(r.printed), ExitCode: int(r.status)}, nil
}
