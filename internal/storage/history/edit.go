package history

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
)

// Effect is an edit as it was applied, with its content normalized.
type Effect struct {
	pluginapi.Edit
	// IDs are the messages that it hid, or the one that it changed or inserted.
	IDs []int
}

// With returns a new view with all the edits applied in order, or an error.
// The receiver stays as it is, so the same edits give the same ids again.
func (v *View) With(edits []pluginapi.Edit) (*View, error) {
	next, _, err := v.WithEffects(edits)
	return next, err
}

// WithEffects is With, and also says what each edit did.
func (v *View) WithEffects(edits []pluginapi.Edit) (*View, []Effect, error) {
	next := &View{messages: v.Messages(), tokens: v.tokens, inserted: v.inserted}
	if len(edits) == 0 {
		return next, nil, nil
	}
	next.messages = slices.Clone(next.messages)
	effects := make([]Effect, len(edits))
	for i, edit := range edits {
		effect := &effects[i]
		effect.Edit = edit
		var err error
		switch edit.Op {
		case pluginapi.EditHide:
			err = next.hide(effect)
		case pluginapi.EditReplace:
			err = next.replace(effect)
		case pluginapi.EditInsert:
			err = next.insert(effect)
		default:
			err = errors.New("unknown op; use hide, replace or insert")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("history edit %d of %d (%q): %w", i+1, len(edits), edit.Op, err)
		}
	}
	return next, effects, nil
}

func (v *View) position(id int) (int, error) {
	at := slices.IndexFunc(v.messages, func(m pluginapi.Message) bool { return m.ID == id })
	if at < 0 {
		return 0, fmt.Errorf("message %d is not in the view: it is hidden, or never existed", id)
	}
	return at, nil
}

func (v *View) hide(e *Effect) error {
	from, err := v.position(e.From)
	if err != nil {
		return err
	}
	to, err := v.position(e.To)
	if err != nil {
		return err
	}
	if from > to {
		return fmt.Errorf("message %d (from) comes after message %d (to)", e.From, e.To)
	}
	for _, m := range v.messages[from : to+1] {
		v.tokens -= m.Tokens
		e.IDs = append(e.IDs, m.ID)
	}
	v.messages = slices.Delete(v.messages, from, to+1)
	return nil
}

func (v *View) replace(e *Effect) error {
	at, err := v.position(e.ID)
	if err != nil {
		return err
	}
	m := v.messages[at]
	if e.Index < 0 || e.Index >= len(m.Content) {
		return fmt.Errorf("message %d has no block %d: it has %d, counted from 0", e.ID, e.Index, len(m.Content))
	}
	var blocks []pluginapi.Block
	if old := m.Content[e.Index]; old.Type == pluginapi.ToolResultBlock {
		e.Content, err = normalizeResult(e.Content)
		old.Content = e.Content
		blocks = []pluginapi.Block{old}
	} else {
		e.Content, err = Normalize(m.Role, e.Content)
		blocks = e.Content
	}
	if err != nil {
		return err
	}
	m.Content = slices.Replace(slices.Clone(m.Content), e.Index, e.Index+1, blocks...)
	m.Tokens = tokens.Message(m)
	v.tokens += m.Tokens - v.messages[at].Tokens
	v.messages[at] = m
	e.IDs = []int{m.ID}
	return nil
}

func (v *View) insert(e *Effect) (err error) {
	at := len(v.messages)
	if !e.AtEnd {
		if at, err = v.position(e.ID); err != nil {
			return err
		}
	}
	if len(e.Content) == 0 {
		return errors.New("the message has no content")
	}
	if e.Content, err = Normalize(e.Role, e.Content); err != nil {
		return err
	}
	v.inserted++
	m := pluginapi.Message{ID: -v.inserted, Role: e.Role, Content: e.Content}
	m.Tokens = tokens.Message(m)
	v.tokens += m.Tokens
	v.messages = slices.Insert(v.messages, at, m)
	e.IDs = []int{m.ID}
	return nil
}
