package manage_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
)

// A project runs the real binary, with a cache of its own.
type project struct {
	*testing.T
	dir, cache string
}

func newProject(t *testing.T, config string) *project {
	return &project{t, agenttest.Project(t, nil, config), t.TempDir()}
}

// run runs a command line, split at spaces, that must end with status and print
// each of wants. It returns stdout.
func (p *project) run(status int, line string, wants ...string) string {
	p.Helper()
	command := agenttest.Command(p, p.dir, strings.Fields(line)...)
	command.Env = append(command.Env, "AGENTHOST_CACHE_DIR="+p.cache)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	output := string(stdout) + stderr.String()
	if command.ProcessState.ExitCode() != status {
		p.Fatalf("%s: %v, want status %d\n%s", line, err, status, output)
	}
	p.contains(output, wants...)
	return string(stdout)
}

// refused runs a command that must fail, and leave agent.toml as it was.
func (p *project) refused(status int, line string, wants ...string) {
	p.Helper()
	before := p.config()
	if p.run(status, line, wants...); p.config() != before {
		p.Fatalf("%s changed agent.toml:\n%s", line, p.config())
	}
}

func (p *project) contains(text string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

func (p *project) write(name, content string) {
	agenttest.Write(p, filepath.Join(p.dir, name), content)
}

func (p *project) config() string {
	data, err := os.ReadFile(filepath.Join(p.dir, "agent.toml"))
	if err != nil {
		p.Fatal(err)
	}
	return string(data)
}

func digest(wasm string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(wasm))) }

// saying returns a plugin whose tool, say, answers with text. Its manifest also
// has the given fields.
func saying(text string, fields ...string) string {
	manifest := strings.Join(append(fields, `"abi":1,"tools":[{"name":"say"}]`), ",")
	return agenttest.ConstantModule("{"+manifest+"}", `{"decision":"continue","content":[{"type":"text","text":"`+text+`"}]}`)
}
