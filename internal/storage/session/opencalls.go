package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/agenthost/agenthost/pluginapi"
)

const (
	outcomeUnknown = "Tool call interrupted: outcome unknown. The run stopped before a result was stored, " +
		"so the tool may or may not have taken effect. It was not run again."
	neverRan = "The tool was not run: the run stopped, and the call had not been approved."

	// unapprovedPrivate is a private store of the host: no plugin has this name.
	unapprovedPrivate = "(unapproved)"
)

// SetUnapproved says which tool calls of the newest message cannot have run. It
// must be committed before one that it leaves out starts.
func (s *Session) SetUnapproved(calls []string) {
	private := values{}
	if len(calls) > 0 {
		// Some models use the same ids in every reply.
		private[strconv.Itoa(s.head.Next-1)], _ = json.Marshal(calls)
	}
	s.SetPrivate(unapprovedPrivate, private)
}

// closeOpenCalls answers the tool calls that the log ends with. Without stored
// results, Strands would run them again.
func (s *Session) closeOpenCalls(ctx context.Context) error {
	var results []pluginapi.Block
	for _, m := range s.view.Messages() {
		if m.ID < 0 || m.ID != s.head.Next-1 || m.Role != pluginapi.Assistant {
			continue
		}
		var unapproved []string
		_ = json.Unmarshal(s.head.Private[unapprovedPrivate][strconv.Itoa(m.ID)], &unapproved) // without it, any may have run
		for _, call := range m.Content {
			if call.Type != pluginapi.ToolUseBlock {
				continue
			}
			text, warning := outcomeUnknown, "the last turn stopped during a call of %q; its outcome is unknown, and it is not run again"
			if slices.Contains(unapproved, call.ID) {
				text, warning = neverRan, "the last turn stopped with a call of %q not approved, so it has not run"
			}
			results = append(results, pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: call.ID, IsError: true, Content: []pluginapi.Block{pluginapi.Text(text)}})
			s.warnings = append(s.warnings, fmt.Sprintf(warning, call.Name))
		}
	}
	if results == nil {
		return nil
	}
	s.agentOutdated = s.agent.EndPause()
	_, err := s.Append(ctx, pluginapi.User, results, nil)
	s.SetUnapproved(nil)
	return err
}
