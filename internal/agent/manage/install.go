package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/source"
)

// Plan is a change to agent.toml that has yet to be made.
type Plan struct {
	Module
	// Entry is the text of a new entry.
	Entry string `json:"entry,omitempty"`
	// PreviousSHA256 and Changes compare an update with the module before it.
	PreviousSHA256 string   `json:"previous_sha256,omitempty"`
	Changes        []string `json:"changes,omitempty"`
	// NewGrants is what only the module has asked for, as a line of TOML. The
	// user must agree to it.
	NewGrants string `json:"new_grants,omitempty"`
	// Apply writes the change. It is nil if there is none.
	Apply func() error `json:"-"`
	// Written is for the caller to set, once Apply has succeeded.
	Written bool `json:"written"`
}

// PlanAdd works out a new entry.
func (b *Bench) PlanAdd(ctx context.Context, src string, settings config.NewEntry) (Plan, error) {
	entry, err := entryFor(src, settings)
	if err != nil {
		return Plan{}, err
	}
	// A config that does not load can still be edited, and the edit checks this too.
	if cfg, err := b.loadConfig(); err == nil && cfg.File != "" {
		if other, taken := entryNamed(cfg, entry.Name); taken {
			return Plan{}, fmt.Errorf("%s: %w", other.Where, config.NameTaken(entry.Name))
		}
	}
	found, err := b.examineLatest(ctx, entry)
	if err != nil {
		return Plan{}, err
	}
	if found.ConfigError != "" {
		return Plan{}, found.refusal()
	}
	plan := Plan{Module: found.Module}
	added := config.NewEntry{Name: settings.Name, Source: b.portable(entry.Source), SHA256: entry.SHA256, Config: settings.Config, Tools: found.entry.Tools}
	if added.Source == "." || strings.HasSuffix(added.Source, "..") {
		added.Name = entry.Name // it would otherwise change with the folder's
	}
	if source.IsRemote(entry.Source) {
		added.SHA256 = found.SHA256
	}
	if added.Allow, plan.NewGrants, err = b.grantsToAdd(found, config.Allow{}, entry.Allow); err != nil {
		return plan, err
	}
	if found.Undescribed {
		added.Comment = []string{"The module does not describe its tools: say below, for the model, what they do and take."}
	}
	if len(found.MayUse) > 0 && added.Allow.Empty() {
		added.Comment = append(added.Comment, "It declares no needs. Under allow, it could use: "+strings.Join(found.MayUse, ", ")+".")
	}
	shown := added
	shown.Source = found.Source
	plan.Entry, plan.Apply = shown.Text(), func() error { return config.AppendPlugin(b.file(), added) }
	return plan, nil
}

// Pinned names the entries that do not follow their source by themselves.
func (b *Bench) Pinned() (names []string, err error) {
	cfg, err := b.loadFile()
	if err != nil {
		return nil, err
	}
	for _, entry := range cfg.Plugins {
		if isPinned(entry) {
			names = append(names, entry.Name)
		}
	}
	return names, nil
}

func isPinned(entry config.Plugin) bool { return entry.SHA256 != "" || source.IsRemote(entry.Source) }

// loadFile is loadConfig with no default agent.
func (b *Bench) loadFile() (*config.Config, error) {
	return config.Load(config.Options{File: b.file(), NoModel: true})
}

// PlanUpdate fetches an entry's module again, from newSource if that is set.
func (b *Bench) PlanUpdate(ctx context.Context, name, newSource string, settings config.NewEntry) (Plan, error) {
	cfg, err := b.loadFile()
	if err != nil {
		return Plan{}, err
	}
	old, exists := entryNamed(cfg, name)
	if !exists {
		return Plan{}, b.noSuchPlugin(cfg, name)
	}
	settings.Name = name
	given, err := entryFor(cmp.Or(newSource, old.Source), settings)
	if err != nil {
		return Plan{}, err
	}
	next := old
	next.Source, next.SHA256 = given.Source, given.SHA256
	found, err := b.examineLatest(ctx, next)
	if err != nil {
		return Plan{}, err
	}
	if found.ConfigError != "" {
		return Plan{}, fmt.Errorf("%s: the new %s refuses the entry's config: %s", old.Where, name, found.ConfigError)
	}
	if found.Undescribed {
		return Plan{}, fmt.Errorf("%s: the new %s does not describe itself; give its entry a [[plugin.tool]] first", old.Where, name)
	}

	plan := Plan{Module: found.Module, PreviousSHA256: old.SHA256}
	var change config.Change
	if change.Grants, plan.NewGrants, err = b.grantsToAdd(found, old.Allow, given.Allow); err != nil {
		return plan, err
	}
	if next.Source != old.Source {
		change.Source = b.portable(next.Source)
		plan.Changes = append(plan.Changes, "~ source is now "+found.Source)
	}
	if (old.SHA256 != "" || isPinned(next)) && found.SHA256 != old.SHA256 {
		change.SHA256 = found.SHA256
		plan.Changes = append(plan.Changes, fmt.Sprintf("~ sha256 %.12s to %.12s", cmp.Or(old.SHA256, "none"), found.SHA256))
		plan.Changes = append(plan.Changes, b.changesSince(ctx, old, found)...)
	}
	if !change.Grants.Empty() && plan.NewGrants != change.Grants.Line() {
		plan.Changes = append(plan.Changes, "+ "+change.Grants.Line())
	}
	if plan.Changes != nil || plan.NewGrants != "" {
		plan.Apply = func() error { return config.UpdatePlugin(b.file(), name, change) }
	}
	return plan, nil
}

// changesSince compares a module with the one that an entry is pinned to, as
// far as the cache remembers that.
func (b *Bench) changesSince(ctx context.Context, old config.Plugin, now examined) []string {
	if old.SHA256 == "" {
		return nil
	}
	module, cached := b.Loader.Downloaded(old.Source, old.SHA256)
	if !cached {
		// Its description may have outlived it.
		module = source.Module{Digest: old.SHA256, Read: func() ([]byte, error) { return nil, errors.ErrUnsupported }}
	}
	before, err := b.examine(ctx, old, module)
	if err != nil {
		return []string{"the module before it is not in the cache, so only the entry's grants were compared"}
	}
	return differences(before.Module, now.Module)
}
