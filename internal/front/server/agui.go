package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

// aguiInput is AG-UI's RunAgentInput. A thread is a session.
type aguiInput struct {
	ThreadID string                     `json:"threadId"`
	RunID    string                     `json:"runId"`
	Messages []json.RawMessage          `json:"messages"`
	State    map[string]json.RawMessage `json:"state"`
	Tools    []json.RawMessage          `json:"tools"`
	Context  []struct {
		Description string `json:"description"`
		Value       string `json:"value"`
	} `json:"context"`
	Forwarded turnExtras `json:"forwardedProps"`
	Resume    []struct {
		ID      string          `json:"interruptId"`
		Status  string          `json:"status"`
		Payload json.RawMessage `json:"payload"`
	} `json:"resume"`
}

func (s *Server) runAGUI(w http.ResponseWriter, r *http.Request) error {
	if err := s.flights.room(); err != nil {
		return err
	}
	var input aguiInput
	const example = `{"threadId": "trip", "runId": "1", "messages": [{"id": "m1", "role": "user", "content": "Hello"}]}`
	if err := s.readJSON(w, r, &loosely{&input}, example); err != nil {
		return err
	}
	if input.ThreadID == "" || input.RunID == "" {
		return refuse(http.StatusBadRequest, "the body needs threadId and runId; send JSON such as %s", example)
	}
	session, err := s.ownSession(r, input.ThreadID, math.MaxInt32)
	if err != nil && !errors.Is(err, host.ErrNotFound) {
		return err
	}
	turn, err := s.aguiTurn(r, &input, session.State)
	if err != nil {
		return err
	}
	run, resumed, err := s.aguiRunner(&input, &turn, session.Pending)
	if err != nil {
		return err
	}
	f, err := s.launch(r, turn, run, false)
	if err != nil {
		return err
	}
	defer f.cancel() // hanging up is how a client stops a run

	out := newAGUIRun(w, &input, f.id, session, resumed)
	if err = f.watch(r.Context(), out.see, out.waiting); err != nil {
		out.fail(pluginapi.StopError, err.Error())
		return nil
	}
	if f.err != nil && !out.begun() {
		return f.err
	}
	out.end(f.result)
	return nil
}

// ownSession reads a session from a message on, but only that one, for its user alone.
func (s *Server) ownSession(r *http.Request, id string, from int) (host.Session, error) {
	user, err := s.user(r)
	if err != nil {
		return host.Session{}, err
	}
	session, err := s.agent.Sessions().Read(r.Context(), id, "", from, 1)
	if err == nil && user != "" && user != cmp.Or(session.User, "default") {
		return host.Session{}, host.ErrOtherUser
	}
	return session, err
}

func (s *Server) aguiTurn(r *http.Request, input *aguiInput, stored map[string]json.RawMessage) (host.Turn, error) {
	messages := make([]clientMessage, len(input.Messages))
	for i, raw := range input.Messages {
		if err := json.Unmarshal(raw, &messages[i]); err != nil {
			return host.Turn{}, refuse(http.StatusBadRequest, "messages[%d]: %s", i, explain(err))
		}
	}
	turn, err := s.conversationOf(r, messages)
	if err != nil {
		return turn, err
	}
	instructions := []string{turn.Instruction}
	for _, item := range input.Context {
		instructions = append(instructions, strings.TrimSpace(item.Description+":\n"+item.Value))
	}
	turn.Instruction = strings.TrimSpace(strings.Join(instructions, "\n\n"))
	turn.SessionID, turn.Pause, turn.KeepTrace = input.ThreadID, true, true
	turn.State, turn.Secrets = append(editsOf(input.State, stored), input.Forwarded.State...), input.Forwarded.Secrets
	turn.UserID, err = s.user(r)
	return turn, err
}

// editsOf finds what a client has changed in its copy of the state. Its copy of a
// shared key may be older than another session's write, so that never counts.
func editsOf(copied, stored map[string]json.RawMessage) (edits []pluginapi.StateChange) {
	for _, key := range slices.Sorted(maps.Keys(copied)) {
		// As float64, since JavaScript has rounded the long numbers that it was sent.
		var theirs, ours any
		_, _ = json.Unmarshal(copied[key], &theirs), json.Unmarshal(stored[key], &ours) // an absent key stays nil
		switch {
		case strings.HasPrefix(key, "user:"), strings.HasPrefix(key, "app:"), reflect.DeepEqual(theirs, ours):
		case theirs == nil:
			edits = append(edits, pluginapi.StateChange{Op: pluginapi.OpDelete, Key: key})
		default:
			edits = append(edits, pluginapi.StateChange{Op: pluginapi.OpSet, Key: key, Value: copied[key]})
		}
	}
	return edits
}

