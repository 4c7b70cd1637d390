package pluginapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Above this size, raw bytes and a handle are cheaper than a JSON string.
const largeBody = 1024

// ErrOverflow is in the error of CallModel if the model refused the messages for their size.
var ErrOverflow = errors.New("too large for the model")

func (c *Call) service(request ServiceRequest, body []byte) (ServiceResponse, []byte, error) {
	response, data := c.host.Service(request, body)
	if response.Overflow {
		return response, nil, fmt.Errorf("%w: %s", ErrOverflow, response.Error)
	}
	if response.Error != "" {
		return response, nil, errors.New(response.Error)
	}
	return response, data, nil
}

// Log writes a line to the plugin's log, which --trace shows.
func (c *Call) Log(message string) { c.host.Log(false, message) }

// Warn shows the user a warning.
func (c *Call) Warn(message string) { c.host.Log(true, message) }

// HTTP makes a request. One that is not granted, or that fails, ends the call.
func (c *Call) HTTP(request HTTPRequest) HTTPResponse { return c.host.HTTP(request) }

// Read returns up to length bytes of a body, from offset. Length 0 reads to the end.
func (c *Call) Read(handle, offset, length int) ([]byte, error) {
	_, data, err := c.service(ServiceRequest{Method: BodyRead, Handle: handle, Offset: offset, Length: length}, nil)
	return data, err
}

// Text reads the text and JSON blocks of a message or result, joined by newlines.
func (c *Call) Text(content []Block) (string, error) {
	var parts []string
	for _, block := range content {
		if block.Type == TextBlock || block.Type == JSONBlock {
			data, err := c.Read(block.Handle, 0, 0)
			if err != nil {
				return "", err
			}
			parts = append(parts, string(data))
		}
	}
	return strings.Join(parts, "\n"), nil
}

// Put hands a body to the host, and returns its handle.
func (c *Call) Put(data []byte) (handle int, err error) {
	response, _, err := c.service(ServiceRequest{Method: BodyPut}, data)
	return response.Handle, err
}

// History describes up to limit messages of the current view, from the
// position offset. Limit 0 lists all the rest.
func (c *Call) History(offset, limit int) ([]Message, error) {
	response, _, err := c.service(ServiceRequest{Method: HistoryList, Offset: offset, Length: limit}, nil)
	return response.Messages, err
}

// SaveArtifact stores a body for this session. The key becomes part of its name.
func (c *Call) SaveArtifact(key, contentType string, handle int) (reference string, err error) {
	return c.SaveArtifactAs(ArtifactInfo{Key: key, ContentType: contentType}, handle)
}

// SaveArtifactAs is SaveArtifact with a File and a Note too, of up to 16 KiB together.
func (c *Call) SaveArtifactAs(info ArtifactInfo, handle int) (reference string, err error) {
	response, _, err := c.service(ServiceRequest{Method: ArtifactsPut, Key: info.Key, ContentType: info.ContentType, File: info.File, Note: info.Note, Handle: handle}, nil)
	return response.Reference, err
}

// ListArtifacts describes this session's artifacts, oldest first.
func (c *Call) ListArtifacts() ([]ArtifactInfo, error) {
	response, _, err := c.service(ServiceRequest{Method: ArtifactsList}, nil)
	return response.Artifacts, err
}

// Artifact is a stored body that is open for reading.
type Artifact struct {
	Handle      int
	Size        int
	ContentType string
}

// OpenArtifact opens one of this session's artifacts, or the newest that has
// reference as its File.
func (c *Call) OpenArtifact(reference string) (Artifact, error) {
	response, _, err := c.service(ServiceRequest{Method: ArtifactsOpen, Reference: reference}, nil)
	return Artifact{Handle: response.Handle, Size: response.Size, ContentType: response.ContentType}, err
}

