// Package modeltest runs strict loopback model servers for tests and
// benchmarks. Each speaks one provider's protocol and refuses what that provider
// refuses; all are scripted, and show their requests, in the same way.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Protocol is a wire format, named as its provider is in agent.toml.
type Protocol string

// The protocols.
const (
	Bedrock   Protocol = "bedrock"
	OpenAI    Protocol = "openai"
	Anthropic Protocol = "anthropic"
)

// A dialect translates one protocol from and to the neutral forms.
type dialect interface {
	// decode fills in req, and refuses what only this protocol refuses.
	decode(r *http.Request, req *Request) error
	// events is the whole stream, and how many of them come before the reply's
	// tool calls and its end.
	events(req *Request, reply *Reply) (events []Event, head int)
	// whole is the answer to a request that does not stream.
	whole(req *Request, reply *Reply) object
	refuse(w http.ResponseWriter, fault Fault, message string)
	exception(fault Fault, message string) Event
	frame(event Event) []byte
	contentType() string
}

// Config describes a server.
type Config struct {
	Protocol Protocol
	Script   Script
	// ContextTokens, if set, makes a larger request an overflow.
	ContextTokens int
	// Forget keeps no requests, for long runs.
	Forget bool
}

// Server is a running model server.
type Server struct {
	// URL is the value for base_url.
	URL string

	config  Config
	http    *httptest.Server
	closing chan struct{}
	close   sync.Once

	mu       sync.Mutex
	requests []*Request
}

// Start runs a server until Close.
func Start(config Config) *Server {
	s := &Server{config: config, closing: make(chan struct{})}
	s.http = httptest.NewServer(s)
	s.URL = s.http.URL
	if config.Protocol == OpenAI {
		s.URL += "/v1"
	}
	return s
}

// Cleaner is the part of testing.TB that a server needs.
type Cleaner interface{ Cleanup(func()) }

// New runs a server for the length of a test. It gives the replies in order.
func New(t Cleaner, protocol Protocol, replies ...Reply) *Server {
	return Serve(t, Config{Protocol: protocol, Script: Replies(replies...)})
}

// Serve is Start for the length of a test.
func Serve(t Cleaner, config Config) *Server {
	s := Start(config)
	t.Cleanup(s.Close)
	return s
}

// Close stops the server and any reply that is waiting.
func (s *Server) Close() {
	s.close.Do(func() { close(s.closing) })
	s.http.Close()
}

// Requests returns the requests so far, refused ones included.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Model returns a typical model id for the server's protocol.
func (s *Server) Model() string {
	return map[Protocol]string{
		Bedrock:   "us.anthropic.claude-haiku-4-5-20251001-v1:0",
		OpenAI:    "gpt-4o",
		Anthropic: "claude-haiku-4-5",
	}[s.config.Protocol]
}

// TOML returns a [model] table that points at the server.
func (s *Server) TOML() string {
	return fmt.Sprintf("[model]\nprovider = %q\nid = %q\nbase_url = %q\n", s.config.Protocol, s.Model(), s.URL)
}

// Env returns NAME=value pairs that give every provider's client dummy
// credentials and this server as its endpoint.
func (s *Server) Env() []string {
	return append(AWSEnv(s.http.URL),
		"OPENAI_API_KEY=test-key", "OPENAI_BASE_URL="+s.http.URL+"/v1",
		"ANTHROPIC_API_KEY=test-key", "ANTHROPIC_BASE_URL="+s.http.URL,
		"OLLAMA_HOST="+s.http.URL)
}

// Getenv looks a variable up in Env.
func (s *Server) Getenv(name string) (string, bool) { return Lookup(s.Env())(name) }

// AWSEnv returns NAME=value pairs that keep an AWS SDK on a loopback endpoint,
// and away from the user's own files and from instance metadata.
func AWSEnv(endpoint string) []string {
	return []string{
		"AWS_ACCESS_KEY_ID=test-id", "AWS_SECRET_ACCESS_KEY=test-secret",
		"AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1",
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Lookup is os.LookupEnv over NAME=value pairs, of which the last wins.
func Lookup(env []string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		for _, pair := range slices.Backward(env) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value, true
			}
		}
		return "", false
	}
}

// ServeHTTP answers one model call, for tests that need a listener of their own.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := &Request{Protocol: s.config.Protocol, Header: r.Header, Raw: raw}
	req.dialect = map[Protocol]dialect{Bedrock: bedrock{}, OpenAI: openAI{}, Anthropic: anthropic{}}[req.Protocol]
	if req.Path = r.URL.Path; req.Protocol == OpenAI && req.Path == "/v1/responses" {
		req.dialect = responses{}
	}
	if err = req.dialect.decode(r, req); err == nil {
		err = req.Check()
	}
	req.Tokens = req.size()
	fault := Invalid
	if limit := s.config.ContextTokens; err == nil && limit > 0 && req.Tokens > limit {
		fault, err = Overflow, fmt.Errorf("%s: %d tokens > %d maximum", Overflow.message(req.Protocol), req.Tokens, limit)
	}
	req.Refused = err
	if !s.config.Forget {
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
	}
	if err != nil {
		req.dialect.refuse(w, fault, err.Error())
		return
	}
	reply := s.config.Script(req)
	s.answer(w, r, req, &reply)
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, req *Request, reply *Reply) {
	if reply.Delay > 0 && !wait(s, r, time.After(reply.Delay)) {
		return
	}
	message := cmp.Or(reply.Message, reply.Fault.message(req.Protocol))
	if reply.Status != 0 || reply.Fault.isRefusal() && !reply.MidStream {
		w.Header().Set("Retry-After-Ms", fmt.Sprint(max(reply.RetryAfter.Milliseconds(), 1)))
		if reply.Status == 0 {
			req.dialect.refuse(w, reply.Fault, message)
			return
		}
		if reply.ErrorType != "" {
			w.Header().Set("X-Amzn-Errortype", reply.ErrorType)
		}
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Message)
		return
	}

	if !req.Stream {
		reply.complete(req)
		writeJSON(w, http.StatusOK, req.dialect.whole(req, reply))
		return
	}
	events, head := reply.Events, len(reply.Events)
	if events == nil {
		reply.complete(req)
		events, head = req.dialect.events(req, reply)
	}
	w.Header().Set("Content-Type", req.dialect.contentType())
	send := func(events ...Event) {
		for _, event := range events {
			_, _ = w.Write(req.dialect.frame(event))
			w.(http.Flusher).Flush()
		}
	}
	for _, event := range events[:head] {
		send(event)
		if reply.Pace != nil && slices.ContainsFunc(pieces(reply.Text), event.holds) && !wait(s, r, reply.Pace) {
			return
		}
	}
	if reply.Hold != nil && !wait(s, r, reply.Hold) {
		return
	}
	switch reply.Fault {
	case "":
		send(events[head:]...)
	case Cut:
	case HalfFrame:
		frame := req.dialect.frame(events[min(head, len(events)-1)])
		_, _ = w.Write(frame[:len(frame)/2])
	case Drop:
		panic(http.ErrAbortHandler)
	case Hang:
		wait[any](s, r, nil)
	default:
		send(req.dialect.exception(reply.Fault, message))
	}
}

// wait reports whether until came before the client or the server went away.
func wait[T any](s *Server, r *http.Request, until <-chan T) bool {
	select {
	case <-until:
		return true
	case <-r.Context().Done():
	case <-s.closing:
	}
	return false
}

// object is a JSON object to send.
type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(value))
}

func (e Event) holds(text string) bool { return strings.Contains(e.Data, encode(text)) }
