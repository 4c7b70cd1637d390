//go:build integration && unix

// Package packaging tests the ways to get agenthost, away from the checkout.
package packaging

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

const (
	module = "github.com/agenthost/agenthost"
	answer = "The first user is User_1."
)

func TestIntegrationPackaging(t *testing.T) {
	// With the Makefile's settings, Go's build cache has most of the work done.
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -trimpath")
	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "off")
	clone, products := freshClone(t), t.TempDir()
	t.Setenv("GOBIN", products)

	run(t, clone, "go", "install", "./cmd/agenthost")
	buildExample(t, clone, filepath.Join(products, "example"))
	run(t, clone, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	must(t, os.Rename(filepath.Join(clone, "dist"), filepath.Join(products, "dist")))
	must(t, os.RemoveAll(clone))

	t.Run("dist", func(t *testing.T) {
		name := "agenthost-" + runtime.GOOS + "-" + runtime.GOARCH
		binary := filepath.Join(products, "dist", name)
		wantStatic(t, binary)
		sums := read(t, filepath.Join(products, "dist", "SHA256SUMS"))
		wantIn(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, binary)), name))
		t.Setenv("PATH", "")
		wantIn(t, run(t, newProject(t), binary, "run", "Who?"), answer)
	})
	t.Run("go install", func(t *testing.T) {
		binary, project := filepath.Join(products, "agenthost"), newProject(t)
		wantIn(t, run(t, project, binary, "run", "Who?"), answer)
		// The state plugin needs a module that the host does not.
		must(t, os.CopyFS(filepath.Join(project, "animal"), os.DirFS(checkout.Path("examples", "animal"))))
		wantIn(t, run(t, project, binary, "run", "-c", "animal/agent.toml", "--model", "script:animal/echo.toml", "Hello"), "犬のような")

		t.Setenv("PATH", "")
		wantIn(t, run(t, project, binary, "run", "Who?"), answer)
		check := exec.CommandContext(t.Context(), binary, "check")
		check.Dir = newProject(t)
		output, _ := check.CombinedOutput()
		wantIn(t, string(output), "needs the go command on PATH")
	})
	t.Run("another module", func(t *testing.T) {
		output := run(t, newProject(t), filepath.Join(products, "example"))
		wantIn(t, output, `[generate_large_data {"count":1}]`)
		wantIn(t, output, answer+"\n[end_turn after 2 model calls]\n")
	})
}

// freshClone clones a repository of the checkout's files as they are now.
func freshClone(t *testing.T) string {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	origin := filepath.Join(dir, "origin.git")
	run(t, dir, "git", "init", "--bare", origin)
	for _, step := range [][]string{{"add", "--all"}, {"commit", "--message=All"}} {
		run(t, checkout.Path(), "git", append([]string{"--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}, step...)...)
	}
	run(t, dir, "git", "clone", "file://"+origin, "clone")
	must(t, os.RemoveAll(origin))
	return filepath.Join(dir, "clone")
}

// buildExample builds examples/embed as a module of its own.
func buildExample(t *testing.T, clone, output string) {
	dir := t.TempDir()
	// With these checksums, go has nothing to look up.
	must(t, os.WriteFile(filepath.Join(dir, "go.sum"), read(t, filepath.Join(clone, "go.sum")), 0o666))
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(clone, "examples", "embed"))))
	run(t, dir, "go", "mod", "init", "example.com/app")
	run(t, dir, "go", "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+clone)
	run(t, dir, "go", "build", "-mod=mod", "-ldflags=-s -w", "-o", output, ".")
}

// newProject returns a folder with the agent of examples/embed, and makes the
// commands that follow start from an empty cache.
func newProject(t *testing.T) string {
	t.Setenv("AGENTHOST_CACHE_DIR", t.TempDir())
	dir := t.TempDir()
	for _, name := range []string{"agent.toml", "replies.toml"} {
		must(t, os.WriteFile(filepath.Join(dir, name), read(t, checkout.Path("examples", "embed", name)), 0o666))
	}
	return dir
}

func wantStatic(t *testing.T, binary string) {
	if runtime.GOOS != "linux" {
		return // elsewhere, every program links the system's own library
	}
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	if libraries, err := file.ImportedLibraries(); err != nil || len(libraries) > 0 {
		t.Errorf("the binary needs %q, %v", libraries, err)
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func wantIn(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("want %q in:\n%s", want, text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
