package strands

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	defaultManager = `"SlidingWindowConversationManager"`
	idleInterrupts = `{"interrupts":{},"context":{},"activated":false}`
)

type object = map[string]json.RawMessage

// Agent is an agent.json. It keeps the fields that it does not know.
type Agent struct {
	// State holds compact JSON.
	State map[string]json.RawMessage
	// Removed is how many message files Strands skips, by position.
	Removed int

	fields, manager, internal object
}

// NewAgent returns what a default Strands agent would start with.
func NewAgent(id string, now time.Time) *Agent {
	return &Agent{
		fields:   object{"agent_id": encode(id), "created_at": encode(timestamp(now))},
		manager:  defaultManagerState(),
		internal: object{"interrupt_state": []byte(idleInterrupts), "model_state": []byte("{}")},
	}
}

func defaultManagerState() object {
	return object{"__name__": []byte(defaultManager), "model_call_count": []byte("0")}
}

// DecodeAgent reads the agent.json of an agent.
func DecodeAgent(id string, data []byte) (*Agent, error) {
	var a Agent
	if err := rawjson.Unmarshal(data, &a.fields); err != nil {
		return nil, err
	}
	err := errors.Join(
		decodeField(a.fields, "state", &a.State),
		decodeField(a.fields, "conversation_manager_state", &a.manager),
		decodeField(a.fields, "_internal_state", &a.internal),
		decodeField(a.manager, "removed_message_count", &a.Removed))
	if err != nil {
		return nil, err
	}
	if a.State == nil {
		return nil, errors.New(`no "state"`)
	}
	if a.manager["__name__"] == nil {
		a.manager = defaultManagerState()
	}
	a.fields["agent_id"] = encode(id)
	a.Removed = max(a.Removed, 0)
	rawjson.Compact(a.State)
	return &a, nil
}

// Encode returns the file.
func (a *Agent) Encode(now time.Time) ([]byte, error) {
	manager := maps.Clone(a.manager)
	manager["removed_message_count"] = encode(a.Removed)
	file := map[string]any{}
	for key, value := range a.fields {
		file[key] = value
	}
	file["state"], file["conversation_manager_state"], file["updated_at"] = a.State, manager, timestamp(now)
	if a.State == nil {
		file["state"] = object{}
	}
	if a.internal != nil {
		file["_internal_state"] = a.internal
	}
	return rawjson.Marshal(file)
}

// Slides says whether the agent uses the default manager, which may forget old
// messages. The others promise to keep them, or to summarize them first.
func (a *Agent) Slides() bool { return bytes.Equal(a.manager["__name__"], []byte(defaultManager)) }

// Summary returns the message that the summarizing manager puts first.
func (a *Agent) Summary() (pluginapi.Message, bool) {
	var body *message[json.RawMessage]
	if decodeField(a.manager, "summary_message", &body) != nil || body == nil {
		return pluginapi.Message{}, false
	}
	summary, err := decodeBody(body)
	return summary, err == nil && len(summary.Content) > 0
}

// EndPause forgets that Strands waits for the answer to an interrupt, and says
// whether it did. Strands takes no prompt while it waits.
func (a *Agent) EndPause() bool {
	var interrupts struct{ Activated bool }
	if decodeField(a.internal, "interrupt_state", &interrupts) != nil || !interrupts.Activated {
		return false
	}
	a.internal["interrupt_state"] = []byte(idleInterrupts)
	return true
}

func decodeField(o object, key string, value any) error {
	if o[key] == nil {
		return nil
	}
	return json.Unmarshal(o[key], value)
}

// encode is for values that always can be encoded.
func encode(value any) json.RawMessage {
	data, _ := rawjson.Marshal(value)
	return data
}

type sessionFile struct {
	ID      string    `json:"session_id"`
	Type    string    `json:"session_type"`
	Created timestamp `json:"created_at"`
	Updated timestamp `json:"updated_at"`
}

// EncodeSession returns a session.json.
func EncodeSession(id string, now time.Time) []byte {
	return encode(sessionFile{id, "AGENT", timestamp(now), timestamp(now)})
}

// DecodeSession reads a session.json.
func DecodeSession(data []byte) (id string, created time.Time, err error) {
	var file sessionFile
	if err = rawjson.Unmarshal(data, &file); err == nil && file.Type == "" {
		err = errors.New(`no "session_type"`)
	}
	return file.ID, time.Time(file.Created), err
}
