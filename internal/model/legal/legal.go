// Package legal turns any history into one that a provider accepts, whatever a
// plugin, a crash or another program did to it. One bad block would otherwise
// fail every later call of its session.
package legal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/pluginapi"
)

// Target holds the rules on which models differ. Where the strictest form costs
// nothing, every model gets it and there is no field here.
type Target struct {
	// Model is provider:id, as in the Origin of the blocks that it wrote.
	Model string
	// Traits are those of the model's that hold on its protocol.
	catalog.Traits
	Reasoning Reasoning
	// ErrorStatus says that a result's error flag reaches the model.
	ErrorStatus bool
	// ToolsOptional says that a history with tool calls needs no tools on offer.
	ToolsOptional bool
	// Documents lists the formats that may be sent as documents.
	Documents []string
	// LargeImages raises the limit on one image.
	LargeImages bool
	// PDFPages, if set, is the most pages of a PDF, which must not be encrypted.
	PDFPages int
	// Refused are tools that the server will not take.
	Refused []model.Tool
}

// Result is a legal request. It shares bodies with the one it was made from.
type Result struct {
	model.Request
	// MayThink is false if the provider would refuse the request with thinking on.
	MayThink bool
	// Notes tell of the repairs that changed what the model learns.
	Notes []string

	room    *room
	schemas map[string]*adapted
}

// room is the memory of a request. It is as large as the history and needed anew
// for each call, so it is reused.
type room struct {
	messages []pluginapi.Message
	blocks   []pluginapi.Block // one allocation behind all of messages
	ids      map[string]bool
}

var rooms = sync.Pool{New: func() any { return &room{ids: map[string]bool{}} }}

// Release lets a later request take the place of this one's messages.
func (r *Result) Release() {
	clear(r.room.messages)
	clear(r.room.blocks)
	clear(r.room.ids)
	rooms.Put(r.room)
	r.room, r.Messages = nil, nil
}

// What stands in where a provider demands content and the history has none.
const (
	missingStart   = "(The start of this conversation is not shown.)"
	missingPrompt  = "Continue."
	missingReply   = "(Tool results received.)"
	missingOutput  = "(no output)"
	missingOutcome = "Error: this call was interrupted and its outcome is unknown. It may or may not have taken effect."
)

// Legalize returns req in a form that target accepts, and leaves req as it was.
// Legalizing a legal request changes nothing.
func Legalize(req *model.Request, target Target) *Result {
	b := newBuilder(req.Messages, target)
	tools := b.offer(req.Tools)
	for i := range req.Messages {
		if m := &req.Messages[i]; m.Role == pluginapi.Assistant {
			b.addAssistant(m.Content)
		} else {
			b.addUser(m.Content)
		}
	}
	if len(b.calls) == 0 && len(b.prompt) == 0 {
		b.prompt = append(b.prompt, pluginapi.Text(missingPrompt))
	}
	b.closeRound()

	out := &Result{Request: *req, Notes: b.notes, room: b.room, schemas: b.schemas}
	out.Messages = b.messages
	if blank(out.System) {
		out.System = ""
	}
	// Providers refuse a history with tool calls in a request without tools.
	if out.Tools = tools; len(tools) == 0 && len(b.ids) > 0 && !target.ToolsOptional {
		out.Tools = []model.Tool{{Name: "no_tools", Description: "No tools are available now. Never call this.", Schema: json.RawMessage(noArguments)}}
	}
	dropUnbound(&out.Request)
	out.MayThink = openTurnHasReasoning(out.Messages)
	return out
}

// A builder gathers one round at a time: what the assistant said, and then what
// the user's side answered. Neighbours of one role merge because a round closes
// only when the assistant speaks after an answer.
type builder struct {
	*room
	target Target
	notes  []string
	media  media
	// schemas has the tools whose arguments the model knows by other keys.
	schemas map[string]*adapted

	reply    []pluginapi.Block
	calls    []call
	prompt   []pluginapi.Block
	answered bool
}

