package server

import (
	"cmp"
	"net/http"

	"github.com/agenthost/agenthost/host"
)

func (s *Server) listSessions(w http.ResponseWriter, r *http.Request) error {
	user, userErr := s.user(r)
	page, err := counts(r, "offset", "limit")
	if err := cmp.Or(userErr, err); err != nil {
		return err
	}
	query := host.SessionQuery{User: user, Search: r.URL.Query().Get("search"), Offset: page[0], Limit: page[1]}
	sessions, total, err := s.agent.Sessions().Find(r.Context(), query)
	if err != nil {
		return err
	}
	for i, info := range sessions {
		// The store does not know of a turn that has stored nothing yet, or of a question that waits in memory.
		if f := s.flights.current(info.ID); f != nil && len(f.approvals()) > 0 {
			sessions[i].Status = "waiting"
		} else if f != nil {
			sessions[i].Status = "running"
		}
	}
	return writeJSON(w, http.StatusOK, map[string]any{"sessions": sessions, "total": total})
}

func (s *Server) renameSession(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Title *string `json:"title"`
	}
	const example = `{"title": "Trip to Osaka"}`
	if err := s.readJSON(w, r, &body, example); err != nil {
		return err
	}
	if body.Title == nil {
		return refuse(http.StatusBadRequest, "the body has no title; send JSON such as %s", example)
	}
	err := s.agent.Sessions().Rename(r.Context(), r.PathValue("id"), *body.Title)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
