// Command window keeps what the model is sent within a number of messages or
// tokens, and makes room when a request overflows. The stored log stays whole.
package main

import (
	"errors"

	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	WindowSize  int     `json:"window_size" default:"40" minimum:"0" description:"The most messages in a request. With 0, each turn starts afresh."`
	TokenBudget int     `json:"token_budget,omitempty" minimum:"0" description:"The most tokens in a request, if set."`
	TrimTo      float64 `json:"trim_to" default:"0.75" minimum:"0" maximum:"1" description:"The share of a limit that trimming goes down to."`
	PinFirst    int     `json:"pin_first,omitempty" minimum:"0" description:"How many of the session's first messages always stay."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	if cfg.WindowSize > 0 && cfg.PinFirst >= cfg.WindowSize {
		return errors.New("pin_first must be below window_size, which counts the pinned messages too")
	}
	p.Description = "Keeps requests within a window of messages, and recovers from overflow."
	p.Needs.Services = []pluginapi.Service{pluginapi.HistoryService, pluginapi.ArtifactsService}
	// A lone message is the task, which always goes.
	over := []pluginapi.Filter{{MinMessages: max(cfg.WindowSize, 1) + 1}}
	if cfg.TokenBudget > 0 {
		over = append(over, pluginapi.Filter{MinMessages: 2, MinTokens: cfg.TokenBudget + 1})
	}
	p.Modify(pluginapi.BeforeModel, cfg.trim, over...)
	p.Modify(pluginapi.ContextOverflow, cfg.makeRoom)
	return nil
})

func main() {}
