package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

// aguiRun turns a turn's events into AG-UI's.
type aguiRun struct {
	dataStream
	input   *aguiInput
	prefix  string
	resumed bool
	started bool
	// state is the client's copy.
	state map[string]json.RawMessage
	// logged is the id of the log's newest message.
	logged int

	ids int
	// said is what the client has of this run for good, and draft the id of the reply that streams.
	said  []aguiMessage
	draft string
	// writing and thinking are the ids of the messages that are open.
	writing, thinking string
	warning           string
}

type aguiMessage struct {
	ID      string       `json:"id"`
	Role    string       `json:"role"`
	Content string       `json:"content"`
	Calls   []clientCall `json:"toolCalls,omitempty"`
	CallID  string       `json:"toolCallId,omitempty"`
}

func newAGUIRun(w http.ResponseWriter, input *aguiInput, prefix string, session host.Session, resumed bool) *aguiRun {
	a := &aguiRun{dataStream: dataStream{w: w}, input: input, prefix: prefix, resumed: resumed, logged: session.Total - 1}
	a.takeState(session.State)
	for _, edit := range editsOf(input.State, session.State) {
		if a.state[edit.Key] = edit.Value; edit.Value == nil {
			delete(a.state, edit.Key)
		}
	}
	return a
}

// takeState keeps the client's temp: keys, which it must send with each run.
func (a *aguiRun) takeState(stored map[string]json.RawMessage) {
	a.state = map[string]json.RawMessage{}
	maps.Copy(a.state, stored)
	for key, value := range a.input.State {
		if strings.HasPrefix(key, "temp:") {
			a.state[key] = value
		}
	}
}

func (a *aguiRun) emit(kind string, fields object) {
	if !a.started {
		a.start()
	}
	fields["type"] = kind
	a.send(fields)
}

func (a *aguiRun) start() {
	a.started = true
	a.emit("RUN_STARTED", object{"threadId": a.input.ThreadID, "runId": a.input.RunID, "protocolVersion": "1.0"})
	a.emit("STATE_SNAPSHOT", object{"snapshot": a.state})
	if len(a.input.Tools) > 0 {
		a.emit("CUSTOM", object{"name": "warning", "value": "the agent runs its own tools on the server, and is not offered the client's"})
	}
}

func (a *aguiRun) newID() string {
	a.ids++
	return fmt.Sprint(a.prefix, "-", a.ids)
}

// callID is unique in the thread, as clients need. A model's is so only in its message.
func callID(id string, message int) string { return fmt.Sprintf("%s_m%d", id, message) }

func (a *aguiRun) see(event pluginapi.Event) {
	switch event.Type {
	case pluginapi.TurnStartEvent:
		if !a.started {
			a.start()
		}
	case pluginapi.ReasoningEvent:
		a.think(event.Text)
	case pluginapi.TextEvent:
		a.say(event.Text)
	case pluginapi.RetryEvent:
		if a.closeMessages(); a.draft != "" {
			a.draft = ""
			a.restate(a.input.Messages)
		}
	case pluginapi.MessageEvent:
		a.log(*event.Message)
	case pluginapi.StateEvent:
		a.change(event.Key, event.Value)
	case pluginapi.WarningEvent, pluginapi.ProgressEvent:
		if event.StopReason != "" {
			a.warning = event.Text
		}
		if a.started { // or the turn may yet be refused
			a.emit("CUSTOM", object{"name": event.Type, "value": event.Text})
		}
	}
}

func (a *aguiRun) think(text string) {
	if a.thinking == "" {
		a.thinking = a.newID()
		a.emit("REASONING_START", object{"messageId": a.thinking})
		a.emit("REASONING_MESSAGE_START", object{"messageId": a.thinking, "role": "reasoning"})
	}
	a.emit("REASONING_MESSAGE_CONTENT", object{"messageId": a.thinking, "delta": text})
}

func (a *aguiRun) say(text string) {
	if text == "" {
		return
	}
	if a.writing == "" {
		a.closeMessages()
		a.writing = a.newID()
		a.draft = a.writing
		a.emit("TEXT_MESSAGE_START", object{"messageId": a.writing, "role": "assistant"})
	}
	a.emit("TEXT_MESSAGE_CONTENT", object{"messageId": a.writing, "delta": text})
}

func (a *aguiRun) closeMessages() {
	if a.thinking != "" {
		a.emit("REASONING_MESSAGE_END", object{"messageId": a.thinking})
		a.emit("REASONING_END", object{"messageId": a.thinking})
	}
	if a.writing != "" {
		a.emit("TEXT_MESSAGE_END", object{"messageId": a.writing})
	}
	a.thinking, a.writing = "", ""
}

// restate is the protocol's only way to take a message back.
func (a *aguiRun) restate(earlier []json.RawMessage) {
	messages := []any{}
	for _, message := range earlier {
		messages = append(messages, message)
	}
	for _, message := range a.said {
		messages = append(messages, message)
	}
	a.emit("MESSAGES_SNAPSHOT", object{"messages": messages})
}

