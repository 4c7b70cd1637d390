//go:build integration && unix

package server

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

func python(environment string) string { return checkout.Path(".tools", environment, "bin", "python") }

// Each script fails at the first surprise.
func TestIntegrationRealClientsUseTheBinary(t *testing.T) {
	model, unsteady := newPuppet(t), scripted(t, "", stumbling)
	s := launch(t, agenttest.Project(t, model.Server, "[agent]\noutput_key = 'last'\n"+plugins("largedata", "approval")), "--token", "sesame")
	for name, argv := range map[string][]string{
		"openai":  {python("strands"), "testdata/openai_client.py"},
		"a2a-sdk": {python("mcp"), "testdata/a2a_client.py"},
		"ag-ui":   {"node", "--test-reporter=spec", "testdata/agui.test.cjs"},
	} {
		t.Run(name, func(t *testing.T) {
			client := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			client.Env = append(os.Environ(), "NODE_PATH="+checkout.Path(".tools", "page", "node_modules"), "AGENT_URL="+s.url, "STUMBLING_URL="+unsteady.url, "PIXEL="+pixel)
			if output, err := client.CombinedOutput(); err != nil {
				t.Errorf("%v; make install-test-tools installs what this test needs\n%s", err, output)
			}
		})
	}
	images := 0
	for _, request := range model.Requests() {
		if request.Messages[len(request.Messages)-1].Content[0].Type == pluginapi.ImageBlock {
			images++
		}
	}
	if images != 2 {
		t.Errorf("the model got %d images, want one from openai and one from AG-UI", images)
	}
}

func TestIntegrationAnA2ATaskWhoseServerDiedHasFailed(t *testing.T) {
	dir := agenttest.Project(t, newPuppet(t).Server, "")
	doomed, other := launch(t, dir), embedded(t, dir, Options{})
	id := doomed.task("WORKING", a2aMessage("hold", inC)+later)
	check(t, doomed.process.Process.Kill())
	other.events("/a2a", rpc("SubscribeToTask", `"id": `+id)).has("FAILED")
	other.task("COMPLETED", a2aMessage("hi", inC))
	other.rpc("GetTask", `"id": `+id).has("FAILED", "ended before it did")
}

func TestIntegrationWeCallAPythonA2AAgent(t *testing.T) {
	far := exec.CommandContext(t.Context(), python("mcp"), "testdata/a2a_server.py")
	far.Stderr = os.Stderr
	stdout, err := far.StdoutPipe()
	check(t, err)
	check(t, far.Start())
	t.Cleanup(func() { _ = far.Wait() })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)

	for _, way := range []string{"streaming", "polled", "rest"} {
		t.Run(way, func(t *testing.T) {
			agent := agenttest.Open(t, caller(t, strings.TrimSpace(url)+"/"+way, ""), host.Options{})
			says(t, agent, host.Turn{Prompt: "direct"}, "No task needed.")
			says(t, agent, host.Turn{Prompt: "chunks"}, "Sunny all day.\n{\"degrees\":21}")
			says(t, agent, host.Turn{Prompt: "fail"}, "stopped early (failed). No forecast.")
			says(t, agent, host.Turn{Prompt: "ask"}, "nobody answered, so its task was given up: Which city?")
			says(t, agent, host.Turn{Prompt: "ask", Ask: func(context.Context, string, pluginapi.Question) (string, error) { return "Oslo", nil }}, "Forecast\nRain in Oslo.")
		})
	}
}
