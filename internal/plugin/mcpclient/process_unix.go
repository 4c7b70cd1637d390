//go:build unix

package mcpclient

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup lets us signal the server's children too, and keeps the Ctrl-C that
// ends one turn of a chat from ending the server.
func ownGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// These fail only if the group has already gone.

func terminate(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }
func kill(leader *os.Process)      { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
