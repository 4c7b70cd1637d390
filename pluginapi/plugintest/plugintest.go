// Package plugintest runs a plugin under plain go test, with no Wasm. It
// applies the host's own rules for filters, handles and replies, and serves the
// services from the fields of a Harness.
package plugintest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/internal/bridge"
)

var (
	handle   = bridge.Handle.(func(*api.Definition, any, api.Call) (api.Reply, error))
	describe = bridge.Describe.(func(*api.Definition, json.RawMessage, api.Folders) api.Manifest)
)

// Harness plays the host for one plugin, in one turn of one session. It keeps
// the private store from call to call. State changes and history edits are
// left in the reply for the test to check.
type Harness struct {
	Manifest api.Manifest

	// What the services answer with.
	State     map[string]any
	History   []api.Message
	Artifacts map[string]Artifact
	Tools     []api.ToolInfo
	Memory    func(query string) []api.Memory
	Model     func(instruction string, messages []api.Message) (string, error)
	HTTP      func(api.HTTPRequest) api.HTTPResponse
	// Fail makes a method answer with an error.
	Fail map[api.Method]error

	// What the plugin has written.
	Logs, Warnings []string

	t          testing.TB
	definition *api.Definition
	config     json.RawMessage
	folders    api.Folders
	private    api.Private
	saved      []api.ArtifactInfo
}

// Artifact is a stored body.
type Artifact struct {
	ContentType string
	Data        []byte
}

// Load describes the plugin with a config given as JSON, or "" for none. It
// fails the test if the plugin refuses that config.
func Load(t testing.TB, definition *api.Definition, config string) *Harness {
	t.Helper()
	h := &Harness{t: t, definition: definition, config: json.RawMessage(cmp.Or(config, "{}")), Artifacts: map[string]Artifact{}}
	if h.Manifest = definition.Describe(h.config); h.Manifest.Error != "" {
		t.Fatalf("the plugin refused its config: %s", h.Manifest.Error)
	}
	return h
}

// Grant gives the plugin folders. There is no sandbox here, so they are paths of
// the test's own.
func (h *Harness) Grant(folders api.Folders) {
	h.folders, h.Manifest = folders, describe(h.definition, h.config, folders)
}

// Tool runs a tool with arguments given as JSON, and returns its result's text.
// An error result is an error.
func (h *Harness) Tool(name, arguments string) (string, error) {
	reply, err := h.Call(api.Call{Hook: api.RunTool, Tool: &api.ToolCall{ID: "call_1", Name: name, Input: json.RawMessage(arguments)}})
	var parts []string
	for _, block := range reply.Content {
		parts = append(parts, block.Text+string(block.JSON))
	}
	text := strings.Join(parts, "\n")
	if reply.IsError != nil && *reply.IsError {
		return "", errors.New(text)
	}
	return text, err
}

// Call sends a call whose blocks have their bodies, and returns a reply whose
// blocks have theirs. If no subscription matches, the reply is the zero Reply.
func (h *Harness) Call(call api.Call) (api.Reply, error) {
	host := &callHost{Harness: h}
	call.Config, call.Folders, call.Private = h.config, h.folders, h.private
	if call.Message != nil {
		call.Message = &withTokens([]api.Message{*call.Message})[0]
	}
	call = host.bodies.DescribeCall(call)
	wanted, modify := contract.Wants(h.Manifest.Hooks, &call)
	if call.Hook != api.RunTool && !wanted {
		return api.Reply{}, nil
	}
	reply, err := handle(h.definition, host, call)
	if err != nil {
		return api.Reply{}, err
	}
	if err := h.accept(host, call.Hook, modify || call.Hook == api.RunTool, &reply); err != nil {
		return api.Reply{}, err
	}
	return reply, nil
}

func (h *Harness) accept(host *callHost, hook api.Hook, modify bool, reply *api.Reply) error {
	for _, service := range contract.ServicesUsed(reply) {
		h.require(service)
	}
	if err := host.bodies.ResolveReply(reply, math.MaxInt64); err != nil {
		return err
	}
	if err := contract.CheckReply(hook, modify, reply); err != nil || reply.Decision == api.Ask {
		return err
	}
	turn, turnErr := contract.WritePrivate(h.private.Turn, reply.Private.Turn)
	session, sessionErr := contract.WritePrivate(h.private.Session, reply.Private.Session)
	if err := errors.Join(turnErr, sessionErr); err != nil {
		return err
	}
	h.private = api.Private{Turn: turn, Session: session}
	return nil
}

func (h *Harness) require(service api.Service) {
	if !slices.Contains(h.Manifest.Needs.Services, service) {
		h.t.Errorf("the plugin uses the %s service without listing it in Needs.Services", service)
	}
}

