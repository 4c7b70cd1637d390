package contextplugins

import (
	"os"
	"regexp"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

// examples returns the manual's code blocks in one language.
func examples(t *testing.T, language string) (blocks []string) {
	page, err := os.ReadFile(checkout.Path("docs", "guide", "context.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, match[1])
	}
	if blocks == nil {
		t.Fatalf("the manual has no %s example", language)
	}
	return blocks
}

func TestConfigsOfTheManualRun(t *testing.T) {
	t.Parallel()
	for _, config := range examples(t, "toml") {
		if run := start(t, setup{toml: config}).run("Hello."); run.stderr != "" {
			t.Errorf("%s\n%s", config, run.stderr)
		}
	}
}
