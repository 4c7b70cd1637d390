package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

// shouldRetryHeader tells OpenAI's SDKs not to send a request again by themselves.
const shouldRetryHeader = "X-Should-Retry"

type object = map[string]any

func speaksOpenAI(path string) bool {
	return path == "/v1/chat/completions" || path == "/v1/models" || strings.HasPrefix(path, "/v1/models/")
}

func openAIErrorOf(err error) object {
	kind := "invalid_request_error"
	switch status := statusOf(err); {
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return object{"message": err.Error(), "type": kind, "param": nil, "code": nil}
}

// publicName is what a list of models or agents shows.
func (s *Server) publicName() string {
	if name := s.agent.Info().Name; name != "default" {
		return name
	}
	return "agenthost"
}

func (s *Server) model() object {
	return object{"id": s.publicName(), "object": "model", "created": s.agent.Info().Loaded.Unix(), "owned_by": "agenthost"}
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{s.model()}})
}

func (s *Server) readModel(w http.ResponseWriter, r *http.Request) error {
	if name := s.publicName(); r.PathValue("model") != name {
		return refuse(http.StatusNotFound, "there is no model %.80q; this server has %q", r.PathValue("model"), name)
	}
	return writeJSON(w, http.StatusOK, s.model())
}

// chatRequest leaves out the model's settings, such as temperature: agent.toml has those.
type chatRequest struct {
	turnExtras
	Messages      []clientMessage `json:"messages"`
	User          string          `json:"user"`
	Stream        bool            `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Format struct {
		Type   string `json:"type"`
		Schema struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`

	Tools      []json.RawMessage `json:"tools"`
	Functions  []json.RawMessage `json:"functions"`
	ToolChoice any               `json:"tool_choice"`
	N          int               `json:"n"`
	Logprobs   bool              `json:"logprobs"`
	Modalities []string          `json:"modalities"`
}

// check refuses what would change the shape of the answer, and cannot be done.
func (c *chatRequest) check() error {
	switch {
	case len(c.Tools) > 0 && c.ToolChoice != "none", len(c.Functions) > 0:
		return refuse(http.StatusBadRequest, `this model is an agent: it runs its own tools on the server, and cannot call the client's; send no tools, or "tool_choice": "none" (in Open WebUI, turn off Builtin Tools for this model)`)
	case c.N > 1 || c.N < 0:
		return refuse(http.StatusBadRequest, "n is %d, and an agent gives one answer; send a request for each", c.N)
	case c.Logprobs:
		return refuse(http.StatusBadRequest, "an agent gives no logprobs")
	case slices.Contains(c.Modalities, "audio"):
		return refuse(http.StatusBadRequest, `an agent answers in text; leave "audio" out of modalities`)
	}
	return nil
}

func (c *chatRequest) schema() (json.RawMessage, error) {
	switch schema := c.Format.Schema.Schema; c.Format.Type {
	case "", "text":
		return nil, nil
	case "json_object":
		return json.RawMessage(`{"type":"object"}`), nil
	case "json_schema":
		if isAbsent(schema) {
			return nil, refuse(http.StatusBadRequest, "response_format has no json_schema.schema")
		}
		return schema, nil
	}
	return nil, refuse(http.StatusBadRequest, "response_format has the type %.40q; use text, json_object or json_schema", c.Format.Type)
}

func (s *Server) chatTurn(r *http.Request, body *chatRequest) (host.Turn, error) {
	schema, err := body.schema()
	user, userErr := s.user(r)
	if err := cmp.Or(userErr, body.check(), err); err != nil {
		return host.Turn{}, err
	}
	if r.Header.Get(userHeader) == "" { // front ends fill in their own, whatever a proxy says
		user = cmp.Or(body.User, user)
	}
	turn, err := s.conversationOf(r, body.Messages)
	if err == nil && turn.Attachments == nil {
		err = refuse(http.StatusBadRequest, "messages must end with a user message that is not empty")
	}
	turn.UserID, turn.Schema, turn.State, turn.Secrets = user, schema, body.State, body.Secrets
	return turn, err
}