func withTokens(messages []api.Message) []api.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		messages[i].Tokens = tokens.Message(m)
	}
	return messages
}

type callHost struct {
	*Harness
	bodies contract.Bodies
}

func (h *callHost) Log(warning bool, message string) {
	if warning {
		h.Warnings = append(h.Warnings, message)
	} else {
		h.Logs = append(h.Logs, message)
	}
}

func (h *callHost) HTTP(request api.HTTPRequest) api.HTTPResponse {
	if h.Harness.HTTP == nil {
		h.t.Fatalf("the plugin requested %s; set Harness.HTTP", request.URL)
	}
	return h.Harness.HTTP(request)
}

func (h *callHost) Service(request api.ServiceRequest, body []byte) (api.ServiceResponse, []byte) {
	if service, needed := contract.ServiceOf(request.Method); needed {
		h.require(service)
	}
	response, data, err := h.serve(request, body)
	if err != nil {
		return api.ServiceResponse{Error: err.Error(), Overflow: errors.Is(err, api.ErrOverflow)}, nil
	}
	return response, slices.Clone(data)
}

func (h *callHost) serve(request api.ServiceRequest, body []byte) (response api.ServiceResponse, data []byte, err error) {
	if err := h.Fail[request.Method]; err != nil {
		return response, nil, err
	}
	switch request.Method {
	case api.BodyRead:
		data, err = h.bodies.Read(request.Handle, request.Offset, request.Length)
	case api.BodyPut:
		response.Handle = h.bodies.Hold(slices.Clone(body))
	case api.StateGet:
		if value, found := h.State[request.Key]; found {
			response.Value, err = json.Marshal(value)
		}
	case api.StateAll:
		response.Value, err = json.Marshal(h.State)
	case api.HistoryList:
		response.Messages = h.bodies.DescribeMessages(withTokens(contract.Slice(h.History, request.Offset, request.Length)))
	case api.ArtifactsPut:
		response.Reference, err = h.saveArtifact(request)
	case api.ArtifactsList:
		response.Artifacts = h.listArtifacts()
	case api.ArtifactsOpen:
		artifact, found := h.Artifacts[request.Reference]
		if !found {
			artifact, found = h.Artifacts[contract.ArtifactOfFile(h.saved, request.Reference)]
		}
		if !found {
			return response, nil, fmt.Errorf("this session has no artifact %q", request.Reference)
		}
		response = api.ServiceResponse{Handle: h.bodies.Hold(artifact.Data), Size: len(artifact.Data), ContentType: artifact.ContentType}
	case api.MemorySearch:
		if h.Memory != nil {
			response.Memories = contract.Slice(h.Memory(request.Query), 0, contract.MemoryLimit(request.Length))
		}
	case api.ToolsList:
		response.Tools = h.Tools
	case api.ModelCall:
		response.StopReason = api.StopEndTurn
		response.Text, err = h.callModel(request)
	default:
		err = fmt.Errorf("there is no method %q", request.Method)
	}
	return response, data, err
}

func (h *callHost) saveArtifact(request api.ServiceRequest) (string, error) {
	data, err := h.bodies.Read(request.Handle, 0, 0)
	if err != nil {
		return "", err
	}
	reference := fmt.Sprintf("%d_%s", len(h.Artifacts)+1, request.Key)
	h.Artifacts[reference] = Artifact{ContentType: request.ContentType, Data: data}
	h.saved = append(h.saved, api.ArtifactInfo{Reference: reference, Key: request.Key, ContentType: request.ContentType, Size: len(data), File: request.File, Note: request.Note})
	return reference, nil
}

// listArtifacts puts those that the test provided before those that were saved.
func (h *callHost) listArtifacts() (list []api.ArtifactInfo) {
	for _, reference := range slices.Sorted(maps.Keys(h.Artifacts)) {
		if !slices.ContainsFunc(h.saved, func(info api.ArtifactInfo) bool { return info.Reference == reference }) {
			artifact := h.Artifacts[reference]
			list = append(list, api.ArtifactInfo{Reference: reference, Key: reference, ContentType: artifact.ContentType, Size: len(artifact.Data)})
		}
	}
	return append(list, h.saved...)
}

func (h *callHost) callModel(request api.ServiceRequest) (string, error) {
	if h.Model == nil {
		h.t.Fatal("the plugin called the model; set Harness.Model")
	}
	messages, err := h.bodies.ResolveMessages(request.Messages, math.MaxInt64)
	if err != nil {
		return "", err
	}
	return h.Model(request.Instruction, messages)
}
