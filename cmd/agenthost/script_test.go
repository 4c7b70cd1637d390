package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/gotooltest"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

// TestScripts runs testdata/*.txtar against the real binary. $CHECKOUT is the
// root of the source tree.
func TestScripts(t *testing.T) {
	binary := agenttest.Binary(t)
	goFolders, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	params := testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "model": startModel, "example": copyExample, "capture": capture, "examples": copyExamples},
		Setup: func(env *testscript.Env) error {
			buildCache, moduleCache, _ := strings.Cut(strings.TrimSpace(string(goFolders)), "\n")
			env.Setenv("GOCACHE", buildCache)
			env.Setenv("GOMODCACHE", moduleCache)
			env.Setenv("GOPROXY", "off")
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("CHECKOUT", checkout.Path())
			env.Setenv("AGENTHOST_CACHE_DIR", checkout.CacheDir())
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			return nil
		},
	}
	if err := gotooltest.Setup(&params); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}

// expectStatus is `status N PROGRAM ARGS…`: exec, for a program that must exit with N.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// copyExample is `example PAGE FILE`: it writes the first TOML block of a page
// in docs/guide to FILE.
func copyExample(ts *testscript.TestScript, _ bool, args []string) {
	_, rest, found := strings.Cut(ts.ReadFile(checkout.Path("docs", "guide", args[0])), "```toml\n")
	if !found {
		ts.Fatalf("%s has no TOML block", args[0])
	}
	block, _, _ := strings.Cut(rest, "```")
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(block), 0o666))
}

// copyExamples is `examples FOLDER…`: it copies folders of the source tree, so that no session is left there.
func copyExamples(ts *testscript.TestScript, _ bool, args []string) {
	for _, folder := range args {
		ts.Check(os.CopyFS(ts.MkAbs(folder), os.DirFS(checkout.Path(folder))))
		for _, stored := range []string{"/sessions", "/artifacts"} { // as make demo leaves them
			ts.Check(os.RemoveAll(ts.MkAbs(folder + stored)))
		}
	}
}

// capture is `capture NAME FILE PATTERN`: it sets a variable to the pattern's group.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	groups := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if groups == nil {
		ts.Fatalf("%s has no %s", args[1], args[2])
	}
	ts.Setenv(args[0], groups[1])
}

// startModel is `model PROTOCOL FILE`: it starts a strict loopback server that
// gives the JSON list of modeltest.Reply in FILE, and points every provider at
// it. Each request is saved as request-N.json.
func startModel(ts *testscript.TestScript, _ bool, args []string) {
	var replies []modeltest.Reply
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[1])), &replies))
	next, dir := modeltest.Replies(replies...), ts.Getenv("WORK")
	var received atomic.Int64
	server := modeltest.Start(modeltest.Config{Protocol: modeltest.Protocol(args[0]), Script: func(request *modeltest.Request) modeltest.Reply {
		name := filepath.Join(dir, "request-"+strconv.FormatInt(received.Add(1), 10)+".json")
		if err := os.WriteFile(name, request.Raw, 0o666); err != nil {
			return modeltest.Reply{Fault: modeltest.Invalid, Message: err.Error()}
		}
		return next(request)
	}})
	ts.Defer(server.Close)
	for _, pair := range server.Env() {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
	ts.Setenv("MODEL", args[0]+":"+server.Model())
}
