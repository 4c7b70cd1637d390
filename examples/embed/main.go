// Command embed runs one turn of the agent.toml in the current folder, and
// shows its events as they happen.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	agent, err := host.Open(ctx, host.Options{ConfigFile: "agent.toml", OnEvent: show})
	if err != nil {
		return err
	}
	defer agent.Close()

	result, err := agent.Run(ctx, host.Turn{Prompt: "Who is the first user?", SessionID: "example", OnEvent: show})
	if err != nil {
		return err
	}
	fmt.Printf("\n[%s after %d model calls]\n", result.StopReason, len(result.Cycles))
	return nil
}

func show(event pluginapi.Event) {
	switch event.Type {
	case pluginapi.TextEvent:
		fmt.Print(event.Text)
	case pluginapi.ToolCallEvent:
		fmt.Printf("[%s %s]\n", event.Tool.Name, event.Tool.Input)
	case pluginapi.WarningEvent, pluginapi.ProgressEvent:
		fmt.Fprintln(os.Stderr, event.Text)
	}
}
