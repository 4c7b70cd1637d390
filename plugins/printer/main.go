// Command printer is the callback handler: it shows a turn as it happens.
// The host strips terminal controls from what it prints.
package main

import (
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	Format         string `json:"format" default:"text" enum:"text,jsonl"`
	VerboseToolUse bool   `json:"verbose_tool_use" default:"true" description:"Print a line when a tool call begins."`
	Reasoning      bool   `json:"reasoning,omitempty" description:"Print the model's reasoning too."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	p.Description = "Prints a turn as it streams."
	p.Needs.Services = []pluginapi.Service{pluginapi.StdoutService}
	if cfg.Format == "jsonl" {
		p.Observe(pluginapi.StreamEvent, printJSONLine)
		return nil
	}
	events := []pluginapi.EventType{pluginapi.TextEvent, pluginapi.RetryEvent, pluginapi.TurnEndEvent}
	if cfg.VerboseToolUse {
		events = append(events, pluginapi.ToolStartEvent)
	}
	if cfg.Reasoning {
		events = append(events, pluginapi.ReasoningEvent)
	}
	p.Observe(pluginapi.StreamEvent, printText, pluginapi.Filter{Events: events})
	return nil
})

func printJSONLine(c *pluginapi.Call) error {
	line, err := jsonline.Marshal(c.Event)
	c.Print(string(line) + "\n")
	return err
}

func printText(c *pluginapi.Call) error {
	// open names the text that the cursor stands behind, and is empty at the
	// start of a line.
	var open string
	c.Recall(pluginapi.ForTurn, "open", &open)
	nowOpen := ""

	switch event := c.Event; event.Type {
	case pluginapi.ToolStartEvent:
		count := 0
		c.Recall(pluginapi.ForSession, "tools", &count)
		count++
		c.Keep(pluginapi.ForSession, "tools", count)
		c.Print("\nTool #" + strconv.Itoa(count) + ": " + event.Tool.Name + "\n")
	case pluginapi.TextEvent, pluginapi.ReasoningEvent:
		stream := string(event.Type) + strconv.Itoa(event.Cycle)
		if open != "" && open != stream {
			c.Print("\n")
		}
		c.Print(event.Text)
		if !strings.HasSuffix(event.Text, "\n") {
			nowOpen = stream
		}
	default:
		if open != "" {
			c.Print("\n")
		}
	}
	if nowOpen != open {
		c.Keep(pluginapi.ForTurn, "open", nowOpen)
	}
	return nil
}

func main() {}
