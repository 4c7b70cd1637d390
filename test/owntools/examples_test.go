package owntools

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

func example(t *testing.T, name string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(checkout.Path("examples", name))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheCoderMendsItsProjectOnlyOnceApproved(t *testing.T) {
	dir := example(t, "coder")
	p := openIn(t, dir, host.Options{Model: "script:" + filepath.Join(dir, "replies.toml")})
	contains(t, p.run("Make the tests pass.").Text, "FAIL")
	p.turn.SessionID = "approving"
	p.turn.Ask = func(_ context.Context, _ string, question api.Question) (string, error) {
		contains(t, question.Text, "year%400")
		return "yes", nil
	}
	contains(t, p.run("Make the tests pass.").Text, "ok  \tcalendar")
}

func TestTheSupportAgentActsAsEachCustomer(t *testing.T) {
	dir := example(t, "support")
	program := filepath.Join(dir, "shop.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, checkout.Path("examples", "support", "shop"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as for the binary, whose packages are in Go's cache
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	shop := exec.CommandContext(t.Context(), program, "-listen", "127.0.0.1:0")
	output, _ := shop.StdoutPipe()
	if err := shop.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shop.Wait() })
	address, _ := bufio.NewReader(output).ReadString('\n')
	for _, name := range []string{"agent.toml", "openapi.yaml"} {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		agenttest.Write(t, filepath.Join(dir, name), strings.ReplaceAll(string(text), "127.0.0.1:8099", strings.TrimSpace(address)))
	}
	for token, order := range map[string]string{"customer-1": "102", "customer-2": "201"} {
		run := agenttest.Command(t, dir, "run", "--model", "script:replies.toml", "--secret", "customer=TOKEN", "Cancel my kettle.")
		run.Env = append(run.Env, "TOKEN=Bearer "+token)
		said, _ := run.CombinedOutput()
		contains(t, string(said), "Order "+order+" is cancelled, and your money is back within 5 days.")
	}
}
