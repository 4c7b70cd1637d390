package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"sync"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

func (s *Server) resumeTurn(w http.ResponseWriter, r *http.Request) error {
	return s.serveTurn(w, r, true)
}

func (s *Server) resuming(answers *map[string]string) runner {
	return func(ctx context.Context, turn host.Turn) (host.Result, error) {
		return s.agent.Resume(ctx, turn, *answers)
	}
}

// storedApprovals returns the questions that a session is paused on.
func (s *Server) storedApprovals(r *http.Request) (open []approval, _ error) {
	session, err := s.agent.Sessions().Read(r.Context(), r.PathValue("id"), "", math.MaxInt32, 1)
	if errors.Is(err, host.ErrNotFound) {
		return nil, nil
	}
	for _, q := range session.Pending {
		open = append(open, approval{q.ID, q.Plugin, pluginapi.Question{Text: q.Question, Choices: q.Choices}})
	}
	return open, err
}

// answerStored resumes a paused turn, and returns once that has taken the answer.
func (s *Server) answerStored(r *http.Request, answer string) error {
	id := r.PathValue("approval")
	open, err := s.storedApprovals(r)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(open, func(q approval) bool { return q.ID == id }) {
		return errNoApproval
	}
	taken := make(chan struct{})
	take := sync.OnceFunc(func() { close(taken) })
	f, err := s.launch(r, host.Turn{SessionID: r.PathValue("id"), KeepTrace: true}, func(ctx context.Context, turn host.Turn) (host.Result, error) {
		observe := turn.OnEvent
		turn.OnEvent = func(event pluginapi.Event) {
			if observe(event); event.Type == pluginapi.TurnStartEvent {
				take()
			}
		}
		return s.agent.Resume(ctx, turn, map[string]string{id: answer})
	}, false)
	if err != nil {
		return err
	}
	select {
	case <-taken:
	case <-r.Context().Done():
		return nil
	case <-f.done:
	}
	select {
	case <-taken:
		return nil
	default:
	}
	if errors.Is(f.err, host.ErrFinished) { // another answer came first
		return errNoApproval
	}
	return f.err
}
