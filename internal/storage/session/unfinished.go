package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// unapprovedPrivate is where releases without Progress listed the calls that had not started.
const unapprovedPrivate = "(unapproved)"

// Progress returns that of the unfinished turn, or nil. Every commit stores it as it is then.
func (s *Session) Progress() *Progress { return s.head.Turn }

// SetProgress begins a turn or, with nil, ends it. It calls for no commit: most
// turns can be told from the log alone.
func (s *Session) SetProgress(p *Progress) {
	if old := s.head.Turn; old != nil && (old.Pause || old.Flow != nil) && s.options.Within == nil {
		s.hadInner = true
	}
	if p != nil {
		s.head.Stopped = ""
	}
	s.head.Turn = p
}

// SaveProgress commits, whether or not anything else has changed.
func (s *Session) SaveProgress(ctx context.Context) error {
	s.dirty, s.head.Stopped = true, ""
	return s.Commit(ctx)
}

// Anticipate stores state and progress ahead of a turn's prompt. The journal's
// record waits for that, as it names the message.
func (s *Session) Anticipate(ctx context.Context) (err error) {
	if s.hold == nil || len(s.pending.Edits) > 0 {
		return s.SaveProgress(ctx)
	}
	s.dirty = true
	s.updateHead()
	s.headFile, err = writeOwn(ctx, s.hold, s.headKey(), s.head)
	return s.fail("save", err)
}

// Next returns the id that the log's next message gets.
func (s *Session) Next() int { return s.head.Next }

// Pending returns the questions that the session's turn is paused on.
func (s *snapshot) Pending() []Pending {
	if p := s.head.Turn; p != nil && p.At == s.next() {
		return p.Pending
	}
	return nil
}

// findUnfinished brings the progress up to the log. hadNews says that the log
// went past the head, as it does after a crash.
func (s *Session) findUnfinished(hadNews bool) {
	p, open := s.head.Turn, s.openCalls()
	if p == nil && (hadNews || open != nil) {
		p = &Progress{At: s.head.Next, Holder: s.head.Holder}
		if len(s.prompts) > 0 && s.options.Within == nil {
			p.Task = s.prompts[len(s.prompts)-1]
		}
		var unapproved []string
		if json.Unmarshal(s.head.Private[unapprovedPrivate][strconv.Itoa(s.head.Next-1)], &unapproved) == nil {
			for _, call := range open {
				p.Calls = append(p.Calls, Call{Started: !slices.Contains(unapproved, call.ID)})
			}
		}
	}
	delete(s.head.Private, unapprovedPrivate)
	switch s.head.Turn = p; {
	case p == nil:
	case p.At != s.head.Next:
		p.At, p.Holder, p.Calls, p.Held, p.Pending = s.head.Next, s.head.Holder, nil, nil, nil
	case len(p.Calls) != len(open):
		p.Calls = nil
	}
}

// openCalls returns the tool calls that the log ends with.
func (s *Session) openCalls() (calls []pluginapi.Block) {
	for _, m := range s.view.Messages() {
		if m.ID < 0 || m.ID != s.head.Next-1 || m.Role != pluginapi.Assistant {
			continue
		}
		for _, block := range m.Content {
			if block.Type == pluginapi.ToolUseBlock {
				calls = append(calls, block)
			}
		}
	}
	return calls
}

// Abandon gives up the paused turn, if there is one.
func (s *Session) Abandon(ctx context.Context) error {
	known := len(s.warnings)
	err := s.abandon(ctx, true)
	for _, warning := range s.warnings[known:] {
		s.warn(warning)
	}
	s.pending.First = s.head.Next
	return err
}

// abandon gives the open calls results: without them, Strands would run them again.
func (s *Session) abandon(ctx context.Context, wasStored bool) error {
	p := s.head.Turn
	if p == nil {
		return nil
	}
	var results []pluginapi.Block
	for i, use := range s.openCalls() {
		call := Call{Started: true}
		if p.Calls != nil {
			call = p.Calls[i]
		}
		why := "the run stopped, and the call had not been approved"
		if len(p.Pending) > 0 {
			why = "the user cancelled the question, and went on to something else"
		}
		result, warning := call.Close(use, why)
		if results = append(results, result); warning != "" {
			s.warnings = append(s.warnings, warning)
		}
	}
	if results != nil {
		s.agentOutdated = s.agent.EndPause()
		if _, err := s.Append(ctx, pluginapi.User, results, nil); err != nil {
			return err
		}
		s.cause = nil
	}
	if s.SetProgress(nil); !wasStored {
		return nil
	}
	// Or a crash would leave the next turn's messages under this one's progress.
	return s.Anticipate(ctx)
}

// Close returns the result of a call that goes no further, and what the user should know of that.
func (c Call) Close(use pluginapi.Block, why string) (result pluginapi.Block, warning string) {
	text, warning := "The tool was not run: "+why+".", "the last turn stopped with a call of %q not approved, so it has not run"
	switch {
	case c.Result != nil:
		return *c.Result, ""
	case c.Held != nil && c.Held.Hook == pluginapi.AfterTool:
		text, warning = "The call was made, but its result was withheld: "+why+".", "the last turn stopped after a call of %q, whose result is withheld"
	case c.Held != nil && c.Held.Hook == pluginapi.RunTool:
		text, warning = "The tool was stopped part way, and may have had effects: "+why+".", "the last turn stopped part way through a call of %q"
	case c.Started:
		text = "Tool call interrupted: outcome unknown. The run stopped before a result was stored, " +
			"so the tool may or may not have taken effect. It was not run again."
		warning = "the last turn stopped during a call of %q; its outcome is unknown, and it is not run again"
	}
	return pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: use.ID, IsError: true, Content: []pluginapi.Block{pluginapi.Text(text)}}, fmt.Sprintf(warning, use.Name)
}

// Storable returns content in the form that the log gives it, which a head can hold too.
func Storable(role pluginapi.Role, content ...pluginapi.Block) []pluginapi.Block {
	if normalized, err := strands.Normalize(role, content); err == nil {
		return normalized
	}
	return content // Append will refuse it
}

// LogFrom returns the messages from an id on as they were stored, hidden ones too.
func (s *Session) LogFrom(ctx context.Context, first int) ([]Entry, error) {
	if first >= s.head.Next {
		return nil, nil
	}
	entries, err := s.readEntries(ctx, s.manager.store, ranges{{max(first, s.head.Next-maxLive), s.head.Next - 1}}.ids())
	return entries, s.fail("read", err)
}
