package sandbox

import (
	"bytes"
	"context"
	"io"
)

// Command is one run of a WASI program.
type Command struct {
	Args []string // starting with the program's name
	// The run sets these. Stderr is only the end of a long one.
	Stderr   []byte
	ExitCode int
}

// stdio is what a command is run with.
type stdio struct {
	args []string
	in   io.Reader
	out  io.Writer
}

// runCommand returns the stdout of an instance of its own. An exit status is a
// result; a trap or a limit is an error.
func (p *Pool) runCommand(ctx context.Context, call Call) (stdout []byte, err error) {
	command := call.Command
	in, err := p.acquire(ctx, "", true)
	if err != nil {
		return nil, err
	}
	defer p.putBack(in)
	in.stdio = &stdio{command.Args, bytes.NewReader(call.Input), writerFunc(func(data []byte) {
		if int64(len(stdout)+len(data)) > p.policy.MaxOutput {
			in.current.fail(tooLargeError("its output", p.policy.MaxOutput))
		}
		in.current.cover(outputCopies * int64(len(stdout)+len(data)))
		stdout = append(stdout, data...)
	})}
	r, err := in.execute(ctx, Call{Export: StartExport, OnEffect: call.OnEffect})
	if err != nil {
		return nil, err
	}
	if err := r.stopped(); err != nil {
		err.Stderr = r.stderr()
		return nil, err
	}
	command.Stderr, command.ExitCode = lastPrinted(r.printed), int(r.status)
	return stdout, nil
}
