//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// withEmptyCache returns a function that waits until the command has compiled a module.
func withEmptyCache(t *testing.T, command *exec.Cmd) (awaitCompile func()) {
	cache := t.TempDir()
	command.Env = append(command.Env, "AGENTHOST_CACHE_DIR="+cache)
	return func() {
		agenttest.Eventually(t, "a module to be compiled", func() bool {
			entries, _ := filepath.Glob(filepath.Join(cache, "code", "[0-9a-f]*", "skeleton"))
			return len(entries) > 0
		})
	}
}

func TestChatCompilesQuietlyWhileTheUserTypes(t *testing.T) {
	command := agenttest.Command(t, agenttest.Project(t, parrot(t), toolEntry), "chat")
	awaitCompile := withEmptyCache(t, command)
	term := agenttest.StartTerminal(t, command)
	term.Await("/help lists the commands.\n>")
	if awaitCompile(); strings.Contains(term.Screen(), "compiling") {
		t.Errorf("the screen shows %q", term.Screen())
	}
	term.Type(ctrlD)
	wantStatus(t, term, 0)
}

func TestRunCompilesANamedToolWhileTheModelThinks(t *testing.T) {
	thought := make(chan struct{})
	model := modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Text: "No need.", Hold: thought})
	command := agenttest.Command(t, agenttest.Project(t, model, toolEntry), "run", "Would generate_large_data help?")
	awaitCompile := withEmptyCache(t, command)
	term := agenttest.StartTerminal(t, command)
	awaitCompile()
	close(thought)
	wantStatus(t, term, 0)
}
