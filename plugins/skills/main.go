// Command skills serves Agent Skills: their names and descriptions in the
// instruction, and the rest when the model asks.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/excerpt"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

type arguments struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" description:"One of the files that the skill lists."`
}

const (
	maxListed = 100
	maxFaults = 5
)

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, _ struct{}) error {
	p.Description = "Offers the Agent Skills in its folders."
	if len(p.Folders.Read)+len(p.Folders.Write) == 0 {
		p.Needs.Read = []string{"/skills"}
	}
	pluginapi.AddTool(p, "load_skill", "Read a skill's instructions, or one of its files.", load)
	p.SetEffect("load_skill", pluginapi.Reads)
	p.Modify(pluginapi.BeforeModel, announce)
	return nil
})

func announce(c *pluginapi.Call) (reply pluginapi.Reply, _ error) {
	skills, faults := find(c.Folders)
	if len(skills) == 0 {
		faults = append(faults, errors.New("no folder that it can read has a usable SKILL.md"))
	} else {
		reply.Instruction = "When a task matches one of these skills, first call load_skill with its name, and follow what it says."
	}
	for _, s := range skills {
		reply.Instruction += "\n- " + s.Name + ": " + s.Description
	}
	var warned string
	if c.Recall(pluginapi.ForSession, "warned", &warned); faults != nil {
		if text := fmt.Sprintf("%.2000s", errors.Join(faults...)); text != warned {
			c.Warn(text)
			c.Keep(pluginapi.ForSession, "warned", text)
		}
	}
	return reply, nil
}

func load(c *pluginapi.Call, args arguments) (pluginapi.Block, error) {
	skills, faults := find(c.Folders)
	at := slices.IndexFunc(skills, func(s skill) bool { return strings.EqualFold(s.Name, strings.TrimSpace(args.Name)) })
	if at < 0 {
		var names []string
		for _, s := range skills {
			names = append(names, s.Name)
		}
		unknown := fmt.Errorf("there is no skill %.80q; there are: %s", args.Name, cmp.Or(strings.Join(names, ", "), "none"))
		return pluginapi.Block{}, errors.Join(append([]error{unknown}, faults[:min(len(faults), maxFaults)]...)...)
	}
	s := skills[at]
	file := strings.TrimPrefix(args.File, s.folder+"/")
	if file == "" {
		return pluginapi.Text(s.body + s.listing()), nil
	}
	if !filepath.IsLocal(file) {
		return pluginapi.Block{}, fmt.Errorf("%.200q is not in the skill's folder.%s", file, s.listing())
	}
	data, err := read(filepath.Join(s.folder, file), maxFileBytes)
	if err != nil {
		return pluginapi.Block{}, fmt.Errorf("%w.%s", err, s.listing())
	}
	if image, is := excerpt.Image(data); is {
		return image, nil
	}
	text, _, err := textenc.Read(data, "")
	return pluginapi.Text(string(text)), err
}

func (s skill) listing() string {
	var names []string
	_ = fs.WalkDir(os.DirFS(s.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
		case err != nil:
			return fs.SkipDir
		case len(names) == maxListed:
			names = append(names, "and more")
			return fs.SkipAll
		case entry.IsDir() && skipped(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && !skipped(entry.Name()) && !strings.EqualFold(name, skillFile):
			names = append(names, name)
		}
		return nil
	})
	if names == nil {
		return ""
	}
	return fmt.Sprintf("\n\nIts files, in %s, which load_skill reads given file: %s", s.folder, strings.Join(names, ", "))
}

func main() {}
