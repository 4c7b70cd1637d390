// Command files lists, reads, searches, edits, moves and deletes files in the folders
// that its entry grants. It streams, so a file's size costs time but no memory.
package main

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	ReadOnly        bool    `json:"read_only,omitempty" description:"Leave out the tools that change files."`
	MaxAnswerTokens int     `json:"max_answer_tokens" default:"2000" minimum:"200" description:"The size of the longest answer."`
	MaxSeconds      float64 `json:"max_seconds" default:"20" minimum:"0" description:"When to stop and say how to go on. Keep it below the entry's timeout."`
	Encoding        string  `json:"encoding,omitempty" description:"The encoding of files that are not Unicode. By default it is guessed."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, c config) error {
	p.Description = "Lists, reads, searches, edits, moves and deletes files in the granted folders."
	base := job{maxTokens: c.MaxAnswerTokens, patience: time.Duration(c.MaxSeconds * float64(time.Second)), legacy: c.Encoding}
	base.folders = slices.Sorted(slices.Values(slices.Concat(p.Folders.Read, p.Folders.Write)))
	if _, err := textenc.Named(cmp.Or(c.Encoding, "utf-8")); err != nil {
		return err
	}
	addTool(p, base, pluginapi.Reads, "list_files", "List a folder; with no path, the folders you may use.", (*job).list)
	addTool(p, base, pluginapi.Reads, "read_file", "Read lines of a text file (any size or encoding, or gzip), or view an image.", (*job).read)
	addTool(p, base, pluginapi.Reads, "search_files", "Find lines by regex (RE2) in a file or folder.", (*job).search)
	p.SetDefaults("search_files", pluginapi.Default{Argument: "path", Value: []byte(`"."`)})
	p.SetDefaults("list_files", pluginapi.Default{Argument: "path", Value: []byte(`"."`), With: "glob"})
	if !c.ReadOnly {
		// Without a write grant, these two answer with the line that would give one.
		addTool(p, base, pluginapi.Changes, "write_file", "Create or overwrite a file.", (*job).write)
		addTool(p, base, pluginapi.Changes, "edit_file", "Replace exact text, which must occur once unless all is set.", (*job).edit)
	}
	if !c.ReadOnly && len(p.Folders.Write) > 0 {
		addTool(p, base, pluginapi.Changes, "move_file", "Move or rename a file or folder.", (*job).move)
		addTool(p, base, pluginapi.Changes, "delete_file", "Delete a file or an empty folder.", (*job).delete)
	}
	return nil
})

// job is one call of a tool.
type job struct {
	maxTokens int
	patience  time.Duration
	folders   []string
	// legacy is the label of the encoding for files that are not Unicode, and
	// forced that of one which the call gave.
	legacy, forced string

	// wholeUpTo is as in pluginapi.Call.
	wholeUpTo int
	started   time.Time
	// buffer is lent to one file after another.
	buffer []byte
}

func addTool[Args, Result any](p *pluginapi.Plugin, base job, effect pluginapi.Effect, name, description string, run func(*job, Args) (Result, error)) {
	pluginapi.AddTool(p, name, description, func(c *pluginapi.Call, args Args) (Result, error) {
		j := base
		j.wholeUpTo, j.started = c.WholeUpTo, time.Now()
		return run(&j, args)
	})
	p.SetEffect(name, effect)
}

var errLate = errors.New("this takes longer than one call may; the user can raise timeout and config.max_seconds in the files entry of agent.toml")

func (j *job) late() bool { return time.Since(j.started) > j.patience }

func main() {}
