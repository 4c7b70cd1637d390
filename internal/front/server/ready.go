package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"
)

const (
	// probeLife is how long a finding stands: the route needs no token, and a probe writes.
	probeLife    = time.Second
	probeWait    = 2 * time.Second
	probeTimeout = time.Minute
)

var errCompiling = refuse(http.StatusServiceUnavailable, "the server is not ready: its plugins are being compiled")

// readiness runs one probe at a time, for all who ask.
type readiness struct {
	mu    sync.Mutex
	check func() error // nil until the modules have been compiled
	last  *probe
}

type probe struct {
	done  chan struct{}
	stale time.Time // zero while it runs
	err   error
}

// startProbing is for when the first compiles have ended, well or not.
func (s *Server) startProbing(life context.Context) {
	s.readiness.mu.Lock()
	defer s.readiness.mu.Unlock()
	s.readiness.check = func() error {
		ctx, cancel := context.WithTimeout(life, probeTimeout)
		defer cancel()
		return s.agent.Ready(ctx)
	}
}

// current returns a probe that runs or has just ended, or nil while modules are compiled.
func (r *readiness) current() *probe {
	r.mu.Lock()
	defer r.mu.Unlock()
	if check := r.check; check != nil && (r.last == nil || !r.last.stale.IsZero() && time.Now().After(r.last.stale)) {
		p := &probe{done: make(chan struct{})}
		r.last = p
		go func() {
			began := time.Now()
			err := check()
			r.mu.Lock()
			defer r.mu.Unlock()
			// A compile that fails must not be tried without pause.
			p.err, p.stale = err, time.Now().Add(max(probeLife, time.Since(began)))
			close(p.done)
		}()
	}
	return r.last
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	if _, closed := s.flights.load(); closed {
		return errStopping
	}
	p := s.readiness.current()
	if p == nil {
		return errCompiling
	}
	var err error
	select {
	case <-p.done:
		err = p.err
	case <-time.After(probeWait):
		err = errors.New("its storage or a plugin is slow to answer")
	}
	switch {
	case err == nil:
		busy, idle, waiting := s.memory.Usage()
		return writeJSON(w, http.StatusOK, map[string]any{
			"status": "ready", "memory": map[string]any{"limit": s.memory.Limit(), "busy": busy, "idle": idle, "waiting": waiting},
		})
	case s.guard.checkToken(r) != nil: // the cause may name paths and hosts
		s.log.Warn("not ready", "error", err)
		return refuse(http.StatusServiceUnavailable, "the server is not ready: its storage or a plugin fails; the log says how")
	}
	return refuse(http.StatusServiceUnavailable, "the server is not ready: %v", err)
}
