package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/agenttest"
	"github.com/agenthost/agenthost/internal/checkout"
)

func TestDemo(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AGENTHOST_CACHE_DIR", checkout.CacheDir())
	var out strings.Builder
	if err := compare(&out, agenttest.Binary(t), dir); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`\AThe model is scripted`,
		`Tool #2: retrieve_offloaded_content\n\{"Engineering":40,"HR":40,"Marketing":40,"Sales":40,"Support":40\}\n`,
		`cycle 2 +21\d{3} +\d{3}\ncycle 3 +- +\d{3}\ntotal .* 9\d% fewer\n\z`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("nothing matches %s in:\n%s", want, &out)
		}
	}
}
