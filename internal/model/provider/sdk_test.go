//go:build integration

package provider

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// The vendors' SDKs judge our requests by their own types, and then read the test
// servers' replies to them.
func TestIntegrationOfficialSDKsAgree(t *testing.T) {
	type exchange struct {
		Protocol  modeltest.Protocol
		URL, Path string
		Body      json.RawMessage
	}
	var exchanges []exchange
	guarded := config.Model{Provider: "bedrock", ID: "us.anthropic.claude-opus-5", Guardrail: config.Guardrail{ID: "g1", Version: "1"}}
	for _, cfg := range []config.Model{claude, guarded, nova, llama, gpt, gpt5, luna, haiku, {Provider: "anthropic", ID: "claude-opus-5"}} {
		for _, traits := range []catalog.Traits{0, catalog.NoStreaming} {
			cfg.Effort, cfg.Temperature = "high", new(0.5)
			r := scriptedRig(t, cfg, always(looksUp))
			r.line = r.line.with(concession{gain: traits})
			log := []message{user(text("Hi"), picture(), block{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "a", Data: []byte("%PDF")})}
			r.ask(stored(t, append(log, answer(r.ask(log...))...))...)
			exchanges = append(exchanges, exchange{protocolOf(cfg), r.server.URL, r.seen().Path, r.seen().Raw})
		}
	}
	input, _ := json.Marshal(exchanges)
	python := exec.CommandContext(t.Context(), checkout.Path(".tools", "strands", "bin", "python"), "testdata/official_sdks.py")
	python.Stdin, python.Env = bytes.NewReader(input), modeltest.AWSEnv("http://127.0.0.1:1")
	output, err := python.CombinedOutput()
	if err != nil || bytes.Count(output, []byte("agrees\n")) != len(exchanges) {
		t.Errorf("the SDKs, which scripts/install/python.sh installs: %v\n%s", err, output)
	}
}
