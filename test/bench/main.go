//go:build unix

// Command bench runs agenthost and its peers as whole processes against one
// loopback model, and prints what each costs. `make bench` runs it.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/modeltest"
)

const (
	cycles = 100
	answer = "That is all."
)

//go:embed agent.toml
var agentConfig string

// contender is a program that runs a turn, given the prompt as its last argument.
type contender struct {
	name         string
	command, env []string
	short, long  []cost
}

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 15, "runs of each kind, of which the median is shown")
	child := flag.Bool(measureFlag, false, "measure the command that follows")
	flag.Parse()
	work := func() error { return compare(*rounds) }
	if *child {
		work = func() error { return measureHere(flag.Args()) }
	}
	if err := work(); err != nil {
		log.Fatal(err)
	}
}

// script takes the prompt as the number of tool cycles. It counts them by the
// history, so a contender that trimmed it would never be answered.
func script(r *modeltest.Request) modeltest.Reply {
	wanted, _ := strconv.Atoi(modeltest.Text(r.Messages[0].Content))
	switch done := len(r.Messages) / 2; {
	case done > 0 && !strings.Contains(r.Last(), "user1@example.com"):
		return modeltest.Reply{Fault: modeltest.Invalid, Message: "the tool did not run: " + r.Last()}
	case done == wanted:
		return modeltest.Reply{Text: answer}
	}
	return modeltest.Reply{Text: "Let me fetch one more user.", Calls: []modeltest.Call{{Name: "generate_large_data", Input: `{"count": 1}`}}}
}

func compare(rounds int) error {
	dir, err := os.MkdirTemp("", "agenthost-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config, cache := filepath.Join(dir, "agent.toml"), filepath.Join(dir, "cache")
	if err := os.WriteFile(config, []byte(agentConfig), 0o666); err != nil {
		return err
	}
	bedrock := modeltest.Start(modeltest.Config{Protocol: modeltest.Bedrock, Script: script, Forget: true})
	defer bedrock.Close()
	openAI := modeltest.Start(modeltest.Config{Protocol: modeltest.OpenAI, Script: script, Forget: true})
	defer openAI.Close()

	agenthost := func(protocol modeltest.Protocol, model *modeltest.Server) *contender {
		return &contender{
			name: "agenthost, " + string(protocol), env: append(model.Env(), "AGENTHOST_CACHE_DIR="+cache),
			command: []string{checkout.Path("bin", "agenthost"), "run", "-c", config, "--model", string(protocol) + ":" + model.Model()},
		}
	}
	contenders := []*contender{
		agenthost(modeltest.Bedrock, bedrock),
		{name: "Strands, bedrock", env: bedrock.Env(), command: []string{
			checkout.Path(".tools", "strands", "bin", "python"), checkout.Path("test", "bench", "peers", "strands_agent.py"), bedrock.Model(), bedrock.URL,
		}},
		agenthost(modeltest.OpenAI, openAI),
		{name: "Fantasy, openai", env: openAI.Env(), command: []string{checkout.Path("bin", "bench", "fantasy"), openAI.Model(), openAI.URL}},
	}

	first, err := firstRuns(contenders[0], cache)
	if err != nil {
		return err
	}
	// They take turns, so that a busy moment falls on all alike. Round 0 warms the caches.
	for round := range rounds + 1 {
		fmt.Fprintf(os.Stderr, "\rround %d of %d", round, rounds)
		for _, c := range contenders {
			if err := c.runBoth(round > 0); err != nil {
				return err
			}
		}
	}
	fmt.Fprintln(os.Stderr)
	return report(os.Stdout, contenders, first)
}

func firstRuns(c *contender, cache string) (costs []cost, err error) {
	for range 3 {
		if err := os.RemoveAll(cache); err != nil {
			return nil, err
		}
		spent, err := c.run(0)
		if err != nil {
			return nil, err
		}
		costs = append(costs, spent)
	}
	return costs, nil
}

func (c *contender) runBoth(keep bool) error {
	short, err := c.run(0)
	if err != nil {
		return err
	}
	long, err := c.run(cycles)
	if keep {
		c.short, c.long = append(c.short, short), append(c.long, long)
	}
	return err
}
