//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup lets us signal its children too, and keeps the Ctrl-C that ends one
// turn of a chat from ending a server.
func ownGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// Terminate asks a program and its children to end, if they have not.
func Terminate(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

// Kill ends them.
func Kill(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
