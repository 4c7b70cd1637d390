// Package agenttest runs whole agents in tests, through the Go API or as the
// real binary, with real modules in the real sandbox.
package agenttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// The real environment wins over a project's .env, so a developer's own
// credentials and endpoints would otherwise reach the tests.
func init() {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"AWS_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "OTEL_"} {
			if strings.HasPrefix(name, prefix) {
				os.Unsetenv(name)
			}
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// Project writes config as agent.toml in a new folder, which it returns. With
// a model, the file also names that server, and .env has its credentials.
func Project(t testing.TB, model *modeltest.Server, config string) string {
	t.Helper()
	dir := t.TempDir()
	if model != nil {
		config += "\n" + model.TOML()
		Write(t, filepath.Join(dir, ".env"), strings.Join(model.Env(), "\n"))
	}
	Write(t, filepath.Join(dir, "agent.toml"), config)
	return dir
}

// Write writes a file, and the folders above it.
func Write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

// Open opens the project in dir until the test ends.
func Open(t testing.TB, dir string, options host.Options) *host.Agent {
	t.Helper()
	options.ConfigFile, options.CacheDir = filepath.Join(dir, "agent.toml"), checkout.CacheDir()
	agent, err := host.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := agent.Close(); err != nil {
			t.Error(err)
		}
	})
	return agent
}

// Run runs a turn that must not fail.
func Run(t testing.TB, agent *host.Agent, turn host.Turn) host.Result {
	t.Helper()
	result, err := agent.Run(t.Context(), turn)
	if err != nil {
		t.Fatalf("the turn %.60q failed: %v", turn.Prompt, err)
	}
	return result
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
