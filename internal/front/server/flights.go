package server

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

var errStopping = refuse(http.StatusServiceUnavailable, "the server is stopping")

// flights is the turns that this process has accepted, running or queued.
type flights struct {
	limit int

	mu        sync.Mutex
	bySession map[string][]*flight
	count     int
	closed    bool
	// landed holds, by id, ended turns whose end another replica may yet ask for.
	landed map[string]*flight
}

// room says why a turn would be refused now.
func (fs *flights) room() error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.refusal()
}

func (fs *flights) refusal() error {
	switch {
	case fs.closed:
		return errStopping
	case fs.count >= fs.limit:
		return refuse(http.StatusTooManyRequests, "the server is at its limit of %d turns in flight; try again shortly, or raise --max-turns", fs.limit)
	}
	return nil
}

func (fs *flights) add(f *flight) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if err := fs.refusal(); err != nil {
		return err
	}
	if fs.bySession == nil {
		fs.bySession, fs.landed = map[string][]*flight{}, map[string]*flight{}
	}
	fs.bySession[f.session] = append(fs.bySession[f.session], f)
	fs.count++
	return nil
}

func (fs *flights) remove(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.count--
	if fs.bySession[f.session] = slices.DeleteFunc(fs.bySession[f.session], func(other *flight) bool { return other == f }); len(fs.bySession[f.session]) == 0 {
		delete(fs.bySession, f.session)
	}
	if _, relayed := f.status(); relayed {
		fs.landed[f.id] = f
		time.AfterFunc(relayPatience, func() {
			fs.mu.Lock()
			defer fs.mu.Unlock()
			delete(fs.landed, f.id)
		})
	}
}

// current returns the turn that holds a session or is about to, or nil.
func (fs *flights) current(session string) *flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	var found *flight
	for _, f := range fs.bySession[session] {
		// Of two that run, the earlier has let go of the session and is about to end.
		if now, _ := f.status(); now == running || now == entering && found == nil {
			found = f
		}
	}
	return found
}

// find returns one of a session's turns, which may have just ended, or nil.
func (fs *flights) find(session, id string) *flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.bySession[session] {
		if f.id == id {
			return f
		}
	}
	return fs.landed[id]
}

// sessions names those of which another replica could ask something.
func (fs *flights) sessions() []string {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	sessions := slices.Collect(maps.Keys(fs.bySession))
	for _, f := range fs.landed {
		sessions = append(sessions, f.session)
	}
	return sessions
}

func (fs *flights) load() (count int, closed bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.count, fs.closed
}

// close refuses further turns, and returns those in flight.
func (fs *flights) close() []*flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.closed = true
	return slices.Concat(slices.Collect(maps.Values(fs.bySession))...)
}
