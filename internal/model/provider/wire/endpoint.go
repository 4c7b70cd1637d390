package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
)

const connectTimeout = 10 * time.Second

// Service describes an HTTP API that answers a JSON request with events.
type Service struct {
	// DefaultURL is the vendor's own. Only there must KeyEnv be set.
	DefaultURL string
	// EnvURL is the base URL that the environment gives, if any.
	EnvURL string
	Path   string
	KeyEnv string
	// KeyHeader, by default Authorization, holds KeyPrefix and the key.
	KeyHeader, KeyPrefix string
	Header               http.Header
	// Remedies for a local server that is not running, and for a 404.
	Start, NotFound string
}

// Endpoint is a Service as agent.toml and the environment have set it up.
type Endpoint struct {
	URL    string
	Key    string
	Header http.Header
	// Vendor says that URL is the vendor's own, and not a compatible server's.
	Vendor bool
	// Extra is the [model] key extra.
	Extra  map[string]json.RawMessage
	Bodies Bodies

	service Service
	host    string
	secrets []string
	client  *http.Client
}

// Open makes no connection.
func (s Service) Open(cfg config.Model, getenv Getenv) (*Endpoint, error) {
	raw := cmp.Or(cfg.BaseURL, s.EnvURL, s.DefaultURL)
	base, err := url.Parse(raw)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("the model's base URL %q is not an http:// or https:// address: correct base_url under [model]", raw)
	}
	// People paste the base with and without the version, and the whole path too.
	base.Path = strings.TrimRight(base.Path, "/")
	for _, path := range []string{s.Path, "/chat/completions", "/responses"} {
		base.Path = strings.TrimSuffix(base.Path, path)
	}
	if strings.HasPrefix(s.Path, "/v1/") {
		base.Path = strings.TrimSuffix(base.Path, "/v1")
	}
	base.Path += s.Path

	s.KeyEnv = cmp.Or(cfg.APIKeyEnv, s.KeyEnv)
	e := &Endpoint{URL: base.String(), Vendor: strings.HasPrefix(base.String(), s.DefaultURL+"/"), service: s, host: base.Host}
	if s.KeyEnv != "" {
		e.Key = strings.TrimSpace(getenv.First(s.KeyEnv))
		if e.Key == "" && (e.Vendor || cfg.APIKeyEnv != "") {
			return nil, MissingKey(s.KeyEnv)
		}
		if strings.ContainsFunc(e.Key, unicode.IsControl) {
			return nil, fmt.Errorf("%s holds a line break or another control character: set it to the key alone", s.KeyEnv)
		}
	}
	if e.Extra, err = Extra(cfg.Extra); err != nil {
		return nil, err
	}
	e.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "User-Agent": {"agenthost"}}
	if e.secrets = []string{e.Key}; e.Key != "" {
		e.Header.Set(cmp.Or(s.KeyHeader, "Authorization"), s.KeyPrefix+e.Key)
	}
	maps.Copy(e.Header, s.Header)
	for name, value := range cfg.Headers {
		if e.Header.Set(name, value); Says(name, `(?i)key|auth|token|secret`) {
			e.secrets = append(e.secrets, strings.Fields(value)...)
		}
	}
	e.client = &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 1024, // a busy server has that many calls at once
			IdleConnTimeout:     90 * time.Second,
		},
		// A redirect could carry the key to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return e, nil
}

// Fields adds the [model] key extra to the fields of a request, over any of the same name.
func (e *Endpoint) Fields(fields map[string]any) map[string]any {
	for name, value := range e.Extra {
		fields[name] = value
	}
	return fields
}

// Decoder reads one protocol's answer into a Reply.
type Decoder interface {
	// Event takes the data of one event, and reports whether it is the last.
	Event(data []byte) (last bool, err error)
	// Whole takes an answer that was not streamed.
	Whole(body []byte) error
}

// Stream posts what Bodies.Build makes of its arguments, and decodes the answer.
func (e *Endpoint) Stream(ctx context.Context, req *model.Request, opening []byte, fields map[string]any, reply *Reply, decoder Decoder) error {
	encoded, err := jsonline.Marshal(fields)
	if err != nil {
		return CannotEncode(err)
	}
	if encoded, _, err = e.Bodies.Build(req, opening, encoded); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(encoded))
	if err != nil {
		return Errorf(model.Fatal, "cannot make the request: %w", err)
	}
	if request.Header = e.Header.Clone(); fields["stream"] == false {
		request.Header.Set("Accept", "application/json")
	}
	response, err := e.client.Do(request)
	if err != nil {
		return Unreachable(err, e.service.Start)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status alone will do
		if to := response.Header.Get("Location"); to != "" {
			text = []byte("moved to " + to + ": correct base_url under [model]")
		}
		failure := e.Refusal(response.StatusCode, text)
		failure.RetryAfter = RetryAfter(response.Header)
		return failure
	}
	deltas := &joiner{stream: response.Body, onDelta: reply.OnDelta}
	reply.OnDelta = deltas.add
	stray, err := readEvents(deltas, reply.Alive, decoder.Event)
	if event, failed := errors.AsType[errorEvent](err); failed {
		err = e.Refusal(0, event)
	} else if _, isError := parseError(stray); isError {
		err = e.Refusal(0, stray)
	} else if len(stray) > 0 && (decoder.Whole(stray) != nil || !reply.Stopped()) {
		err = Errorf(model.Fatal, "%s did not answer with a stream of events: check base_url under [model]; it sent: %s", e.host, Brief(string(stray[:min(len(stray), maxErrorBody)])))
	}
	if deltas.flush(); err != nil {
		return err
	}
	// Only a body that was read to its end leaves the connection fit for reuse.
	defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
	io.Copy(io.Discard, response.Body) //nolint:errcheck // the reply is complete
	return nil
}
