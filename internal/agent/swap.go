package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/internal/base/filewatch"
	"github.com/agenthost/agenthost/internal/base/lock"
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
	reloading lock.Mutex // guards stamps and used
	stamps    filewatch.Stamps
	used      []string
	// slow is set during a reload, to whether it has begun to download, build or compile.
	slow atomic.Pointer[bool]

	ctx  context.Context // ends at Close
	stop context.CancelFunc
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

func (a *Agent) watch() {
	for {
		select {
		case <-time.After(watchInterval):
			a.reloadIfChanged()
		case <-a.watcher.ctx.Done():
			return
		}
	}
}

// catchUp reloads if the files have changed, and reports whether it saw that
// through. It does not wait for slow work that was already under way.
func (a *Agent) catchUp(ctx context.Context) bool {
	if slow := a.watcher.slow.Load(); slow != nil && *slow {
		return false
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		a.reloadIfChanged()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// reloadIfChanged reports the outcome as an event.
func (a *Agent) reloadIfChanged() {
	w := &a.watcher
	_ = w.reloading.Do(w.ctx, func() error {
		now := w.stamps.Again()
		if now.Equal(w.stamps) {
			return nil
		}
		for range maxSettling {
			select {
			case <-time.After(settlingTime):
			case <-w.ctx.Done():
				return nil
			}
			before := now
			if now = now.Again(); now.Equal(before) {
				return a.reload(w.ctx, now)
			}
		}
		return nil
	})
}

// Reload reads the agent's files now.
func (a *Agent) Reload(ctx context.Context) error { return a.reloadGuarding(ctx, plugin.Guarded{}) }

func (a *Agent) reloadGuarding(ctx context.Context, more plugin.Guarded) error {
	return a.watcher.reloading.Do(ctx, func() error {
		a.options.guarded = a.options.guarded.And(more)
		return a.reload(ctx, a.watcher.stamps.Again())
	})
}

func (a *Agent) reload(ctx context.Context, now filewatch.Stamps) error {
	old, err := a.acquire()
	if err != nil {
		return err
	}
	defer a.release(old)
	w := &a.watcher
	w.slow.Store(new(false))
	defer w.slow.Store(nil)
	before := w.stamps
	w.stamps, w.used = now, nil

	next, err := a.load(ctx, old)
	changed := err == nil && next.inputs != old.inputs
	if changed {
		err = next.Plugins.PrepareNew(ctx, old.Plugins)
	}
	if err == nil {
		err = next.updateSubagents(ctx, old, a.options.NoWatch)
	}
	torn := configChanged(now, old)
	if torn && err == nil {
		err = errStillChanging
	}
	if next != nil && (err != nil || !changed) {
		next.Plugins.Close()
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
		next.noteChanges(old)
		_ = a.install(next)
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
func configChanged(stamps filewatch.Stamps, g *Generation) bool {
	own := filewatch.Stamps{}
	for _, path := range g.Config.Files {
		own[path] = stamps[path]
	}
	return !own.Again().Equal(own)
}

func describeSwap(old, next *Generation) string {
	var changes []string
	for _, p := range next.Plugins.Plugins {
		if was := old.pluginNamed(p.Name()); was == nil {
			changes = append(changes, "added "+p.Name())
		} else if differences(was, p) != nil {
			changes = append(changes, "changed "+p.Name())
		}
	}
	for _, p := range old.Plugins.Plugins {
		if next.pluginNamed(p.Name()) == nil {
			changes = append(changes, "removed "+p.Name())
		}
	}
	if next.modelInputs != old.modelInputs {
		changes = append(changes, "changed the model")
	}
	if changes == nil || next.Config.Agent != old.Config.Agent {
		changes = append(changes, "changed the settings")
	}
	return strings.Join(changes, ", ")
}