// aguiRunner decides whether a run is a new turn, goes on with the last, or gives that up.
func (s *Server) aguiRunner(input *aguiInput, turn *host.Turn, pending []host.Pending) (_ runner, resumed bool, _ error) {
	answers, resolved, abandoned := map[string]string{}, false, false
	for i, entry := range input.Resume {
		at := slices.IndexFunc(pending, func(q host.Pending) bool { return q.ID == entry.ID })
		switch {
		case entry.Status == "resolved":
			answer, err := answerIn(entry.Payload)
			if err != nil {
				return nil, false, refuse(http.StatusBadRequest, `resume[%d].payload: %s; send {"approved": true} or {"answer": "…"}`, i, explain(err))
			}
			answers[entry.ID], resolved = answer, true
		case entry.Status != "cancelled":
			return nil, false, refuse(http.StatusBadRequest, "resume[%d] has the status %.40q; use resolved or cancelled", i, entry.Status)
		case at < 0: // it was settled elsewhere
		case slices.Contains(pending[at].Choices, "no"):
			answers[entry.ID] = "no"
		default:
			abandoned = true
		}
	}
	switch prompted := turn.Attachments != nil; {
	case prompted && !resolved:
		turn.CancelPending = len(answers) > 0 || abandoned
		return s.agent.Run, false, nil
	case prompted && followsACall(input.Messages, pending):
		return nil, false, refuse(http.StatusBadRequest, "a run cannot both answer an interrupt and bring a new message; resume first, and send the message in the next run")
	case abandoned:
		return s.abandon, true, nil
	case len(input.Resume) == 0 && len(pending) == 0:
		return nil, false, refuse(http.StatusBadRequest, "messages must end with a user message that is not empty, unless the run resumes an interrupt")
	}
	turn.Attachments, turn.History = nil, nil
	return s.resuming(&answers), true, nil
}

// followsACall reports whether the client had seen a call that waits, so that its last message is not that turn's prompt.
func followsACall(messages []json.RawMessage, pending []host.Pending) bool {
	return slices.ContainsFunc(messages, func(raw json.RawMessage) bool {
		var message struct{ ToolCalls []clientCall }
		_ = json.Unmarshal(raw, &message) // it has been read before
		return slices.ContainsFunc(message.ToolCalls, func(call clientCall) bool {
			return slices.ContainsFunc(pending, func(q host.Pending) bool { return q.Call == call.ID })
		})
	})
}

// abandon is a runner that gives up the session's paused turn.
func (s *Server) abandon(ctx context.Context, turn host.Turn) (result host.Result, err error) {
	turn.CancelPending, result.StopReason = true, pluginapi.StopInterrupted
	if result.State, err = s.agent.SetState(ctx, turn); err != nil {
		result.StopReason, result.Error = pluginapi.StopError, err.Error()
	}
	return result, err
}

// answerIn reads an object strictly: to approve a call and ignore its edited arguments would be wrong.
func answerIn(payload json.RawMessage) (string, error) {
	var given struct {
		Approved *bool   `json:"approved"`
		Answer   *string `json:"answer"`
		Reason   string  `json:"reason"`
	}
	var into any = &given
	if bytes.HasPrefix(payload, []byte(`"`)) {
		into = &given.Answer
	} else if string(payload) == "true" || string(payload) == "false" {
		into = &given.Approved
	}
	if err := decodeStrictly(bytes.NewReader(payload), into); err != nil {
		return "", err
	}
	if (given.Approved == nil) == (given.Answer == nil) {
		return "", errors.New("it needs either approved or answer")
	}
	if given.Approved != nil {
		given.Answer = new(map[bool]string{true: "yes", false: "no"}[*given.Approved])
	}
	if given.Reason != "" {
		return *given.Answer + ": " + given.Reason, nil
	}
	return *given.Answer, nil
}
