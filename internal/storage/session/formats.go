package session

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/storage/state"
	"github.com/agenthost/agenthost/pluginapi"
)

// formatVersion is in every file that is ours and not Strands'.
const formatVersion = 1

// Bounds on what a file may claim, so that a damaged one cannot start an
// endless restore.
const (
	maxMessageID = 1 << 30
	maxLive      = 1 << 20
)

type values = map[string]json.RawMessage

// owner says whose session it is.
type owner struct {
	User string `json:"user"`
	App  string `json:"app"`
}

type ownerFile struct {
	Version int `json:"version"`
	owner
	// Removing is set while the session's other files are deleted.
	Removing bool `json:"removing,omitempty"`
}

func (f *ownerFile) check() error {
	if f.User == "" && !f.Removing {
		return errors.New(`no "user"`)
	}
	return nil
}

// head is all that a restore needs besides the live messages. Writing it is
// what commits. Its size follows the view and the state, not the log.
type head struct {
	Version int       `json:"version"`
	owner             // a copy, in case the owner file is damaged
	Title   string    `json:"title"`
	Updated time.Time `json:"updated"`
	// Next is the id of the next message. Files from there on are news.
	Next int `json:"next_message"`
	// Gaps are the ids below Next that have no file.
	Gaps ranges `json:"gaps,omitempty"`
	// Live is the view, in order.
	Live     ranges `json:"live"`
	Inserted int    `json:"inserted"`
	// Edited lists the records that hold the edited content of a live message.
	Edited  map[int][]int `json:"edited,omitempty"`
	Records int           `json:"records"`
	Strands strandsView   `json:"strands"`
	// State is a copy of the one in agent.json, which is written after the head.
	State   values            `json:"state,omitempty"`
	Private map[string]values `json:"private,omitempty"`
	Holder  []string          `json:"holder,omitempty"`
	// Stopped is why the last turn ended, unless it was answered or has gone on.
	Stopped pluginapi.StopReason `json:"stopped,omitempty"`
	// Turn is absent once a turn has come to its end.
	Turn *Progress `json:"turn,omitempty"`
}

// strandsView is what we last knew of agent.json, to tell Strands' changes from
// our own.
type strandsView struct {
	// Start is the id of the first message that Strands loads, and Removed the
	// removed_message_count that has this effect.
	Start   int `json:"start"`
	Removed int `json:"removed"`
	// Summary is the digest of the summary that the view has as message SummaryID.
	Summary   string `json:"summary,omitempty"`
	SummaryID int    `json:"summary_id,omitempty"`
	// Supersedes is the digest of agent.json as it was when the head was
	// written. For as long as that file stays, the head is the newer one.
	Supersedes string `json:"supersedes,omitempty"`
}

func (h *head) check() error {
	inRange := func(n int) bool { return 0 <= n && n <= maxMessageID }
	if !inRange(h.Next) || !inRange(h.Inserted) || !inRange(h.Records) || !inRange(h.Strands.Start) || h.Strands.Start > h.Next || h.Turn != nil && !inRange(h.Turn.Task) {
		return errors.New("a count is out of range")
	}
	if h.Live == nil || !h.Live.within(-h.Inserted, h.Next) || !h.Gaps.within(0, h.Next) || h.Live.countBelow(h.Next) > maxLive {
		return errors.New("the list of messages is missing or out of range")
	}
	runs := slices.SortedFunc(slices.Values(h.Live), func(a, b [2]int) int { return a[0] - b[0] })
	for i := 1; i < len(runs); i++ {
		if runs[i][0] <= runs[i-1][1] {
			return errors.New("a message is listed twice")
		}
	}
	return nil
}

// record is one commit in the journal.
type record struct {
	Version int `json:"version"`
	// Started is the same for all the records of a turn.
	Started time.Time `json:"turn_started"`
	Time    time.Time `json:"time"`
	// The turn has so far added the messages from First up to, not including, Next.
	First int           `json:"first_message"`
	Next  int           `json:"next_message"`
	Edits []editRecord  `json:"edits,omitempty"`
	State []stateRecord `json:"state,omitempty"`
	// Speakers names, by message, the agents that wrote after a handoff.
	Speakers map[int]string `json:"speakers,omitempty"`
	End      *TurnRecord    `json:"end,omitempty"`
}

func (r *record) check() error {
	if r.First < 0 || r.First > r.Next || r.Next > maxMessageID {
		return errors.New("a count is out of range")
	}
	for _, e := range r.Edits {
		if len(e.Messages) == 0 || !e.Messages.within(-maxMessageID, r.Next) {
			return errors.New("an edit's messages are missing or out of range")
		}
	}
	return nil
}

type editRecord struct {
	Op     pluginapi.EditOp `json:"op"`
	Author string           `json:"author"`
	// Next is the id that the log's next message had at the time.
	Next int `json:"next_message"`
	// Messages are those hidden, or the one changed or inserted.
	Messages ranges `json:"messages"`
	// Before is absent for an insert at the end.
	Before  *int              `json:"before,omitempty"`
	Index   int               `json:"index,omitempty"`
	Role    pluginapi.Role    `json:"role,omitempty"`
	Content []pluginapi.Block `json:"content,omitempty"`
	// Redacted marks a replacement of content that was redacted already. Any
	// other may quote the original, so a redaction voids it.
	Redacted bool `json:"redacted,omitempty"`
	// Summary is the digest of an inserted summary that Strands wrote.
	Summary string `json:"summary,omitempty"`
}

func (e editRecord) id() int { return e.Messages[0][0] }

type stateRecord struct {
	state.Change
	// Message is absent if the turn had added none by the time of the commit.
	Message *int `json:"message,omitempty"`
}

// note holds what a message file has no place for. It is written before the
// message, and only if there is something to say.
type note struct {
	Version int `json:"version"`
	// Created is the message's time. If a crash left the note alone, it tells
	// the note from the next message to take that id.
	Created time.Time         `json:"created"`
	Blocks  map[int]blockNote `json:"blocks,omitempty"`
	// Documents are the real names of the message's documents, in order.
	Documents []string `json:"documents,omitempty"`
}

func (*note) check() error { return nil }

type blockNote struct {
	Origin *pluginapi.Origin `json:"origin,omitempty"`
	// Text is a call's unparsable input, or the text beside redacted reasoning.
	Text string `json:"text,omitempty"`
}

// TurnRecord says how a turn went.
type TurnRecord struct {
	StopReason pluginapi.StopReason `json:"stop_reason,omitempty"`
	Error      string               `json:"error,omitempty"`
	Cycles     []Cycle              `json:"cycles,omitempty"`
	// host.StoredTurn explains these.
	Resumed     bool                       `json:"resumed,omitempty"`
	PluginUsage map[string]pluginapi.Usage `json:"plugin_usage,omitempty"`
	Steps       []StepRun                  `json:"steps,omitempty"`
}

// StepRun is explained by host.StoredStep.
type StepRun struct {
	Name       string               `json:"name"`
	Text       string               `json:"text"`
	StopReason pluginapi.StopReason `json:"stop_reason"`
	Before     int                  `json:"before"`
}

// Cycle is one model call and the tools that it asked for.
type Cycle struct {
	Usage pluginapi.Usage `json:"usage"`
	Tools []string        `json:"tools,omitempty"`
	Step  string          `json:"step,omitempty"`
	Saved int             `json:"saved_tokens,omitempty"`
}
