package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	a2alog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/buildinfo"
)

// agentCard needs no token, as it is how a client learns of one. So it names no tool.
func (s *Server) agentCard(w http.ResponseWriter, r *http.Request) error {
	forwarded := func(name string) string {
		first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-"+name), ",")
		return strings.TrimSpace(first)
	}
	address := cmp.Or(forwarded("Proto"), "http") + "://" + cmp.Or(forwarded("Host"), r.Host) + strings.TrimSuffix(forwarded("Prefix"), "/") + "/a2a"
	name := s.publicName()
	description := cmp.Or(s.agent.Info().Description, "An agent that agenthost serves.")
	card := a2a.AgentCard{
		Name: name, Description: description, Version: buildinfo.Version(),
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(address, a2a.TransportProtocolJSONRPC)},
		Capabilities:        a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:   []string{"text/plain", "text/csv", "application/json", "application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp"},
		DefaultOutputModes:  []string{"text/plain"},
		Skills:              []a2a.AgentSkill{{ID: name, Name: name, Description: description, Tags: []string{"agent"}}},
	}
	if s.options.Token != "" {
		card.SecuritySchemes = a2a.NamedSecuritySchemes{"token": a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}}
		card.SecurityRequirements = a2a.SecurityRequirementsOptions{{"token": {}}}
	}
	return writeJSON(w, http.StatusOK, card)
}

// serveA2A leaves JSON-RPC to the SDK, once the request is within the server's limits.
func (s *Server) serveA2A(w http.ResponseWriter, r *http.Request) error {
	user, err := s.user(r)
	if err != nil {
		return err
	}
	var body json.RawMessage
	const example = `{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}}}`
	if err := s.readJSON(w, r, &loosely{&body}, example); err != nil {
		return err
	}
	var call struct {
		ID     json.RawMessage
		Method string
		Params writtenParams
	}
	_ = json.Unmarshal(body, &call) // the SDK reports what is wrong with it
	version := r.Header.Get(a2a.SvcParamVersion)
	if major, _, _ := strings.Cut(version, "."); version != "" && major != "1" || strings.Contains(call.Method, "/") {
		const versionNotSupported = -32009
		failure := object{"code": versionNotSupported, "message": "this agent speaks A2A 1.0, with methods such as SendMessage; the client speaks another version"}
		return writeJSON(w, http.StatusOK, object{"jsonrpc": "2.0", "id": call.ID, "error": failure})
	}
	// All that the SDK logs here is that a client has gone.
	r = r.WithContext(a2alog.AttachLogger(r.Context(), slog.New(slog.DiscardHandler)))
	r.Body = io.NopCloser(bytes.NewReader(body))
	out := &a2aWriter{ResponseWriter: w}
	a2asrv.NewJSONRPCHandler(&a2aCall{s, r, user, out, call.Params}, a2asrv.WithTransportKeepAlive(keepAlive)).ServeHTTP(out, r)
	if out.muted() {
		return *out.noRoom.Load()
	}
	return nil
}

// a2aWriter keeps back the SDK's 200 for a turn that there is no room for, as
// clients and proxies act on 429, 503 and Retry-After.
type a2aWriter struct {
	http.ResponseWriter
	noRoom atomic.Pointer[error]
	begun  bool
}

func (w *a2aWriter) muted() bool { return !w.begun && w.noRoom.Load() != nil }

func (w *a2aWriter) WriteHeader(status int) {
	if w.begun = !w.muted(); w.begun {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *a2aWriter) Write(data []byte) (int, error) {
	if w.begun = !w.muted(); w.begun {
		return w.ResponseWriter.Write(data)
	}
	return len(data), nil
}

func (w *a2aWriter) Flush() {
	if w.begun {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // a failure also ends the request's context
	}
}

// a2aCall is one request's a2asrv.RequestHandler. The SDK's own would keep tasks
// in memory; ours are turns in the store, so they outlive the process.
type a2aCall struct {
	*Server
	request *http.Request
	user    string
	out     *a2aWriter
	written writtenParams
}

// writtenParams has the values whose long numbers the SDK would round.
type writtenParams struct {
	Metadata json.RawMessage
	Message  struct {
		Parts []struct{ Data json.RawMessage }
	}
}

func a2aError(err error) error {
	if err == nil || errors.As(err, new(*a2a.Error)) {
		return err
	}
	kind := a2a.ErrInternalError
	switch status := statusOf(err); {
	case errors.Is(err, host.ErrOtherUser):
		kind = a2a.ErrUnauthorized
	case status == http.StatusConflict:
		kind = a2a.ErrUnsupportedOperation
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		kind = a2a.ErrServerError
	case status < http.StatusInternalServerError:
		kind = a2a.ErrInvalidParams
	}
	return a2a.NewError(kind, err.Error())
}

func (*a2aCall) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*a2aCall) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*a2aCall) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*a2aCall) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return a2a.ErrPushNotificationNotSupported
}

func (*a2aCall) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.ErrUnsupportedOperation
}
