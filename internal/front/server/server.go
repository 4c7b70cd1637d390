// Package server is agenthost serve: the HTTP API that openapi.yaml describes,
// and the web page. It uses only what package host exports.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/pluginapi"
)

// The defaults of Options.
const (
	DefaultMaxTurns        = 2000
	DefaultMaxBody         = 16 << 20
	DefaultApprovalTimeout = 10 * time.Minute
	DefaultDrainTimeout    = 5 * time.Minute
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	maxHeader     = 64 << 10
	// lastWords is how long clients have to read the ends of the last turns.
	lastWords = 10 * time.Second
)

// Options says how to serve. Zero values mean the defaults.
type Options struct {
	Addr string
	// Token is required unless Addr is on loopback.
	Token string
	// AllowHosts are further names by which the server may be reached.
	AllowHosts []string
	// AllowOrigins are the sites whose pages may call the server.
	AllowOrigins []string
	// User stands for the user header in a request that names no user.
	User string

	MaxTurns int
	MaxBody  int64
	// MaxMemory is the agent's, whose budget bodies then share.
	MaxMemory int64
	// ApprovalTimeout is how long a question waits for its answer.
	ApprovalTimeout time.Duration
	// DrainTimeout is how long turns may go on once the server is told to stop.
	DrainTimeout time.Duration

	Log *slog.Logger

	bodyWait time.Duration
}

// Server is a bound address.
type Server struct {
	options  Options
	log      *slog.Logger
	listener net.Listener
	guard    guard
	flights  flights

	memory    *budget.Budget
	reading   atomic.Int64 // large bodies
	readiness readiness

	agent *host.Agent
	relay *relay
}

// Listen binds the address. It refuses one that others can reach, if there is no token.
func Listen(options Options) (*Server, error) {
	options.MaxTurns = cmp.Or(options.MaxTurns, DefaultMaxTurns)
	options.MaxBody = cmp.Or(options.MaxBody, DefaultMaxBody)
	options.ApprovalTimeout = cmp.Or(options.ApprovalTimeout, DefaultApprovalTimeout)
	options.DrainTimeout = cmp.Or(options.DrainTimeout, DefaultDrainTimeout)
	options.bodyWait = cmp.Or(options.bodyWait, bodyWait)
	address, err := net.ResolveTCPAddr("tcp", options.Addr)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; write HOST:PORT, as in 127.0.0.1:8080", options.Addr, err)
	}
	s := &Server{options: options, log: cmp.Or(options.Log, slog.Default()), flights: flights{limit: options.MaxTurns}}
	s.memory = budget.Shared(options.MaxMemory)
	if s.guard, err = newGuard(options, address.IP.IsLoopback()); err != nil {
		return nil, err
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fmt.Errorf("%w; --addr chooses another address", err)
	}
	return s, nil
}

// URL is where a browser on this machine finds the page.
func (s *Server) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// Close frees the address, if Serve has not.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve serves an agent until ctx ends, and then until its turns have.
func (s *Server) Serve(ctx context.Context, agent *host.Agent) error {
	s.agent, s.relay = agent, &relay{sessions: agent.Sessions(), flights: &s.flights, log: s.log}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer end()
	s.relay.ended = life.Done()
	background.Go(func() { s.relay.serve(life) })
	background.Go(func() {
		// So that the first turn does not wait for modules to be compiled.
		if err := agent.Check(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("turns may fail", "error", err)
		}
		s.startProbing(life)
		debug.FreeOSMemory() // compiling takes more than serving does
	})

	web := &http.Server{
		Handler: s.handler(), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(s.listener) }()
	s.log.Info("listening", "url", s.URL(), "addr", s.listener.Addr().String(), "model", agent.Info().Model, "token_required", s.options.Token != "")
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	s.drain()
	end()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	if web.Shutdown(patience) != nil {
		err = errors.Join(err, web.Close())
	}
	s.log.Info("stopped")
	return err
}

// drain goes on listening, as a running turn may need an answer or a cancel.
func (s *Server) drain() {
	remaining := s.flights.close()
	s.log.Info("stopping", "turns_in_flight", len(remaining))
	overdue := time.AfterFunc(s.options.DrainTimeout, func() {
		s.log.Warn("interrupting the turns that are still running", "drain_timeout", s.options.DrainTimeout)
		for _, f := range remaining {
			f.cancel()
		}
	})
	defer overdue.Stop()
	for _, f := range remaining {
		<-f.done
	}
}

// LogEvents returns a function for host.Options.OnEvent.
func LogEvents(log *slog.Logger) func(pluginapi.Event) {
	return func(event pluginapi.Event) {
		level := slog.LevelInfo
		if event.IsError || event.Type == pluginapi.WarningEvent {
			level = slog.LevelWarn
		}
		log.Log(context.Background(), level, string(event.Type), "text", event.Text)
	}
}
