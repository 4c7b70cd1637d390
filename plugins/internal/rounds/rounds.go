// Package rounds groups a conversation into the pieces that can leave the
// model's view, so that no call is parted from its result.
package rounds

import "github.com/agenthost/agenthost/pluginapi"

// Kind is what a Round holds.
type Kind int

// The kinds of Round.
const (
	Prompt   Kind = iota
	Reply         // the model's words, without a call
	Tools         // calls with their results, or either alone in a damaged history
	Inserted      // a message that a plugin added, such as a summary
)

// Round is messages that stay or go together.
type Round struct {
	Kind     Kind
	Messages []pluginapi.Message
	Tokens   int
	// Current is set from the task on.
	Current bool
	// Pinned, Task and Newest mark the rounds that must reach the model.
	Pinned, Task, Newest bool
	// Dropped marks a round for Hide.
	Dropped bool
}

// Required reports whether the round must reach the model.
func (r *Round) Required() bool { return r.Pinned || r.Task || r.Newest }

// Read groups the call's history. Messages with an id below pinFirst are pinned.
func Read(c *pluginapi.Call, pinFirst int) ([]*Round, error) {
	messages, err := c.History(0, 0)
	if err != nil {
		return nil, err
	}
	all := group(messages)
	task, newest := len(all), len(all)-1
	for i, r := range all {
		for _, m := range r.Messages {
			r.Tokens += m.Tokens
			r.Pinned = r.Pinned || m.ID >= 0 && m.ID < pinFirst
			r.Task = r.Task || m.ID == c.Request.TaskID
			if m.ID >= c.Request.TaskID {
				task = min(task, i)
			}
		}
		if r.Current = i >= task; r.Current && r.Kind == Tools {
			newest = i
		}
	}
	for _, r := range all[max(newest, 0):] {
		r.Newest = true
	}
	return all, nil
}

func group(messages []pluginapi.Message) []*Round {
	var all []*Round
	waiting := map[string]int{} // the position of each unanswered call
	var starts []int
	for i, m := range messages {
		start, kind := i, Prompt
		switch {
		case m.ID < 0:
			kind = Inserted
		case m.Role == pluginapi.Assistant:
			kind = Reply
		}
		for _, b := range m.Content {
			switch b.Type {
			case pluginapi.ToolUseBlock:
				waiting[b.ID], kind = i, Tools
			case pluginapi.ToolResultBlock:
				if at, found := waiting[b.ID]; found {
					start = min(start, at)
				}
				delete(waiting, b.ID)
				kind = Tools
			}
		}
		// The round takes in all that has come since its call.
		for last := len(all) - 1; last >= 0 && starts[last]+len(all[last].Messages) > start; last-- {
			start = min(start, starts[last])
			all, starts = all[:last], starts[:last]
		}
		all = append(all, &Round{Kind: kind, Messages: messages[start : i+1]})
		starts = append(starts, start)
	}
	return all
}

// Hide returns the edits that take the dropped rounds out of the view for good.
func Hide(all []*Round) []pluginapi.Edit {
	var edits []pluginapi.Edit
	for i, r := range all {
		if !r.Dropped {
			continue
		}
		if i == 0 || !all[i-1].Dropped {
			edits = append(edits, pluginapi.Edit{Op: pluginapi.EditHide, From: r.Messages[0].ID, Lasting: true})
		}
		edits[len(edits)-1].To = r.Messages[len(r.Messages)-1].ID
	}
	return edits
}

// Size adds up the messages and tokens of the rounds that count.
func Size(all []*Round, counts func(*Round) bool) (messages, tokens int) {
	for _, r := range all {
		if counts(r) {
			messages, tokens = messages+len(r.Messages), tokens+r.Tokens
		}
	}
	return messages, tokens
}

// Capacity is the model's context in the host's estimated tokens, which is less
// than ContextTokens once the provider has counted more than the host.
func Capacity(request *pluginapi.RequestSummary) int {
	if request.Fill <= 0 {
		return request.ContextTokens
	}
	return int(float64(request.Tokens) / request.Fill)
}
