//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const measureFlag = "measure"

type cost struct {
	Wall, CPU time.Duration
	PeakBytes int64
}

// run has a new, small process start the contender: a child's peak memory
// begins at its parent's, and this process holds the model.
func (c *contender) run(toolCycles int) (spent cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return spent, err
	}
	parent := exec.Command(self, slices.Concat([]string{"-" + measureFlag, "--"}, c.command, []string{strconv.Itoa(toolCycles)})...)
	parent.Env, parent.Stderr = c.env, os.Stderr
	output, err := parent.Output()
	if err != nil {
		return spent, fmt.Errorf("%s: %w", c.name, err)
	}
	err = json.Unmarshal(output, &spent)
	return spent, err
}

func measureHere(args []string) error {
	var output bytes.Buffer
	command := exec.Command(args[0], args[1:]...)
	command.Stdout, command.Stderr = &output, os.Stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		return err
	}
	wall, state := time.Since(start), command.ProcessState
	if !strings.Contains(output.String(), answer) {
		return fmt.Errorf("it never printed the answer: %.200q", &output)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(cost{wall, state.UserTime() + state.SystemTime(), peak})
}
