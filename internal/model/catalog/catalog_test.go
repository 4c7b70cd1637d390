package catalog

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

func TestAFamilyIsFoundHoweverItIsSpelled(t *testing.T) {
	for id, want := range map[string][2]int{
		"global.anthropic.claude-sonnet-4-6":         {1_000_000, 128_000},
		"anthropic/claude-sonnet-4.6":                {1_000_000, 128_000},
		"us.anthropic.claude-sonnet-4-20250514-v1:0": {200_000, 64_000},
		"claude-opus-9":                              {200_000, 32_000},
		"openai/gpt-6.2-sol":                         {922_000, 128_000},
		"gpt-5.6-luna":                               {922_000, 128_000},
		"us.amazon.nova-2-lite-v1:0":                 {1_000_000, 64_000},
		"us.meta.llama3-3-70b-instruct-v1:0":         {128_000, 4096},
		"DeepSeek-V4-Pro":                            {1_000_000, 393_216},
		"mistral-medium-latest":                      {262_144, 32_000},
		"gpt-4-1106-preview":                         {128_000, 4096},
		"supernova-o30":                              {128_000, 4096},
		"":                                           {128_000, 4096},
	} {
		if facts, _ := Lookup(id); [2]int{facts.Context, facts.Output} != want {
			t.Errorf("%q: %+v, want %v", id, facts, want)
		}
	}
}

func TestEveryModelThatWeNameIsInTheTable(t *testing.T) {
	var files []string
	for _, pattern := range []string{"README.md", "agent.toml", "docs/*/*.md", "examples/*/*.toml", "cmd/agenthost/init.go", "cmd/agenthost/root.go", "cmd/agenthost/*.toml"} {
		found, _ := filepath.Glob(checkout.Path(pattern))
		files = append(files, found...)
	}
	named := regexp.MustCompile(`\b(?:openai|anthropic|bedrock|ollama):([a-z][\w.:-]+)|(?m:^(?:# )?id = "([^"]+)")`)
	count := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range named.FindAllStringSubmatch(string(text), -1) {
			id := match[1] + match[2]
			if _, known := Lookup(id); known {
				count++
			} else if id != "local" && id != "the-server's-model" && filepath.Ext(id) != ".toml" {
				t.Errorf("%s names %q", file, id)
			}
		}
	}
	if count < 5 {
		t.Errorf("only %d models were found", count)
	}
}
