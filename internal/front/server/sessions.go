package server

import (
	"cmp"
	"math"
	"mime"
	"net/http"
	"slices"
	"time"

	"github.com/agenthost/agenthost/host"
)

// stateWait is how long a change of state waits for a running turn.
const stateWait = 5 * time.Second

func (s *Server) read(r *http.Request, offset, limit int) (host.Session, error) {
	return s.agent.Sessions().Read(r.Context(), r.PathValue("id"), r.URL.Query().Get("agent"), offset, limit)
}

// readEnd reads a session's last count messages.
func (s *Server) readEnd(r *http.Request, count int) (host.Session, error) {
	session, err := s.read(r, math.MaxInt32, 0)
	if err != nil || count == 0 {
		return session, err
	}
	return s.read(r, max(session.Total-count, 0), 0)
}

func (s *Server) readSession(w http.ResponseWriter, r *http.Request) error {
	page, err := counts(r, "offset", "limit", "last")
	var session host.Session
	switch {
	case err != nil:
	case page[2] == 0:
		session, err = s.read(r, page[0], page[1])
	case page[0] > 0 || page[1] > 0:
		err = refuse(http.StatusBadRequest, "last does not go together with offset or limit")
	default:
		session, err = s.readEnd(r, page[2])
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, session)
}

func (s *Server) removeSession(w http.ResponseWriter, r *http.Request) error {
	if err := s.agent.Sessions().Remove(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	s.log.Info("session removed", "session", r.PathValue("id"))
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) readState(w http.ResponseWriter, r *http.Request) error {
	session, err := s.readEnd(r, 0)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"state": session.State})
}

func (s *Server) initialState(w http.ResponseWriter, r *http.Request) error {
	user, err := s.user(r)
	if err != nil {
		return err
	}
	state, err := s.agent.InitialState(r.Context(), user)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"state": state})
}

func (s *Server) changeState(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		State stateDelta `json:"state"`
		User  string     `json:"user"`
	}
	const example = `{"state": {"animal": "cat"}}`
	if err := s.readJSON(w, r, &body, example); err != nil {
		return err
	}
	if len(body.State) == 0 {
		return refuse(http.StatusBadRequest, "the body has no changes; send JSON such as %s", example)
	}
	user, err := s.writer(r, body.User)
	if err != nil {
		return err
	}
	state, err := s.agent.SetState(r.Context(), host.Turn{SessionID: r.PathValue("id"), UserID: user, State: body.State, Wait: stateWait})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"state": state})
}

// writer returns the user of a request whose body may name one too.
func (s *Server) writer(r *http.Request, inBody string) (string, error) {
	user, err := s.user(r)
	if inBody != "" && inBody != user && r.Header.Get(userHeader) != "" {
		return "", refuse(http.StatusForbidden, "the body names another user than the header %s", userHeader)
	}
	return cmp.Or(inBody, user), err
}

func (s *Server) readTrace(w http.ResponseWriter, r *http.Request) error {
	started, err := s.turnNamed(r)
	if err != nil {
		return err
	}
	events, err := s.agent.Sessions().Trace(r.Context(), r.PathValue("id"), r.URL.Query().Get("agent"), started)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"turn": started, "events": events})
}

// turnNamed returns when the turn in the query started, or else the last that has ended.
func (s *Server) turnNamed(r *http.Request) (time.Time, error) {
	if text := r.URL.Query().Get("turn"); text != "" {
		started, err := time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return started, refuse(http.StatusBadRequest, `turn is %.60q: give the "started" of one of the session's turns`, text)
		}
		return started, nil
	}
	for count := 8; ; count *= 8 {
		session, err := s.readEnd(r, count)
		if err != nil {
			return time.Time{}, err
		}
		for _, turn := range slices.Backward(session.Turns) {
			if turn.StopReason != "" {
				return turn.Started, nil
			}
		}
		if count >= session.Total {
			return time.Time{}, refuse(http.StatusNotFound, "no turn of this session has ended yet")
		}
	}
}

func (s *Server) listArtifacts(w http.ResponseWriter, r *http.Request) error {
	sessions, id := s.agent.Sessions(), r.PathValue("id")
	if _, err := sessions.User(r.Context(), id); err != nil {
		return err
	}
	artifacts, err := sessions.Artifacts(r.Context(), id)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"artifacts": artifacts})
}

func (s *Server) readArtifact(w http.ResponseWriter, r *http.Request) error {
	reference := r.PathValue("reference")
	data, contentType, err := s.agent.Sessions().ReadArtifact(metered(r), r.PathValue("id"), reference)
	if err != nil {
		return err
	}
	// A tool wrote it, so a browser must save it, and not show it as our page.
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": reference}))
	writeBody(w, http.StatusOK, contentType, data)
	return nil
}
