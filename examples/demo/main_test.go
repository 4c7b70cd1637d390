package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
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
		`Tool #2: query_data\ndepartment,users\nEngineering,40\nHR,40\nMarketing,40\nSales,40\nSupport,40\n`,
		`cycle 2 +21\d{3} +\d{3}\ncycle 3 +- +\d{3}\ntotal .* 9\d% fewer\n\z`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("nothing matches %s in:\n%s", want, &out)
		}
	}
}
