//go:build !unix

package child

import (
	"os"
	"os/exec"
	"strconv"
)

func ownGroup(*exec.Cmd) {}

// Terminate is Kill.
func Terminate(process *os.Process) { Kill(process) }

// Kill ends a program and its children, if it is still running.
func Kill(process *os.Process) {
	// While there is a handle, the id is not another process's.
	_ = process.WithHandle(func(uintptr) { _ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(process.Pid)).Run() })
	_ = process.Kill()
}