// log sends a message's calls or results. They come from the log, so they are what the model gets.
func (a *aguiRun) log(message pluginapi.Message) {
	a.closeMessages()
	reply := aguiMessage{ID: cmp.Or(a.draft, a.newID()), Role: "assistant", Content: textOf(message.Content, "")}
	for _, block := range message.Content {
		switch block.Type {
		case pluginapi.ToolUseBlock:
			call := clientCall{ID: callID(block.ID, message.ID), Type: "function"}
			call.Function.Name, call.Function.Arguments = block.Name, cmp.Or(block.Text, string(block.JSON))
			reply.Calls = append(reply.Calls, call)
			a.emit("TOOL_CALL_START", object{"toolCallId": call.ID, "toolCallName": block.Name, "parentMessageId": reply.ID})
			a.emit("TOOL_CALL_ARGS", object{"toolCallId": call.ID, "delta": call.Function.Arguments})
			a.emit("TOOL_CALL_END", object{"toolCallId": call.ID})
		case pluginapi.ToolResultBlock:
			result := aguiMessage{ID: a.newID(), Role: "tool", Content: textOf(block.Content, "\n"), CallID: callID(block.ID, message.ID-1)}
			a.said = append(a.said, result)
			a.emit("TOOL_CALL_RESULT", object{"messageId": result.ID, "toolCallId": result.CallID, "role": "tool", "content": result.Content, "metadata": object{"isError": block.IsError}})
		}
	}
	if a.draft != "" || reply.Calls != nil {
		a.said = append(a.said, reply)
	}
	a.draft, a.logged = "", message.ID
}

func (a *aguiRun) change(key string, value json.RawMessage) {
	known, has := a.state[key]
	patch := object{"op": "add", "path": "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key), "value": value}
	switch {
	case strings.HasPrefix(key, "temp:"), string(known) == string(value):
		return
	case value == nil && has:
		patch["op"] = "remove"
		delete(patch, "value")
	}
	a.emit("STATE_DELTA", object{"delta": []object{patch}})
	if a.state[key] = value; value == nil {
		delete(a.state, key)
	}
}

func (a *aguiRun) fail(reason pluginapi.StopReason, message string) {
	a.closeMessages()
	a.emit("RUN_ERROR", object{"code": reason, "message": message})
}

func (a *aguiRun) end(result host.Result) {
	// Or the client's messages would still end with the prompt, as if that were new.
	if len(result.Pending) > 0 && result.Error == "" && !a.resumed && a.said == nil && a.draft == "" {
		a.say(result.Pending[0].Question)
	}
	a.closeMessages()
	finished := object{"threadId": a.input.ThreadID, "runId": a.input.RunID}
	if used := result.Usage; !a.resumed { // a resumed turn's includes that of its earlier runs
		finished["usage"] = []object{{"inputTokens": used.InputTokens, "outputTokens": used.OutputTokens, "totalTokens": used.InputTokens + used.OutputTokens}}
	}
	if a.started || result.Error == "" {
		a.takeState(result.State)
		a.emit("STATE_SNAPSHOT", object{"snapshot": a.state})
	}
	switch result.StopReason {
	case pluginapi.StopEndTurn, pluginapi.StopSequence:
		finished["outcome"], finished["result"] = object{"type": "success"}, result.Text
	case pluginapi.StopPaused:
		finished["outcome"] = object{"type": "interrupt", "interrupts": a.interrupts(result.Pending)}
	case pluginapi.StopInterrupted:
		finished["outcome"] = object{"type": "cancelled"}
	case pluginapi.StopCancelled:
		if a.said == nil { // or the prompt that a plugin refused would come again with the next
			a.restate(withoutPrompt(a.input.Messages))
		}
		fallthrough
	default:
		a.fail(result.StopReason, cmp.Or(result.Error, a.warning, "the turn stopped early: "+string(result.StopReason)))
		return
	}
	a.emit("RUN_FINISHED", finished)
}

func withoutPrompt(messages []json.RawMessage) []json.RawMessage {
	for i, raw := range slices.Backward(messages) {
		var message struct{ Role string }
		if json.Unmarshal(raw, &message) != nil || message.Role != "user" {
			return messages[:i+1]
		}
	}
	return nil
}

func (a *aguiRun) interrupts(pending []host.Pending) (interrupts []object) {
	for _, q := range pending {
		answer := object{"type": "string"}
		properties := object{"answer": answer}
		interrupt := object{
			"id": q.ID, "reason": "input_required", "message": q.Question, "metadata": object{"plugin": q.Plugin},
			"responseSchema": object{"type": "object", "properties": properties},
		}
		if q.Choices != nil {
			answer["enum"], properties["reason"] = q.Choices, object{"type": "string"}
		}
		if slices.Contains(q.Choices, "yes") && slices.Contains(q.Choices, "no") {
			interrupt["reason"], properties["approved"] = "confirmation", object{"type": "boolean"}
			if q.Call != "" && !strings.Contains(q.Plugin, "/") { // the client has not seen a step's or subagent's calls
				interrupt["reason"], interrupt["toolCallId"] = "tool_call", callID(q.Call, a.logged)
			}
		}
		interrupts = append(interrupts, interrupt)
	}
	return interrupts
}