// SearchMemory returns passages of this user's other sessions, the best first:
// up to limit and at most 50, or 5 if limit is 0.
func (c *Call) SearchMemory(query string, limit int) ([]Memory, error) {
	response, _, err := c.service(ServiceRequest{Method: MemorySearch, Query: query, Length: limit}, nil)
	return response.Memories, err
}

// ListTools describes all of the agent's tools, whether they are on offer or not.
func (c *Call) ListTools() ([]ToolInfo, error) {
	response, _, err := c.service(ServiceRequest{Method: ToolsList}, nil)
	return response.Tools, err
}

// CallModel asks the agent's model, without tools or hooks. The messages may
// hold blocks by handle. MaxTokens 0 keeps the agent's limit.
func (c *Call) CallModel(instruction string, messages []Message, maxTokens int) (string, StopReason, error) {
	response, _, err := c.service(ServiceRequest{Method: ModelCall, Instruction: instruction, Messages: messages, MaxTokens: maxTokens}, nil)
	return response.Text, response.StopReason, err
}

// State decodes a key's value into value, which it leaves alone if there is
// none. It does not see this call's own writes.
func (c *Call) State(key string, value any) (found bool, err error) {
	response, _, err := c.service(ServiceRequest{Method: StateGet, Key: key}, nil)
	if err != nil || response.Value == nil {
		return false, err
	}
	return true, json.Unmarshal(response.Value, value)
}

// AllState returns every key of every scope.
func (c *Call) AllState() (map[string]json.RawMessage, error) {
	response, _, err := c.service(ServiceRequest{Method: StateAll}, nil)
	if err != nil {
		return nil, err
	}
	var all map[string]json.RawMessage
	err = json.Unmarshal(response.Value, &all)
	return all, err
}

// ChangeState adds a set, delete, add or append to this call's reply.
func (c *Call) ChangeState(op StateOp, key string, value any) {
	change := StateChange{Op: op, Key: key}
	if op != OpDelete {
		change.Value = mustMarshal(value)
	}
	c.writes.State = append(c.writes.State, change)
}

// Print adds text for stdout to this call's reply.
func (c *Call) Print(text string) { c.writes.Stdout += text }

// Scope is how long a key of the private store lasts.
type Scope int

// The scopes of the private store.
const (
	ForTurn Scope = iota
	ForSession
)

func (p *Private) values(scope Scope) *map[string]json.RawMessage {
	if scope == ForSession {
		return &p.Session
	}
	return &p.Turn
}

// Recall decodes a key of the private store into value, and reports whether it
// held one of that type. It does not see this call's own writes.
func (c *Call) Recall(scope Scope, key string, value any) bool {
	raw, found := (*c.Private.values(scope))[key]
	return found && decodeValue(raw, value) == nil
}

// Keep adds a write to the private store to this call's reply. Nil deletes.
func (c *Call) Keep(scope Scope, key string, value any) {
	mergeInto(c.writes.Private.values(scope), map[string]json.RawMessage{key: mustMarshal(value)})
}

func mergeInto(target *map[string]json.RawMessage, values map[string]json.RawMessage) {
	if *target == nil {
		*target = values
		return
	}
	maps.Copy(*target, values)
}

func (c *Call) addWrites(reply *Reply) {
	reply.State = append(c.writes.State, reply.State...)
	reply.Stdout = c.writes.Stdout + reply.Stdout
	mergeInto(&reply.Private.Turn, c.writes.Private.Turn)
	mergeInto(&reply.Private.Session, c.writes.Private.Session)
}

func (c *Call) sendLargeBodies(reply *Reply) error {
	reply.Content = slices.Clone(reply.Content)
	for i := range reply.Content {
		block := &reply.Content[i]
		if len(block.Text)+len(block.Data) <= largeBody && utf8.ValidString(block.Text) { // JSON cannot carry other text
			continue
		}
		body := block.Data
		if body == nil {
			body = []byte(block.Text)
		}
		handle, err := c.Put(body)
		if err != nil {
			return err
		}
		block.Text, block.Data, block.Handle = "", nil, handle
	}
	return nil
}
