// Command summarizer folds the older part of a long conversation into a summary
// that the agent's model writes. The stored log stays whole.
package main

import "github.com/agenthost/agenthost/pluginapi"

type config struct {
	AtFill        float64 `json:"at_fill" default:"0.8" minimum:"0.01" maximum:"1" description:"Summarize when a request takes this share of the context."`
	MaxMessages   int     `json:"max_messages,omitempty" minimum:"0" description:"If set, also summarize when a request has more messages."`
	KeepRecent    int     `json:"keep_recent" default:"10" minimum:"0" description:"How many of the newest messages stay whole, as far as they fit."`
	PinFirst      int     `json:"pin_first,omitempty" minimum:"0" description:"How many of the session's first messages always stay."`
	SummaryTokens int     `json:"summary_tokens" default:"2000" minimum:"50" description:"The limit on a summary's length."`
	Instruction   string  `json:"instruction,omitempty" description:"Replaces the instruction for writing a summary."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	p.Description = "Folds older messages into a summary near the context limit."
	p.Needs.Services = []pluginapi.Service{pluginapi.HistoryService, pluginapi.ModelService}
	due := []pluginapi.Filter{{MinMessages: 2, MinFill: cfg.AtFill}}
	if cfg.MaxMessages > 0 {
		due = append(due, pluginapi.Filter{MinMessages: cfg.MaxMessages + 1})
	}
	p.Modify(pluginapi.BeforeModel, cfg.fold, due...)
	p.Modify(pluginapi.ContextOverflow, cfg.fold, pluginapi.Filter{MinMessages: 2})
	return nil
})

func main() {}
