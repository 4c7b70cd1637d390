//go:build !unix

package mcpclient

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) {}

func terminate(process *os.Process) { kill(process) }

// kill fails only if the process has already gone.
func kill(process *os.Process) { _ = process.Kill() }
