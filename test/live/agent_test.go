//go:build live && unix

// Package live_test runs the real binary against a real model in llama.cpp.
package live_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
)

// An agent is a folder with an agent.toml.
type agent struct {
	t   *testing.T
	dir string
}

// settings are what an agent.toml says.
type settings struct {
	provider, url string
	// model holds more keys for [model].
	model    string
	builtins []string
}

func newAgent(t *testing.T, s settings) agent {
	config := fmt.Sprintf(`
[agent]
max_cycles = 4

[model]
provider = %q
id = "local"
base_url = "%s/v1"
temperature = 0
idle_timeout = "1h" # a CPU reads a long prompt in silence
%s
`, s.provider, s.url, s.model)
	for _, name := range s.builtins {
		config += fmt.Sprintf("[[plugin]]\nsource = \"builtin:%s\"\n", name)
	}
	a := agent{t, t.TempDir()}
	agenttest.Write(t, filepath.Join(a.dir, "agent.toml"), config)
	return a
}

// run runs a turn in the session "s", whether or not it fails. It also returns
// the trace.
func (a agent) run(args ...string) (result host.Result, trace string) {
	a.t.Helper()
	command := agenttest.Command(a.t, a.dir, append([]string{"run", "--json", "--trace", "--session", "s"}, args...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if json.Unmarshal(stdout, &result) != nil {
		a.t.Fatalf("no result: %v\n%s%s", err, stdout, &stderr)
	}
	return result, stderr.String()
}

// ask runs a turn that must reach the model and come back. A small model may
// ramble until max_tokens stops it.
func (a agent) ask(args ...string) (result host.Result, trace string) {
	a.t.Helper()
	result, trace = a.run(args...)
	if result.Error != "" || result.Text == "" {
		a.t.Fatalf("no answer: %+v\n%s", result, trace)
	}
	a.t.Logf("%.100q → %.100q, %+v", args[len(args)-1], result.Text, result.Usage)
	return result, trace
}
