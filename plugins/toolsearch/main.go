// Command toolsearch keeps a long list of tools out of the request, and offers
// each once the model has found it.
package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/wildcard"
	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	Always     []string `json:"always,omitempty" description:"Tools to offer from the start; * stands for any text."`
	MaxResults int      `json:"max_results" default:"5" minimum:"1" maximum:"20" description:"The most tools that a search finds."`
	MaxOffered int      `json:"max_offered" default:"30" minimum:"20" maximum:"200" description:"How many of the tools found last stay on offer."`
}

type arguments struct {
	Query string `json:"query" description:"Keywords for what to do, or a tool's name."`
}

const (
	findTool = "find_tools"
	foundKey = "found"
	hintKey  = "hint"
)

// Other plugins tell the model to call these by name.
var named = []string{findTool, "retrieve_offloaded_content", "query_data", "load_skill"}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	p.Description = "Offers tools once they are found."
	p.Needs.Services = []pluginapi.Service{pluginapi.ToolsService}
	p.Mentions = []pluginapi.Mention{{Tools: cfg.Always}}
	cfg.Always = slices.Concat(named, cfg.Always)
	pluginapi.AddTool(p, findTool, "Search for more tools. Those found can then be called.", cfg.find)
	p.SetEffect(findTool, pluginapi.Changes) // so that two searches in one reply both count
	p.Modify(pluginapi.BeforeInvocation, cfg.begin)
	p.Modify(pluginapi.BeforeModel, func(c *pluginapi.Call) (reply pluginapi.Reply, err error) {
		if !c.Recall(pluginapi.ForTurn, hintKey, &reply.Instruction) { // the turn began in another process
			if reply, err = cfg.begin(c); err == nil {
				reply.Instruction, err = cfg.hint(c)
			}
		}
		return reply, err
	})
	return nil
})

// begin narrows the tools before any plugin has measured a request.
func (cfg config) begin(c *pluginapi.Call) (pluginapi.Reply, error) {
	hint, err := cfg.hint(c)
	c.Keep(pluginapi.ForTurn, hintKey, hint)
	return pluginapi.Reply{Offer: slices.Concat(cfg.Always, found(c))}, err
}

func found(c *pluginapi.Call) (names []string) {
	c.Recall(pluginapi.ForSession, foundKey, &names)
	return names
}

func (cfg config) hidden(c *pluginapi.Call) ([]pluginapi.ToolInfo, error) {
	tools, err := c.ListTools()
	return slices.DeleteFunc(tools, func(tool pluginapi.ToolInfo) bool {
		return slices.ContainsFunc(cfg.Always, func(pattern string) bool { return wildcard.Match(pattern, tool.Name) })
	}), err
}

func (cfg config) hint(c *pluginapi.Call) (string, error) {
	const maxSources = 30
	tools, err := cfg.hidden(c)
	if len(tools) == 0 {
		return "", err
	}
	var sources []string
	for _, tool := range tools {
		if !slices.Contains(sources, tool.Plugin) && len(sources) < maxSources {
			sources = append(sources, tool.Plugin)
		}
	}
	return fmt.Sprintf("You have %d more tools, for: %s. Look with %s before you say that something cannot be done.", len(tools), strings.Join(sources, ", "), findTool), nil
}

func (cfg config) find(c *pluginapi.Call, args arguments) (pluginapi.Reply, error) {
	if strings.TrimSpace(args.Query) == "" {
		return pluginapi.Reply{}, errors.New(`the query is empty; call it as in {"query": "create issue"}`)
	}
	tools, err := cfg.hidden(c)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	hits := rank(tools, args.Query)
	text, names := "No tool matches. Try other words, in the language of the tools, which is usually English.", found(c)
	if len(hits) > 0 {
		text = fmt.Sprintf("The best %d of %d matches can now be called:", min(len(hits), cfg.MaxResults), len(hits))
	}
	for _, hit := range hits[:min(len(hits), cfg.MaxResults)] {
		summary, _, _ := strings.Cut(hit.Description, "\n")
		text += fmt.Sprintf("\n- %s: %.120s", hit.Name, summary)
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == hit.Name }), hit.Name)
	}
	names = names[max(0, len(names)-cfg.MaxOffered):]
	c.Keep(pluginapi.ForSession, foundKey, names)
	return pluginapi.Reply{Content: []pluginapi.Block{pluginapi.Text(text)}, Offer: slices.Concat(cfg.Always, names)}, nil
}

func main() {}
