// Command sql answers SQL queries, with SQLite, about the tables that a session
// has stored and those in the files that its entry grants.
package main

import (
	"cmp"
	"runtime/debug"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const exportTool = "export_data"

type config struct {
	// The default stays under the offloader's threshold.
	MaxAnswerTokens int    `json:"max_answer_tokens" default:"2000" minimum:"200" description:"The size of the longest answer."`
	OutlineTokens   int    `json:"outline_tokens" default:"1000" minimum:"100" maximum:"3000" description:"The most that describing the granted files, or an attachment, takes."`
	Encoding        string `json:"encoding,omitempty" description:"The encoding of files that are not Unicode. By default it is guessed."`
}

type queryArgs struct {
	SQL string `json:"sql"`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, cfg config) error {
	if _, err := textenc.Named(cmp.Or(cfg.Encoding, "utf-8")); err != nil {
		return err
	}
	p.Description = "Answers SQL queries about offloaded, attached and granted tables."
	p.Needs.Services = []pluginapi.Service{pluginapi.ArtifactsService}
	p.Caches = true
	pluginapi.AddTool(p, tables.Tool, "Run a SQLite SELECT on the tables you were told of.", cfg.query)
	p.SetEffect(tables.Tool, pluginapi.Reads)
	if len(p.Folders.Write) > 0 {
		pluginapi.AddTool(p, exportTool, "Save a SELECT's whole result as a .csv or .xlsx file in "+p.Folders.Write[0]+".", cfg.export)
		p.SetEffect(exportTool, pluginapi.Changes)
	}
	if len(p.Folders.Read)+len(p.Folders.Write) > 0 {
		p.Modify(pluginapi.BeforeModel, cfg.announceFiles)
	}
	p.Modify(pluginapi.BeforeInvocation, cfg.takeAttachments, pluginapi.Filter{Documents: documentKinds})
	p.Modify(pluginapi.AfterTool, cfg.takeResult, pluginapi.Filter{Documents: documentKinds})
	p.Modify(pluginapi.AfterModel, takeWrittenCall, pluginapi.Filter{Contains: quotedTool})
	return nil
})

// A guest has one thread, so a collection that has begun slows all work until it ends.
// It begins only near the default memory of 512 MiB, or between calls.
func init() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(400 << 20)
}

func main() {}
