package server

import (
	"cmp"
	"log/slog"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host"
)

// A handler returns its error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

// methods is the handlers of one path.
type methods map[string]handler

func (s *Server) routes() map[string]methods {
	const session = "/v1/sessions/{id}"
	return map[string]methods{
		"/healthz":                         {"GET": s.health},
		"/readyz":                          {"GET": s.ready},
		"/openapi.yaml":                    {"GET": serveSpec},
		"/v1/plugins":                      {"GET": s.plugins},
		"/v1/models":                       {"GET": s.listModels},
		"/v1/models/{model}":               {"GET": s.readModel},
		"/v1/chat/completions":             {"POST": s.completeChat},
		"/ag-ui":                           {"POST": s.runAGUI},
		"/a2a":                             {"POST": s.serveA2A},
		"/.well-known/agent-card.json":     {"GET": s.agentCard},
		"/v1/state":                        {"GET": s.initialState},
		"/v1/markdown":                     {"POST": s.parseMarkdown},
		"/v1/sessions":                     {"GET": s.listSessions},
		session:                            {"GET": s.owned(s.readSession), "PATCH": s.owned(s.renameSession), "DELETE": s.owned(s.removeSession)},
		session + "/turns":                 {"POST": s.postTurn},
		session + "/resume":                {"POST": s.owned(s.resumeTurn)},
		session + "/events":                {"GET": s.owned(s.followTurn)},
		session + "/cancel":                {"POST": s.owned(s.cancelTurn)},
		session + "/approvals":             {"GET": s.owned(s.listApprovals)},
		session + "/approvals/{approval}":  {"POST": s.owned(s.answerApproval)},
		session + "/state":                 {"GET": s.owned(s.readState), "PATCH": s.changeState},
		session + "/trace":                 {"GET": s.owned(s.readTrace)},
		session + "/artifacts":             {"GET": s.owned(s.listArtifacts)},
		session + "/artifacts/{reference}": {"GET": s.owned(s.readArtifact)},
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for path, handlers := range s.routes() {
		mux.Handle(path, s.adapt(handlers.dispatch))
	}
	mux.Handle("/{$}", s.adapt(methods{"GET": servePage}.dispatch))
	mux.Handle("/page/{file}", s.adapt(methods{"GET": servePage}.dispatch))
	mux.Handle("/", s.adapt(func(_ http.ResponseWriter, r *http.Request) error { return noRoute(r) }))
	return mux
}

func noRoute(r *http.Request) error {
	return refuse(http.StatusNotFound, "there is no route %.200q; /openapi.yaml lists them", r.URL.Path)
}

func (m methods) dispatch(w http.ResponseWriter, r *http.Request) error {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if handle := m[method]; handle != nil {
		return handle(w, r)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	return refuse(http.StatusMethodNotAllowed, "this route takes %s, not %.20s", allowed, r.Method)
}

func isGuarded(path string) bool {
	return strings.HasPrefix(path, "/v1/") || path == "/ag-ui" || path == "/a2a"
}

// adapt puts the guard in front of a handler, and the log behind it.
func (s *Server) adapt(handle handler) http.HandlerFunc {
	return func(plain http.ResponseWriter, r *http.Request) {
		started, w := time.Now(), &response{ResponseWriter: plain, control: http.NewResponseController(plain)}
		r, release := s.admitting(r)
		defer release()
		if r.ContentLength != 0 {
			_ = w.control.SetReadDeadline(started.Add(bodyTimeout)) // fails only on a dead connection
		}
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Content-Security-Policy", "default-src 'none'; sandbox")

		err := s.guard.checkHost(r)
		preflight := err == nil && s.guard.share(w, r)
		if isGuarded(r.URL.Path) && !preflight {
			err = cmp.Or(err, s.guard.checkOrigin(r), s.guard.checkToken(r))
		}
		if err == nil && !preflight {
			err = handle(w, r)
		}
		level, attributes := slog.LevelDebug, []any{"method", r.Method, "path", r.URL.Path, "remote", r.RemoteAddr}
		if err != nil {
			w.refuse(r, err)
			attributes = append(attributes, "error", err)
			if w.status == http.StatusInternalServerError && r.Context().Err() == nil {
				level = slog.LevelError
			} else if w.status != http.StatusNotFound {
				level = slog.LevelInfo
			}
		}
		s.log.Log(r.Context(), level, "request", append(attributes, "status", w.status, "duration", time.Since(started))...)
	}
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) error {
	turns, closed := s.flights.load()
	if closed {
		return errStopping
	}
	return writeJSON(w, http.StatusOK, map[string]any{"status": "ok", "turns_in_flight": turns, "goroutines": runtime.NumGoroutine()})
}

func (s *Server) plugins(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, s.agent.Info())
}

const userHeader = "Agenthost-User"

// user returns the user to whose sessions a request is confined, if there is one.
func (s *Server) user(r *http.Request) (string, error) {
	named := r.Header.Values(userHeader)
	switch {
	case len(named) == 0:
		return s.options.User, nil
	case len(named) > 1 || named[0] == "":
		// A proxy that has lost track of its user must not open every session.
		return "", refuse(http.StatusBadRequest, "the header %s must name one user", userHeader)
	}
	return named[0], nil
}

// owned keeps a named user out of the sessions of others.
func (s *Server) owned(handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		user, err := s.user(r)
		if err == nil && user != "" {
			var owner string
			if owner, err = s.agent.Sessions().User(r.Context(), r.PathValue("id")); err == nil && owner != user {
				err = host.ErrOtherUser
			}
		}
		if err != nil {
			return err
		}
		return handle(w, r)
	}
}
