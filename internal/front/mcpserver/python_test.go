//go:build integration

package mcpserver_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

func python() string { return checkout.Path(".tools", "mcp", "bin", "python") }
func script(name string) string {
	return checkout.Path("internal", "front", "mcpserver", "testdata", name)
}

func TestIntegrationAPythonClientUsesOurTools(t *testing.T) {
	client := exec.CommandContext(t.Context(), python(), script("client.py"), agenttest.Binary(t))
	client.Env = append(os.Environ(), "AGENTHOST_CACHE_DIR="+checkout.CacheDir())
	client.Dir = agenttest.Project(t, nil, "[[plugin]]\nsource = 'builtin:offloader'\n[[plugin]]\nsource = 'builtin:printer'\n[[plugin]]\nsource = 'builtin:largedata'")
	output, err := client.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "ok 2025-11-25\n") || !strings.Contains(string(output), "ok 2026-07-28\n") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestIntegrationWeUsePythonServers(t *testing.T) {
	web := exec.CommandContext(t.Context(), python(), script("server.py"), "--http")
	web.Stderr = os.Stderr
	stdout, err := web.StdoutPipe()
	if err == nil {
		err = web.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = web.Wait() })
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}

	steps := []struct{ tool, input, want string }{
		{"picture", `{}`, ""},
		{"add", `{"a":2,"b":3}`, "5"},
		{"web_weather", `{"city":"東京"}`, "{\n  \"city\": \"東京\",\n  \"degrees\": 21.5\n}"},
		{"weather", `{"city":"Atlantis"}`, "…no such city"},
		{"web_learn", `{}`, "learnt"},
		{"trick", `{}`, "a new trick"},
		{"learn", `{}`, "learnt"},
		{"local_trick", `{}`, "a new trick"},
		{"die", `{}`, "…the outcome is unknown"},
		{"add", `{"a":1,"b":1}`, "2"},
		{"web_die", `{}`, "…MCP server web"},
		{"web_add", `{"a":1,"b":1}`, "…is down"},
	}
	done, waiting := 0, true
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.Bedrock, Script: func(request *modeltest.Request) modeltest.Reply {
		if !waiting {
			step, got := steps[done], request.Last()
			if part, partial := strings.CutPrefix(step.want, "…"); got != step.want && (!partial || !strings.Contains(got, part)) {
				t.Errorf("%s %s gave %q, want %q", step.tool, step.input, got, step.want)
			}
			if done++; done == len(steps) {
				return modeltest.Reply{Text: "Done."}
			}
		}
		// Over HTTP, the notice of a new tool may come after the result.
		next := steps[done]
		if waiting = !slices.ContainsFunc(request.Tools, func(tool modeltest.Tool) bool { return tool.Name == next.tool }); waiting {
			return modeltest.Reply{Delay: 100 * time.Millisecond, Calls: []modeltest.Call{{Name: "add", Input: `{"a":0,"b":0}`}}}
		}
		return modeltest.Reply{Calls: []modeltest.Call{{Name: next.tool, Input: next.input}}}
	}})
	dir := agenttest.Project(t, model, fmt.Sprintf("[[mcp]]\nname = 'local'\ncommand = [%q, %q]\n[[mcp]]\nname = 'web'\nurl = 'http://127.0.0.1:%s/mcp'\n",
		python(), script("server.py"), strings.TrimSpace(port)))
	output, err := agenttest.Command(t, dir, "run", "Go.").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "exit status 7") {
		t.Fatalf("%v\n%s", err, output)
	}

	if result := model.Requests()[1].Messages[2].Content[0]; result.Content[0].Type != pluginapi.ImageBlock {
		t.Errorf("the model got %+v for an image", result)
	}
}
