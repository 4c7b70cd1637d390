package session

import (
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

// Holder names the agent that has the conversation, by the handoffs that lead to
// it. It is empty for the session's own agent.
func (s *Session) Holder() []string { return s.head.Holder }

// SetHolder hands the conversation over.
func (s *Session) SetHolder(path []string) { s.head.Holder, s.dirty = path, true }

// Serve has the session work for an agent that has taken over: its plugins get stores
// of their own, and its messages its name.
func (s *Session) Serve(path []string, name string) {
	if s.scope, s.speaker = "", ""; len(path) > 0 {
		s.scope, s.speaker = "("+strings.Join(path, "/")+")", name
	}
}

func (s *Session) noteSpeaker(m pluginapi.Message) {
	if s.speaker == "" || m.Role != pluginapi.Assistant {
		return
	}
	if s.pending.Speakers == nil {
		s.pending.Speakers = map[int]string{}
	}
	s.pending.Speakers[m.ID] = s.speaker
}
