//go:build integration && unix

package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// pageModel does as the last text of the newest prompt says: a verb, and then what it applies to.
func pageModel(t *testing.T) *modeltest.Server {
	var seen sync.Map
	script := func(request *modeltest.Request) modeltest.Reply {
		prompt, hasResult := "", false
		for _, message := range request.Messages {
			for _, block := range message.Content {
				if hasResult = block.Type == pluginapi.ToolResultBlock; message.Role == pluginapi.User && block.Type == pluginapi.TextBlock && !strings.HasPrefix(block.Text, "[") {
					prompt = block.Text
				}
			}
		}
		if _, next, joined := strings.Cut(prompt, "\n"); joined && strings.HasPrefix(prompt, "stall ") {
			prompt = strings.TrimSpace(next) // one that was cut off is sent with the next
		}
		verb, rest, _ := strings.Cut(prompt, " ")
		users := modeltest.Call{Name: "generate_large_data", Input: `{"count":1}`}
		switch {
		case verb == "stumble" && !hasResult:
			return modeltest.Reply{Calls: []modeltest.Call{users}}
		case verb == "stumble", verb == "flake", verb == "stall":
			if _, again := seen.LoadOrStore(prompt, true); again {
				return modeltest.Reply{Text: "recovered"}
			} else if verb == "stall" {
				return modeltest.Reply{Text: "so far", Hold: make(chan struct{})}
			}
			return modeltest.Reply{Fault: modeltest.Denied}
		case hasResult:
			return modeltest.Reply{Text: "tool said: " + request.Last()}
		case verb == "call": // NAME ARGUMENTS, on each line
			var reply modeltest.Reply
			for line := range strings.Lines(rest) {
				name, input, _ := strings.Cut(line, " ")
				reply.Calls = append(reply.Calls, modeltest.Call{Name: name, Input: input})
			}
			return reply
		case verb == "hold":
			return modeltest.Reply{Text: rest, Hold: make(chan struct{})}
		case verb == "overrun":
			return modeltest.Reply{Text: rest, Stop: pluginapi.StopMaxTokens}
		case verb == "say":
			return modeltest.Reply{Text: rest}
		}
		return modeltest.Reply{Text: "noted"}
	}
	return modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: script})
}

// The steps are in testdata/page.
func TestIntegrationThePageInChromium(t *testing.T) {
	var visits atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		_, _ = io.WriteString(w, "nothing should ask for this")
	}))
	defer elsewhere.Close()
	model := pageModel(t)

	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "--test-name-pattern="+os.Getenv("PAGE_TESTS")+".*", "testdata/page/all.cjs")
	node.Env = append(append(os.Environ(), model.Env()...), "NODE_PATH="+checkout.Path(".tools", "page", "node_modules"),
		"AGENTHOST="+agenttest.Binary(t), "AGENTHOST_CACHE_DIR="+checkout.CacheDir(), "MODEL_TOML="+model.TOML(),
		"SCRATCH="+t.TempDir(), "DEMO="+checkout.Path("examples", "web"), "ELSEWHERE_URL="+elsewhere.URL)
	output, err := node.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Errorf("%v; scripts/install/page.sh installs what this test needs", err)
	}
	if visits.Load() > 0 {
		t.Errorf("the page made %d requests to another server", visits.Load())
	}
}
