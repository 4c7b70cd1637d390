package config

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

func TestTheManualHasEveryKeyAndItsExamplesLoad(t *testing.T) {
	data, err := os.ReadFile(checkout.Path("docs", "reference", "agent-toml.md"))
	if err != nil {
		t.Fatal(err)
	}
	page := string(data)
	for heading, fields := range map[string][]field{
		"[[step]]": new(Step).fields(),

		"[agent]": new(Agent).fields(), "[model]": new(Model).fields(), "[storage]": new(Storage).fields(),
		"[[plugin]]": new(Plugin).fields(), "allow": new(Allow).fields(), "[[plugin.tool]]": new(Tool).fields(),
		"[[command]]": new(Command).fields(), "[[mcp]]": new(MCP).fields(), "[[subagent]]": new(Subagent).fields(),
	} {
		_, section, _ := strings.Cut(page, "# "+heading)
		section, _, _ = strings.Cut(section, "\n#")
		var listed []string
		for _, row := range regexp.MustCompile("(?m)^\\| `([^|]*)` \\|").FindAllStringSubmatch(section, -1) {
			listed = append(listed, strings.Split(row[1], "`, `")...)
		}
		keys := slices.DeleteFunc(keysOf(fields), func(key string) bool { return key == "tool" }) // it has a section
		equal(t, slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(keys)))
	}
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1) {
		inFolder(t, "agent.toml", example[1])
		mustLoad(t, Options{NoModel: true})
	}
}
