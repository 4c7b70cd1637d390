package host

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/base/filewatch"
	"github.com/agenthost/agenthost/internal/plugin"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	watchInterval = 250 * time.Millisecond
	// A file is read once it has been left alone for this long, because the first
	// half of an agent.toml can be valid, and lack a plugin.
	settlingTime = 150 * time.Millisecond
	maxSettling  = 10
)

var errStillChanging = errors.New("the files are still being written")

// watcher knows which files the agent was made from, and how they were then.
type watcher struct {
	reloading sync.Mutex // guards stamps and used
	stamps    filewatch.Stamps
	used      []string

	cancel context.CancelFunc
	done   sync.WaitGroup
}

func (w *watcher) follow(readAfter time.Time, paths []string) {
	if w.stamps == nil {
		w.stamps = filewatch.Stamps{}
	}
	w.used = append(w.used, paths...)
	for _, path := range paths {
		w.stamps.Add(path, readAfter)
	}
}

func (w *watcher) stop() {
	if w.cancel != nil {
		w.cancel()
		w.done.Wait()
	}
}

func (a *Agent) watch() {
	ctx, cancel := context.WithCancel(context.Background())
	a.watcher.cancel = cancel
	a.watcher.done.Go(func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				a.reloadIfChanged(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
}

// reloadIfChanged reports the outcome as an event.
func (a *Agent) reloadIfChanged(ctx context.Context) {
	w := &a.watcher
	w.reloading.Lock()
	defer w.reloading.Unlock()
	now := w.stamps.Again()
	if now.Equal(w.stamps) {
		return
	}
	for range maxSettling {
		select {
		case <-time.After(settlingTime):
		case <-ctx.Done():
			return
		}
		before := now
		if now = now.Again(); now.Equal(before) {
			_ = a.reload(ctx, now)
			return
		}
	}
}

// Reload reads the agent's files now, without waiting for a change to be noticed.
// New turns get the new plugins, and running ones finish with the old. On an
// error, nothing changes.
func (a *Agent) Reload(ctx context.Context) error {
	a.watcher.reloading.Lock()
	defer a.watcher.reloading.Unlock()
	return a.reload(ctx, a.watcher.stamps.Again())
}

func (a *Agent) reload(ctx context.Context, now filewatch.Stamps) error {
	old, err := a.acquire()
	if err != nil {
		return err
	}
	defer a.release(old)
	w := &a.watcher
	before := w.stamps
	w.stamps, w.used = now, nil

	next, err := a.load(ctx, old)
	changed := err == nil && next.inputs != old.inputs
	if changed {
		err = next.plugins.PrepareNew(ctx, old.plugins)
	}
	torn := configChanged(now, old)
	if torn && err == nil {
		err = errStillChanging
	}
	if next != nil && (err != nil || !changed) {
		next.plugins.Close()
	}
	if err != nil && (torn || ctx.Err() != nil) {
		w.stamps = before // so that the watcher tries again
		return err
	}

	a.mu.Lock()
	lastError := a.swapError
	a.swapError = err
	a.mu.Unlock()
	switch {
	case err != nil:
		if lastError == nil || lastError.Error() != err.Error() {
			a.emit(pluginapi.Event{Type: pluginapi.SwapEvent, IsError: true, Text: "not reloaded, so the agent runs as before: " + err.Error()})
		}
		return err
	case changed:
		a.install(next)
		a.emit(pluginapi.Event{Type: pluginapi.SwapEvent, Text: "reloaded: " + describeSwap(old, next)})
	case lastError != nil:
		a.emit(pluginapi.Event{Type: pluginapi.SwapEvent, Text: "reloaded: the files are sound again, and nothing has changed"})
	}
	for path := range w.stamps {
		if !slices.Contains(w.used, path) {
			delete(w.stamps, path)
		}
	}
	return nil
}

// configChanged reports whether agent.toml or .env differs from its stamp.
func configChanged(stamps filewatch.Stamps, g *generation) bool {
	own := filewatch.Stamps{}
	for _, path := range g.config.Files {
		own[path] = stamps[path]
	}
	return !own.Again().Equal(own)
}

func describeSwap(old, next *generation) string {
	find := func(g *generation, name string) *plugin.Plugin {
		if i := slices.IndexFunc(g.plugins.Plugins, func(p *plugin.Plugin) bool { return p.Name() == name }); i >= 0 {
			return g.plugins.Plugins[i]
		}
		return nil
	}
	var changes []string
	for _, p := range next.plugins.Plugins {
		was := find(old, p.Name())
		if was == nil {
			changes = append(changes, "added "+p.Name())
			continue
		}
		entry := was.Entry
		reconnected := p.Kind == plugin.MCP && was.Runner != p.Runner
		if entry.Where = p.Entry.Where; reconnected || was.Digest != p.Digest || !reflect.DeepEqual(entry, p.Entry) {
			changes = append(changes, "changed "+p.Name())
		}
	}
	for _, p := range old.plugins.Plugins {
		if find(next, p.Name()) == nil {
			changes = append(changes, "removed "+p.Name())
		}
	}
	if next.modelInputs != old.modelInputs {
		changes = append(changes, "changed the model")
	}
	if changes == nil || next.config.Agent != old.config.Agent {
		changes = append(changes, "changed the settings")
	}
	return strings.Join(changes, ", ")
}
