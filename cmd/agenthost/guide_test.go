package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// The guide's commands run in order, and its TOML is added to agent.toml.
func TestGettingStarted(t *testing.T) {
	guide, err := os.ReadFile(checkout.Path("docs", "guide", "getting-started.md"))
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```(sh|toml)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		if block[1] == "toml" {
			block[2] = "cat >> agent.toml <<'END'\n" + block[2] + "END\n"
		}
		script.WriteString(block[2])
	}
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "First said: " + modeltest.Text(r.Messages[0].Content)}
	}})
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script.String())
	shell.Dir = t.TempDir()
	agenttest.Write(t, filepath.Join(shell.Dir, "sales.csv"), "region,sold\nNorth,3\n")
	shell.Env = append(append(os.Environ(), model.Env()...),
		"AGENTHOST_CACHE_DIR="+checkout.CacheDir(), "PATH="+filepath.Dir(agenttest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err := shell.CombinedOutput()
	if err != nil || strings.Count(string(output), "First said: I am going to Osaka.") != 4 || !strings.Contains(string(output), "Table sales, 1 row") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(checkout.Path("docs", "*", "*.md"))
	if len(pages) == 0 {
		t.Fatal("docs has no pages")
	}
	for _, page := range append(pages, checkout.Path("README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), link[1]))
			slugs := regexp.MustCompile(`[^\w#\n-]`).ReplaceAllString(strings.ToLower(strings.ReplaceAll(string(target), " ", "-")), "")
			if err != nil || link[2] != "" && !strings.Contains(slugs, "#-"+link[2]+"\n") {
				t.Errorf("%s: %s leads nowhere (%v)", filepath.Base(page), link[0], err)
			}
		}
	}
}
