// Command files lists, reads, searches, writes and edits files in the folders
// that its entry grants. It streams, so a file's size costs time but no memory.
package main

import (
	"errors"
	"time"

	"github.com/agenthost/agenthost/internal/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	ReadOnly        bool    `json:"read_only,omitempty" description:"Leave out write_file and edit_file."`
	MaxAnswerTokens int     `json:"max_answer_tokens" default:"2000" minimum:"200" description:"The size of the longest answer."`
	MaxSeconds      float64 `json:"max_seconds" default:"20" minimum:"0" description:"When to stop and say how to go on. Keep it below the entry's timeout."`
	Encoding        string  `json:"encoding,omitempty" description:"The encoding of files that are not Unicode. By default it is guessed."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, c config) (err error) {
	p.Description = "Lists, reads, searches, writes and edits files in the granted folders."
	base := job{maxTokens: c.MaxAnswerTokens, patience: time.Duration(c.MaxSeconds * float64(time.Second))}
	if c.Encoding != "" {
		if base.legacy, err = textenc.Named(c.Encoding); err != nil {
			return err
		}
	}
	addTool(p, base, "list_files", "List a folder; with no path, the folders you may use.", (*job).list)
	addTool(p, base, "read_file", "Read lines of a text file (any size or encoding, or gzip), or view an image.", (*job).read)
	addTool(p, base, "search_files", "Find lines by regex (RE2) in a file or folder.", (*job).search)
	if !c.ReadOnly {
		addTool(p, base, "write_file", "Create or overwrite a file.", (*job).write)
		addTool(p, base, "edit_file", "Replace exact text, which must occur once unless all is set.", (*job).edit)
	}
	return nil
})

// job is one call of a tool.
type job struct {
	maxTokens int
	patience  time.Duration
	legacy    textenc.Encoding

	folders []string
	started time.Time
	// buffer is lent to one file after another.
	buffer []byte
}

func addTool[Args, Result any](p *pluginapi.Plugin, base job, name, description string, run func(*job, Args) (Result, error)) {
	pluginapi.AddTool(p, name, description, func(_ *pluginapi.Call, args Args) (Result, error) {
		j := base
		j.folders, j.started = grantedFolders(), time.Now()
		return run(&j, args)
	})
}

var errLate = errors.New("this takes longer than one call may; the user can raise timeout and config.max_seconds in the files entry of agent.toml")

func (j *job) late() bool { return time.Since(j.started) > j.patience }

func main() {}