// A call is a tool call of the open round.
type call struct {
	storedID, id, name string
	answered, failed   bool
	content            []pluginapi.Block
}

func newBuilder(messages []pluginapi.Message, target Target) *builder {
	b := &builder{target: target, room: rooms.Get().(*room)}
	blocks := 0
	for i := range messages {
		blocks += len(messages[i].Content)
		if messages[i].Role != pluginapi.Assistant {
			b.media.count(messages[i].Content, +1)
		}
	}
	b.messages = slices.Grow(b.messages[:0], len(messages)+2)
	b.blocks = slices.Grow(b.blocks[:0], blocks+2)
	return b
}

func (b *builder) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.notes, note) {
		b.notes = append(b.notes, note)
	}
}

func (b *builder) addAssistant(content []pluginapi.Block) {
	// Reasoning goes back only in front of something that it led to.
	from := 0
	for i := range content {
		var block pluginapi.Block
		switch content[i].Type {
		case pluginapi.ReasoningBlock:
			continue
		case pluginapi.ToolUseBlock:
			block = content[i]
		case pluginapi.ImageBlock, pluginapi.DocumentBlock:
			block = b.omit(&content[i], "only a user's message can carry one")
		default:
			var ok bool
			if block, ok = b.plain(&content[i]); !ok {
				continue
			}
			if b.target.Reasoning == ReasoningItems {
				block.Origin = b.ownOrigin(&content[i])
			}
		}
		if b.answered {
			b.closeRound()
		}
		for ; from < i; from++ {
			if b.target.takesBack(&content[from]) {
				b.say(content[from], block.Type == pluginapi.ToolUseBlock)
			}
		}
		if block.Type == pluginapi.ToolUseBlock {
			b.addCall(&block)
		} else {
			b.say(block, false)
		}
	}
}

// say puts a block ahead of the round's calls, unless it leads to one more:
// text after a call would count as a prefill.
func (b *builder) say(block pluginapi.Block, leadsToCall bool) {
	at := len(b.reply)
	if len(b.calls) > 0 && !leadsToCall {
		at = slices.IndexFunc(b.reply, isCall)
	}
	b.reply = slices.Insert(b.reply, at, block)
}

func (b *builder) addCall(stored *pluginapi.Block) {
	use := pluginapi.Block{Type: pluginapi.ToolUseBlock, Name: legalName(stored.Name), JSON: stored.JSON, Origin: b.ownOrigin(stored)}
	use.ID = b.uniqueID(stored.ID, use.Name)
	if !model.IsObject(use.JSON) {
		use.JSON = json.RawMessage("{}")
	} else if schema := b.schemas[use.Name]; schema != nil {
		use.JSON = schema.rename(use.JSON, false)
	}
	b.reply = append(b.reply, use)
	b.calls = append(b.calls, call{storedID: stored.ID, id: use.ID, name: use.Name})
}

// ownOrigin returns a block's opaque data, if it is the target's own.
func (b *builder) ownOrigin(block *pluginapi.Block) *pluginapi.Origin {
	if origin := block.Origin; origin != nil && origin.Model == b.target.Model && json.Valid(origin.Extra) {
		return origin
	}
	return nil
}

func (b *builder) addUser(content []pluginapi.Block) {
	for i := range content {
		if content[i].Type == pluginapi.ToolResultBlock && b.addResult(&content[i]) {
			b.answered = true
		} else if block, ok := b.userBlock(&content[i]); ok {
			b.prompt = append(b.prompt, block)
			b.answered = true
		}
	}
}

// addResult reports whether the open round has a call that waits for result.
func (b *builder) addResult(result *pluginapi.Block) bool {
	for i := range b.calls {
		if c := &b.calls[i]; !c.answered && c.storedID == result.ID {
			c.answered, c.failed = true, result.IsError
			c.content = b.resultContent(result)
			return true
		}
	}
	return false
}

