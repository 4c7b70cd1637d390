//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestRunAsksForApprovalOnTheTerminal(t *testing.T) {
	steps := []struct {
		file, keys string
		written    bool
	}{
		{"yes", "y\r", true},
		{"no", "\rwhat?\rno\r", false},
		{"end-of-input", "\x04", false},
		{"interrupted", "\x03", false},
	}
	var calls []modeltest.Call
	for _, step := range steps {
		calls = append(calls, modeltest.Call{Name: "write_file", Input: `{"path":"/project/` + step.file + `","content":"\u001b[2J"}`})
	}
	dir := agenttest.Project(t, modeltest.New(t, modeltest.Bedrock, modeltest.Reply{Calls: calls}), `
[[plugin]]
source = "builtin:files"
allow.write = { "/project" = "." }
[[plugin]]
source = "builtin:approval"`)
	terminal := agenttest.StartTerminal(t, agenttest.Command(t, dir, "run", "Go."))
	for i, step := range steps {
		terminal.Await(strings.Join([]string{"approval asks: Run write_file (files)?", `  path: "/project/` + step.file + `"`, `  content: "\x1b[2J"`, "[yes/no/always]"}, "\n"))
		if i == 1 { // Ctrl-C is not to catch the first tool while it runs
			agenttest.Eventually(t, "the approved file is written", func() bool { return exists(filepath.Join(dir, "yes")) })
		}
		terminal.Type(step.keys)
	}
	if status := terminal.Wait(); status != exitInterrupted {
		t.Errorf("exit status %d:\n%s", status, terminal.Screen())
	}
	for _, step := range steps {
		if exists(filepath.Join(dir, step.file)) != step.written {
			t.Errorf("after %q, want the file written: %t", step.keys, step.written)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
