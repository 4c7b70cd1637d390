package pluginapi

import "encoding/json"

// StateOp is what a StateChange does.
type StateOp string

// The operations on state.
const (
	OpSet    StateOp = "set"
	OpDelete StateOp = "delete"
	OpAdd    StateOp = "add"    // to a number; a missing key counts as 0
	OpAppend StateOp = "append" // one item to a list; a missing key counts as []
	// OpCompareAndSet sets Value only if the key still holds Expected, or is
	// still missing where Expected is absent. Otherwise the host discards the
	// reply and calls the plugin again.
	OpCompareAndSet StateOp = "cas"
)

// StateChange is one write to state. A key's prefix gives its scope: none
// (this session), "user:", "app:" or "temp:" (this turn).
type StateChange struct {
	Op       StateOp         `json:"op"`
	Key      string          `json:"key"`
	Value    json.RawMessage `json:"value,omitempty"`
	Expected json.RawMessage `json:"expected,omitempty"`
}

// EditOp is what an Edit does.
type EditOp string

// The edits of history. None of them changes the stored log, only the view of
// it that the model gets.
const (
	// EditHide hides the messages From to To, both included, in the order of
	// the view.
	EditHide EditOp = "hide"
	// EditReplace puts Content in the place of block Index of message ID. For
	// a tool result it replaces the result's content, so the pair stays whole.
	EditReplace EditOp = "replace"
	// EditInsert adds a message of Role and Content before message ID, or
	// after the last one if AtEnd is set.
	EditInsert EditOp = "insert"
)

// Edit is one change to the view of history.
type Edit struct {
	Op      EditOp  `json:"op"`
	From    int     `json:"from,omitempty"`
	To      int     `json:"to,omitempty"`
	ID      int     `json:"id,omitempty"`
	Index   int     `json:"index,omitempty"`
	AtEnd   bool    `json:"at_end,omitempty"`
	Role    Role    `json:"role,omitempty"`
	Content []Block `json:"content,omitempty"`
	// Lasting keeps the edit for the rest of the session. Without it, the edit
	// holds for the next model request only.
	Lasting bool `json:"lasting,omitempty"`
}
