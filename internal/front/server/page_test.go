//go:build integration && unix

package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

// The steps are in testdata/page.test.cjs.
func TestIntegrationThePageInChromium(t *testing.T) {
	demo := t.TempDir()
	for _, name := range []string{"agent.toml", "script.toml"} {
		data, err := os.ReadFile(checkout.Path("examples", "web", name))
		check(t, err)
		agenttest.Write(t, demo+"/"+name, string(data))
	}
	var visits atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		_, _ = io.WriteString(w, "nothing should ask for this")
	}))
	defer elsewhere.Close()
	project := agenttest.Project(t, newPuppet(t).Server, plugins("largedata"))
	doomed := launch(t, project)
	doomed.begin("crashed", "hold").until("text")
	check(t, doomed.process.Process.Kill())
	guarded := launch(t, project, "--token", "sesame")

	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "testdata/page.test.cjs")
	node.Env = append(os.Environ(), "NODE_PATH="+checkout.Path(".tools", "page", "node_modules"),
		"DEMO_URL="+launch(t, demo).url, "DEMO_DIR="+demo, "PUPPET_URL="+guarded.url, "ELSEWHERE_URL="+elsewhere.URL)
	output, err := node.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Errorf("%v; scripts/install/page.sh installs what this test needs", err)
	}
	if visits.Load() > 0 {
		t.Errorf("the page made %d requests to another server", visits.Load())
	}
}
