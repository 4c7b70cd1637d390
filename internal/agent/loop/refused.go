package loop

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/model"
	api "github.com/agenthost/agenthost/pluginapi"
)

// callWithoutCulprit keeps a stored message that the server refuses from failing
// every later turn. It takes one suspect after another out of the view, and keeps
// only the edit after which the call succeeds.
func (t *loop) callWithoutCulprit(ctx context.Context, refusal *model.Error, failed *model.Response) (*model.Response, error) {
	const why = "the model's server refused it"
	for _, suspect := range t.suspects(refusal) {
		undo := t.Session.MarkEdits()
		edits := suspect(why)
		if len(edits) == 0 || t.edit(edits) != nil {
			continue
		}
		t.stream(ctx, api.Event{Type: api.RetryEvent, Text: refusal.Message})
		reply, err := t.call(ctx)
		if err == nil {
			t.Emit(api.Event{Type: api.EditEvent, Plugin: hostAuthor, Edits: edits})
			t.Warn("part of the conversation is left out from now on, and stays in the log: " + refusal.Message)
			return reply, nil
		}
		undo()
		_ = t.edit(nil) // lays this request's own edits over the view as it was
		if again, ok := errors.AsType[*model.Error](err); !ok || !again.Invalid {
			return reply, err
		}
	}
	return failed, refusal
}

// suspects come in the order of what they cost to lose. Unless the refusal
// speaks of a file, it takes a second failed turn to blame the history.
func (t *loop) suspects(refusal *model.Error) (suspects []func(why string) []api.Edit) {
	view, unanswered := t.Session.View().Messages(), t.unanswered()
	add := func(messages []api.Message, matches func(api.Block) bool) {
		suspects = append(suspects, func(why string) []api.Edit { return replacements(messages, matches, why) })
	}
	aboutMedia := slices.ContainsFunc([]string{"image", "pdf", "document", "file", "media"}, func(word string) bool { return strings.Contains(refusal.Said, word) })
	if aboutMedia {
		add(unanswered, isMedia)
	}
	task := slices.IndexFunc(view, func(m api.Message) bool { return t.task != nil && m.ID == t.task.ID })
	again := task > 0 && t.reply == nil && (view[task-1].Role == api.User || view[task-1].ID != t.task.ID-1)
	if again && len(unanswered) > 0 {
		add(unanswered[:len(unanswered)-1], anyBlock)
	}
	if aboutMedia || again {
		add(view, isMedia)
	}
	// The last turn, then the last two, four and so on.
	for first, turns := task-1, 0; again && first >= 0; first-- {
		if first > 0 && (view[first].Role != api.User || slices.ContainsFunc(view[first].Content, isResult)) {
			continue
		}
		if turns++; first == 0 || bits.OnesCount(uint(turns)) == 1 {
			hide := api.Edit{Op: api.EditHide, From: view[first].ID, To: view[task-1].ID, Lasting: true}
			suspects = append(suspects, func(string) []api.Edit { return []api.Edit{hide} })
		}
	}
	return suspects
}

// unanswered returns the messages since the model's last reply.
func (t *loop) unanswered() []api.Message {
	view := t.Session.View().Messages()
	first := len(view)
	for first > 0 && view[first-1].Role == api.User {
		first--
	}
	return view[first:]
}

func anyBlock(api.Block) bool   { return true }
func isResult(b api.Block) bool { return b.Type == api.ToolResultBlock }
func isMedia(b api.Block) bool  { return b.Type == api.ImageBlock || b.Type == api.DocumentBlock }

// replacements put a note in the place of each block that matches, also inside results.
func replacements(messages []api.Message, matches func(api.Block) bool, why string) (edits []api.Edit) {
	for _, message := range messages {
		for i, block := range message.Content {
			content := []api.Block{block}
			if isResult(block) {
				content = slices.Clone(block.Content)
			}
			if !slices.ContainsFunc(content, matches) {
				continue
			}
			for j, part := range content {
				if matches(part) {
					content[j] = api.Text("(Left out this " + string(part.Type) + ": " + why + ".)")
				}
			}
			edits = append(edits, api.Edit{Op: api.EditReplace, ID: message.ID, Index: i, Content: content, Lasting: true})
		}
	}
	return edits
}

// withdraw takes blocks out of the view for good.
func (t *loop) withdraw(messages []api.Message, matches func(api.Block) bool, why string) {
	if edits := replacements(messages, matches, why); len(edits) > 0 && t.edit(edits) == nil {
		t.Emit(api.Event{Type: api.EditEvent, Plugin: hostAuthor, Edits: edits})
	}
}

func (t *loop) edit(edits []api.Edit) error { return t.Request.EditSession(hostAuthor, edits) }
