package scaffold_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

// TestGuide follows the guide in a folder outside the checkout: it saves each
// file under the name in its first line, and runs each command.
func TestGuide(t *testing.T) {
	guide, err := os.ReadFile(checkout.Path("docs", "guide", "writing-a-plugin.md"))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(agenttest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("AGENTHOST_CACHE_DIR", checkout.CacheDir())
	t.Setenv("GOPROXY", "off")
	// As for the binary, so that the standard library is not compiled once more.
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOFLAGS", "-trimpath -vet=off")

	dir, commands := t.TempDir(), 0
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		if block[1] != "console" {
			title, content, _ := strings.Cut(block[2], "\n")
			agenttest.Write(t, filepath.Join(dir, strings.TrimLeft(title, "/# ")), content)
			continue
		}
		for _, step := range strings.Split(block[2], "$ ")[1:] {
			line, want, _ := strings.Cut(step, "\n")
			command := exec.CommandContext(t.Context(), "sh", "-c", line)
			command.Dir = dir
			if output, err := command.CombinedOutput(); err != nil || !strings.HasPrefix(string(output), want) {
				t.Fatalf("%s: %v\n%s\nwant:\n%s", line, err, output, want)
			}
			commands++
		}
	}
	if commands == 0 {
		t.Fatal("the guide has no commands")
	}
}