// completeChat runs a turn with no session: the client's messages are the history.
func (s *Server) completeChat(w http.ResponseWriter, r *http.Request) error {
	if err := s.flights.room(); err != nil {
		return err
	}
	var body chatRequest
	if err := s.readJSON(w, r, &loosely{&body}, `{"messages": [{"role": "user", "content": "Hello"}]}`); err != nil {
		return err
	}
	turn, err := s.chatTurn(r, &body)
	if err != nil {
		return err
	}
	f, err := s.launch(r, turn, s.agent.Run, false)
	if err != nil {
		return err
	}
	defer f.cancel() // a client that leaves cannot come back to it

	reply := &chatReply{dataStream: dataStream{w: w}, id: "chatcmpl-" + f.id, model: s.publicName(), created: time.Now().Unix(), held: turn.Schema != nil}
	if body.Stream {
		err = f.watch(r.Context(), reply.see, reply.waiting)
	} else {
		select {
		case <-f.done:
		case <-r.Context().Done():
		}
	}
	if r.Context().Err() != nil {
		return nil //nolint:nilerr // nobody is left to tell
	}
	var finish string
	if err == nil {
		finish, err = finishReason(f.result, f.err)
	}
	switch {
	case err != nil && reply.begun():
		reply.send(object{"error": openAIErrorOf(err)})
	case err != nil:
		w.Header().Set(shouldRetryHeader, "false") // its tools may have run, and its model has had its retries
		return err
	case body.Stream:
		reply.end(f.result, finish, body.StreamOptions.IncludeUsage)
	default:
		message := object{"role": "assistant", "content": f.result.Text, "refusal": nil}
		whole := reply.wrap("chat.completion", object{"index": 0, "message": message, "finish_reason": finish, "logprobs": nil})
		whole["usage"] = chatUsage(f.result.Usage)
		return writeJSON(w, http.StatusOK, whole)
	}
	return nil
}

func finishReason(result host.Result, err error) (string, error) {
	switch {
	case result.StopReason == pluginapi.StopCancelled:
		return "", refuse(http.StatusBadRequest, "%v", err)
	case result.StopReason == pluginapi.StopInterrupted:
		return "", errStopping
	case err != nil:
		return "", err
	case result.Answered():
		return "stop", nil
	case result.StopReason == pluginapi.StopContentFiltered:
		return "content_filter", nil
	}
	return "length", nil
}

func chatUsage(usage pluginapi.Usage) object {
	return object{
		"prompt_tokens": usage.InputTokens, "completion_tokens": usage.OutputTokens, "total_tokens": usage.InputTokens + usage.OutputTokens,
		"prompt_tokens_details": object{"cached_tokens": usage.CacheReadTokens},
	}
}

// chatReply turns events into the chunks of a completion.
type chatReply struct {
	dataStream
	id, model string
	created   int64
	// held keeps the text back until it is known to fit the schema.
	held bool

	hasRole bool
	// spoke is the last cycle that had text, and standing says that none of that is void.
	spoke             int
	hasText, standing bool
}

func (c *chatReply) wrap(kind string, choices ...object) object {
	return object{"id": c.id, "object": kind, "created": c.created, "model": c.model, "choices": append([]object{}, choices...)}
}

func (c *chatReply) chunk(delta object, finish any) {
	if !c.hasRole {
		delta["role"], c.hasRole = "assistant", true
	}
	c.send(c.wrap("chat.completion.chunk", object{"index": 0, "delta": delta, "finish_reason": finish}))
}

func (c *chatReply) see(event pluginapi.Event) {
	switch {
	case event.Type == pluginapi.ReasoningEvent:
		c.chunk(object{"reasoning_content": event.Text}, nil)
	case c.held:
	case event.Type == pluginapi.TextEvent && event.Text != "":
		if c.hasText && (event.Cycle != c.spoke || !c.standing) {
			event.Text = "\n\n" + event.Text
		}
		c.spoke, c.hasText, c.standing = event.Cycle, true, true
		c.chunk(object{"content": event.Text}, nil)
	case event.Type == pluginapi.RetryEvent && c.standing && event.Cycle == c.spoke:
		c.standing = false // the protocol cannot take text back
		c.chunk(object{"content": "\n\n[That reply was withdrawn. Another follows.]"}, nil)
	}
}

func (c *chatReply) end(result host.Result, finish string, withUsage bool) {
	if c.held {
		c.chunk(object{"content": result.Text}, nil)
	}
	c.chunk(object{}, finish)
	if withUsage {
		last := c.wrap("chat.completion.chunk")
		last["usage"] = chatUsage(result.Usage)
		c.send(last)
	}
	c.write("data: [DONE]\n\n")
}
