package session

import "strings"

// Holder names the agent that has the conversation, by the handoffs that lead to
// it. It is empty for the session's own agent.
func (s *Session) Holder() []string { return s.head.Holder }

// SetHolder hands the conversation over.
func (s *Session) SetHolder(path []string) { s.head.Holder, s.dirty = path, true }

// ScopePrivate gives the plugins of an agent that has taken over stores of their own.
func (s *Session) ScopePrivate(path []string) {
	if s.scope = ""; len(path) > 0 {
		s.scope = "(" + strings.Join(path, "/") + ")"
	}
}
