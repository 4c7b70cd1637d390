package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin"
)

// family is an agent's config with those of all its subagents, at any depth. A
// guest that could write to one of them could have another agent act for it.
type family struct {
	files   []string
	guarded plugin.Guarded
}

func (a *Agent) readFamily(cfg *config.Config) (family, error) {
	f := family{guarded: a.options.guarded.With(cfg)}
	configs := map[string]*config.Config{}
	type parent struct {
		*config.Config
		// lends says that its steps have a model from above.
		lends bool
	}
	pending := []parent{{cfg, a.options.step || a.options.NoModel}}
	read := func(file string, noModel bool) (err error) {
		if configs[file] != nil {
			return nil
		}
		f.files = append(f.files, file)
		if configs[file], err = config.Load(config.Options{File: file, NoModel: noModel || a.playsScript()}); err == nil {
			f.guarded, pending = f.guarded.With(configs[file]), append(pending, parent{configs[file], noModel})
		}
		return err
	}
	for ; len(pending) > 0; pending = pending[1:] {
		above := pending[0]
		for _, entry := range above.Subagents {
			if entry.URL != "" {
				continue
			}
			err := read(entry.File, false)
			if err == nil && entry.Handoff && len(configs[entry.File].Steps) > 0 {
				err = errors.New("a workflow could never hand the conversation back; remove handoff")
			}
			if err != nil {
				return f, fmt.Errorf("%s: subagent %s: %w", entry.Where, entry.Name, err)
			}
		}
		for _, step := range above.Steps {
			if err := read(step.File, above.lends || above.Model.Provider != ""); err != nil {
				return f, fmt.Errorf("%s: step %s: %w", step.Where, step.Name, err)
			}
		}
	}
	sound := map[string]bool{}
	for _, file := range f.files {
		if err := checkNesting(configs[file], configs, nil, sound); err != nil {
			return f, err
		}
	}
	return f, nil
}

// checkNesting refuses a workflow that is, at any depth, a step of itself.
func checkNesting(cfg *config.Config, configs map[string]*config.Config, within []string, sound map[string]bool) error {
	within = append(within, cfg.File)
	for _, step := range cfg.Steps {
		if slices.Contains(within, step.File) {
			return fmt.Errorf("%s: step %s: a workflow cannot be a step of itself: %s", step.Where, step.Name, strings.Join(append(within, step.File), " → "))
		}
		if !sound[step.File] {
			if err := checkNesting(configs[step.File], configs, within, sound); err != nil {
				return err
			}
		}
		sound[step.File] = true
	}
	return nil
}
