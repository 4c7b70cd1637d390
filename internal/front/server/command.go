package server

import (
	"net/http"
	"strings"
)

// What a command can ask of a turn.
const (
	doFollow        = "follow"
	doCancel        = "cancel"
	doListApprovals = "approvals"
	doAnswer        = "answer"
)

// command is a client's wish for a turn in flight, here or on another replica.
type command struct {
	Do      string `json:"do"`
	Session string `json:"session"`
	// Turn is empty for the one that holds the session.
	Turn string `json:"turn,omitempty"`
	// The client has the first After events of the turn Resume.
	Resume   string `json:"resume,omitempty"`
	After    int    `json:"after,omitempty"`
	Approval string `json:"approval,omitempty"`
	Answer   string `json:"answer,omitempty"`
}

// outcome answers a command.
type outcome struct {
	Refusal   *refusal   `json:"refusal,omitempty"`
	Approvals []approval `json:"approvals,omitempty"`
	// Events is a piece of the stream of Turn, which has had Count events by its end.
	Turn   string `json:"turn,omitempty"`
	Events string `json:"events,omitempty"`
	Count  int    `json:"count,omitempty"`
	Ended  bool   `json:"ended,omitempty"`
}

func (o outcome) split() (outcome, error) {
	if o.Refusal != nil {
		return o, o.Refusal
	}
	return o, nil
}

func (f *flight) obey(c command) outcome {
	defer f.attend()()
	switch c.Do {
	case doCancel:
		f.cancel()
		return outcome{}
	case doListApprovals:
		return outcome{Approvals: f.approvals()}
	case doAnswer:
		return outcome{Refusal: f.settle(c.Approval, &c.Answer)}
	case doFollow:
		f.mu.Lock()
		f.relayed = true
		f.mu.Unlock()
		if c.Resume != f.id {
			c.After = 0
		}
		frames, before, more := f.since(c.After)
		var events strings.Builder
		_ = writeFrames(&events, f.id, before, frames) // a Builder cannot fail
		return outcome{Turn: f.id, Events: events.String(), Count: before + len(frames), Ended: more == nil}
	}
	return outcome{Refusal: refuse(http.StatusConflict, "the replica that runs this turn is too old for %q", c.Do)}
}
