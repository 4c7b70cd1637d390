package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

type turnRequest struct {
	Prompt      string     `json:"prompt"`
	User        string     `json:"user"`
	State       stateDelta `json:"state"`
	Attachments []struct {
		Name string `json:"name"`
		Data []byte `json:"data"`
	} `json:"attachments"`
	Schema        json.RawMessage   `json:"schema"`
	Secrets       map[string]string `json:"secrets"`
	Approvals     *bool             `json:"approvals"`
	Pause         bool              `json:"pause"`
	CancelPending bool              `json:"cancel_pending"`
	// Answers is for a resume alone.
	Answers map[string]string `json:"answers"`
}

// runner is Agent.Run, or a resume.
type runner func(context.Context, host.Turn) (host.Result, error)

func (s *Server) postTurn(w http.ResponseWriter, r *http.Request) error {
	return s.serveTurn(w, r, false)
}

func (s *Server) serveTurn(w http.ResponseWriter, r *http.Request, resume bool) error {
	// A refusal comes before the body, but a slow body must not hold a place.
	if err := s.flights.room(); err != nil {
		return err
	}
	streamed := strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Accept"), ",")), eventStream)
	var body turnRequest
	example, run := `{"prompt": "Hello"}`, s.agent.Run
	if resume {
		example, run = `{"answers": {"ID": "yes"}}`, s.resuming(&body.Answers)
	}
	if err := s.readJSON(w, r, &body, example); err != nil {
		return err
	}
	if body.Answers != nil && !resume {
		return refuse(http.StatusBadRequest, "answers go to the session's /resume, not to /turns")
	}
	turn, err := s.turnOf(r, body)
	if err != nil {
		return err
	}
	// Only a client that gets events would learn of a question without looking for one.
	f, err := s.launch(r, turn, run, *cmp.Or(body.Approvals, new(streamed && !body.Pause && !resume)))
	if err != nil {
		return err
	}
	defer f.attend()()

	// Until something has happened, a refusal can still have its status.
	first := f.done
	if streamed {
		first = f.begun
	}
	select {
	case <-first:
	case <-r.Context().Done():
		return nil
	}
	if streamed && !f.refused() {
		streamFlight(w, r, f, 0)
		return nil
	}
	<-f.done
	return writeJSON(w, turnStatus(f.result, f.err), f.result)
}

// launch starts a turn. It outlives its request, so that a client can come back to it.
func (s *Server) launch(r *http.Request, turn host.Turn, run runner, approvals bool) (*flight, error) {
	if err := claim(r, turnCost); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	ctx = otel.GetTextMapPropagator().Extract(ctx, propagation.HeaderCarrier(r.Header))
	f := newFlight(turn.SessionID, cancel)
	if err := s.flights.add(f); err != nil {
		cancel()
		return nil, err
	}
	defer f.attend()() // so that an early question does not find it deserted
	if approvals {
		turn.Ask = func(ctx context.Context, plugin string, question pluginapi.Question) (string, error) {
			return f.ask(ctx, plugin, question, s.options.ApprovalTimeout)
		}
	}
	release := holdBody(r)
	go func() {
		defer release()
		s.fly(ctx, f, turn, run)
	}()
	return f, nil
}

func (s *Server) turnOf(r *http.Request, body turnRequest) (turn host.Turn, err error) {
	turn = host.Turn{SessionID: r.PathValue("id"), Prompt: body.Prompt, State: body.State, Secrets: body.Secrets, KeepTrace: true}
	turn.Pause, turn.CancelPending = body.Pause, body.CancelPending
	if string(body.Schema) != "null" {
		turn.Schema = body.Schema
	}
	for _, file := range body.Attachments {
		block, err := s.attachment(r, cmp.Or(file.Name, "attachment"), file.Data)
		if err != nil {
			return turn, err
		}
		turn.Attachments = append(turn.Attachments, block)
	}
	turn.UserID, err = s.writer(r, body.User)
	return turn, err
}

// turnStatus is 200 for a turn that somebody, or a limit, has stopped.
func turnStatus(result host.Result, err error) int {
	if result.StopReason != pluginapi.StopError {
		return http.StatusOK
	}
	return statusOf(err)
}

// fly runs a turn to its end, whoever listens.
func (s *Server) fly(ctx context.Context, f *flight, turn host.Turn, run runner) {
	defer f.cancel()
	started := time.Now()
	turn.OnEvent = func(event pluginapi.Event) {
		switch event.Type {
		case pluginapi.WarningEvent:
			s.log.Warn("warning", "session", f.session, "plugin", event.Plugin, "text", event.Text)
		case pluginapi.LogEvent:
			s.log.Debug("plugin log", "session", f.session, "plugin", event.Plugin, "text", event.Text)
		}
		f.observe(event)
	}
	result, err := run(ctx, turn)

	level, attributes := slog.LevelInfo, []any{
		"session", f.session, "stop_reason", result.StopReason, "cycles", len(result.Cycles),
		"input_tokens", result.Usage.InputTokens, "output_tokens", result.Usage.OutputTokens, "duration", time.Since(started),
	}
	if err != nil {
		attributes = append(attributes, "error", err)
	}
	if turnStatus(result, err) == http.StatusInternalServerError {
		level = slog.LevelError
	}
	s.log.Log(ctx, level, "turn", attributes...)
	// First, so that a client which has its answer finds room for the next turn.
	s.flights.remove(f)
	f.finish(result, err)
}

func (s *Server) followTurn(w http.ResponseWriter, r *http.Request) error {
	c := command{Do: doFollow, Session: r.PathValue("id")}
	lastTurn, after := parseEventID(r.Header.Get("Last-Event-ID"))
	if f := s.flights.current(c.Session); f != nil {
		if f.id != lastTurn {
			after = 0
		}
		defer f.attend()()
		streamFlight(w, r, f, after)
		return nil
	}
	c.Resume, c.After = lastTurn, after
	first, err := s.relay.send(r.Context(), c)
	if errors.Is(err, errNoTurn) {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	if err == nil {
		streamRelayed(w, r, s.relay, c.Session, first)
	}
	return err
}

// order carries a command to the session's turn, on whichever replica it runs.
func (s *Server) order(r *http.Request, c command) (outcome, error) {
	c.Session = r.PathValue("id")
	if f := s.flights.current(c.Session); f != nil {
		return f.obey(c).split()
	}
	return s.relay.send(r.Context(), c)
}

func (s *Server) cancelTurn(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.order(r, command{Do: doCancel}); err != nil {
		return err
	}
	return writeJSON(w, http.StatusAccepted, map[string]string{"status": "cancelling"})
}

func (s *Server) listApprovals(w http.ResponseWriter, r *http.Request) error {
	found, err := s.order(r, command{Do: doListApprovals})
	if errors.Is(err, errNoTurn) || err == nil && len(found.Approvals) == 0 {
		found.Approvals, err = s.storedApprovals(r)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"approvals": append([]approval{}, found.Approvals...)})
}

func (s *Server) answerApproval(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Answer *string `json:"answer"`
	}
	const example = `{"answer": "yes"}`
	if err := s.readJSON(w, r, &body, example); err != nil {
		return err
	}
	if body.Answer == nil {
		return refuse(http.StatusBadRequest, "the body has no answer; send JSON such as %s", example)
	}
	_, err := s.order(r, command{Do: doAnswer, Approval: r.PathValue("approval"), Answer: *body.Answer})
	if errors.Is(err, errNoTurn) || statusOf(err) == http.StatusNotFound { // an earlier answer may have the turn running
		err = s.answerStored(r, *body.Answer)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
