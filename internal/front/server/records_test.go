//go:build unix

package server

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
)

func TestATurnRecordsItsQuestionsStepsAndSavings(t *testing.T) {
	dir := agenttest.Project(t, newPuppet(t).Server, "[[step]]\nname = \"fetch\"\nconfig = \"./step.toml\"\nprompt = \"{input}\"\n")
	agenttest.Write(t, filepath.Join(dir, "step.toml"), plugins("offloader", "approval", "largedata"))
	s := launch(t, dir)
	events := s.stream("POST", "/v1/sessions/s/turns", `{"prompt": "users", "pause": true}`)
	events.until("step").has(`"key":"fetch"`)
	events.until("question").has(`"plugin":"fetch/approval"`, "count: 200")
	paused := decode[host.Result](events.until("result"))
	s.call(200, "GET", "/v1/sessions/s/trace", "").has("Run generate_large_data").lacks("count: 200")

	s.call(200, "POST", "/v1/sessions/s/resume", `{"answers": {"`+paused.Pending[0].ID+`": "yes"}}`)
	s.call(200, "GET", "/v1/sessions/s/trace", "").has(`"type":"answer","text":"yes"`)
	turns := s.session("s").Turns
	first, last := turns[0], turns[len(turns)-1]
	if first.Resumed || len(first.Steps) > 0 || !last.Resumed || len(last.Steps) != 1 || !strings.HasPrefix(last.Steps[0].Text, "tool said: [Offloaded") {
		t.Errorf("the turns are %+v", turns)
	}
	if before, after := first.Cycles[0].SavedTokens, last.Cycles[0].SavedTokens; before != 0 || after < 20_000 || after > 21_301 {
		t.Errorf("offloading 21,301 tokens saved %d and then %d", before, after)
	}
}

func TestThePagesOwnRoutes(t *testing.T) {
	s := embedded(t, agenttest.Project(t, newPuppet(t).Server, "[state]\nanimal = \"cat\"\n"), Options{})
	ada := s.with(userHeader, "ada")
	ada.call(200, "PATCH", "/v1/sessions/s/state", `{"state": {"user:name": "Ada", "animal": "dog"}}`)
	ada.call(200, "GET", "/v1/state", "").has(`{"animal":"cat","user:name":"Ada"}`)
	s.with(userHeader, "bob").call(200, "GET", "/v1/state", "").lacks("Ada")

	s.call(200, "POST", "/v1/markdown", `{"texts": ["*a* <b>", "", "`+strings.Repeat(">", 50)+`a"]}`).
		has(`[[{"tag":"p","children":[{"tag":"em","children":["a"]}," <b>"]}],[],null]`)
	s.call(413, "POST", "/v1/markdown", `{"texts": [`+strings.Repeat(`"",`, maxMarkdownTexts)+`""]}`)
}