func (b *builder) resultContent(result *pluginapi.Block) []pluginapi.Block {
	content := result.Content
	if slices.ContainsFunc(content, func(c pluginapi.Block) bool { return c.Type != pluginapi.TextBlock || blank(c.Text) }) {
		content = make([]pluginapi.Block, 0, len(content))
		for i := range result.Content {
			block, ok := b.userBlock(&result.Content[i])
			if !ok {
				continue
			}
			if block.Type != pluginapi.TextBlock && !b.target.Has(catalog.MediaInResults) {
				b.prompt = append(b.prompt, block)
				block = pluginapi.Text("(The " + string(block.Type) + " follows the tool results.)")
			}
			content = append(content, block)
		}
	}
	if len(content) == 0 {
		content = []pluginapi.Block{pluginapi.Text(missingOutput)}
	}
	const label = "Error"
	if text := content[0].Text; result.IsError && !b.target.ErrorStatus && !strings.EqualFold(text[:min(len(text), len(label))], label) {
		content = slices.Concat([]pluginapi.Block{pluginapi.Text(label + ":")}, content)
	}
	return content
}

func (b *builder) userBlock(block *pluginapi.Block) (pluginapi.Block, bool) {
	switch block.Type {
	case pluginapi.ImageBlock:
		return b.image(block), true
	case pluginapi.DocumentBlock:
		return b.document(block), true
	case pluginapi.ToolResultBlock:
		b.media.count(block.Content, -1)
	}
	return b.plain(block)
}

// plain returns a block as text, if it has any. It is also where blocks end up
// that have no place where they were found.
func (b *builder) plain(block *pluginapi.Block) (pluginapi.Block, bool) {
	text := ""
	switch block.Type {
	case pluginapi.TextBlock:
		text = block.Text
	case pluginapi.JSONBlock:
		text = view(block.JSON)
	case pluginapi.ReasoningBlock:
	case pluginapi.ToolResultBlock:
		b.notef("left out the result of tool call %.64q: the history has no call that waits for it", block.ID)
	default:
		b.notef("left out a block of type %.32q that cannot be sent where it stands", block.Type)
	}
	return pluginapi.Text(text), !blank(text)
}

// closeRound writes the round's assistant message and the user message after it.
func (b *builder) closeRound() {
	if b.target.Has(catalog.ToolsApart) && len(b.calls) > 0 {
		b.reply = slices.DeleteFunc(b.reply, func(c pluginapi.Block) bool { return !isCall(c) })
	}
	if len(b.reply) > 0 {
		if len(b.messages) == 0 {
			b.emit(pluginapi.User, len(b.blocks), pluginapi.Text(missingStart))
		}
		b.emit(pluginapi.Assistant, len(b.blocks), b.reply...)
	}

	start := len(b.blocks)
	for _, c := range b.calls {
		if !c.answered {
			b.notef("tool call %q (%s) has no result: the model is told that its outcome is unknown", c.id, c.name)
			c.failed, c.content = true, []pluginapi.Block{pluginapi.Text(missingOutcome)}
		}
		b.blocks = append(b.blocks, pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: c.id, IsError: c.failed, Content: c.content})
	}
	if b.target.Has(catalog.ToolsApart|catalog.ReplyAfterTools) && len(b.calls) > 0 && len(b.prompt) > 0 {
		b.emit(pluginapi.User, start)
		b.emit(pluginapi.Assistant, len(b.blocks), pluginapi.Text(missingReply))
		start = len(b.blocks)
	}
	b.emit(pluginapi.User, start, withCaption(b.prompt)...)
	b.reply, b.calls, b.prompt, b.answered = b.reply[:0], b.calls[:0], b.prompt[:0], false
}

// emit adds a message of the blocks from start on, followed by more.
func (b *builder) emit(role pluginapi.Role, start int, more ...pluginapi.Block) {
	b.blocks = append(b.blocks, more...)
	b.messages = append(b.messages, pluginapi.Message{ID: len(b.messages), Role: role, Content: slices.Clip(b.blocks[start:])})
}

func isCall(b pluginapi.Block) bool { return b.Type == pluginapi.ToolUseBlock }

func blank(text string) bool { return strings.TrimFunc(text, invisible) == "" }
