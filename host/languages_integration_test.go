//go:build integration

package host_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

// buildExample runs a command in a folder of tools-wasm.
func buildExample(t *testing.T, folder string, command ...string) {
	t.Helper()
	build := exec.CommandContext(t.Context(), command[0], command[1:]...)
	build.Dir = checkout.Path("tools-wasm", folder)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func TestIntegrationRustHookAndAssemblyScriptTool(t *testing.T) {
	t.Setenv("PATH", checkout.Path(".tools", "rust", "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	buildExample(t, "redact", "cargo", "build", "--target", "wasm32-unknown-unknown", "--target-dir", "target")
	buildExample(t, "wordcount", "npm", "run", "build")

	dir := agenttest.Project(t, nil, `
[model]
provider = "script"
id = "replies.toml"

[[plugin]]
source = "builtin:largedata"`)
	agenttest.Write(t, dir+"/replies.toml", `
[[reply]]
tools = [{ name = "generate_large_data", input = { count = 1 } }]

[[reply]]
expect = '"email": "user1@[hidden]"'
reject = "example.com"
tools = [{ name = "count_words", input = { text = " one \"two\"\n犬\u3000猫 🐕 " } }]

[[reply]]
text = "{{result}}"`)
	run := func(args ...string) string {
		t.Helper()
		output, err := agenttest.Command(t, dir, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", args, err, output)
		}
		return string(output)
	}
	run("plugin", "add", checkout.Path("tools-wasm/wordcount/wordcount.wasm"))
	run("plugin", "add", checkout.Path("tools-wasm/redact/target/wasm32-unknown-unknown/debug/redact.wasm"), "--yes", "--set", `words=["example.com","秘密"]`)
	if got := run("run", "Go."); got != "5 words\n" {
		t.Errorf("the turn printed %q", got)
	}

	const image = `{"type":"image","data":"AAEC","format":"png"}`
	got := run("plugin", "call", "redact", "--json", fmt.Sprintf(`{"result":{"content":[{"type":"text","text":"犬の秘密"},%s]}}`, image))
	if want := `[{"type":"text","text":"犬の[hidden]"},` + image + `]`; !strings.Contains(got, want) {
		t.Errorf("the hook answered %s, want %s", got, want)
	}
}
