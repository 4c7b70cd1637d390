package strands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/agenthost/agenthost/internal/base/rawjson"
)

// Snapshot is the one file in which SnapshotSessionManager keeps an agent. It
// keeps the fields that it does not know.
type Snapshot struct {
	// State holds compact JSON.
	State   map[string]json.RawMessage
	Created time.Time

	fields, data object
	messages     []json.RawMessage
}

// DecodeSnapshot reads a snapshot_latest.json.
func DecodeSnapshot(file []byte) (*Snapshot, error) {
	s := &Snapshot{State: object{}}
	if err := rawjson.Unmarshal(file, &s.fields); err != nil {
		return nil, err
	}
	if version := string(s.fields["schema_version"]); version != `"1.0"` {
		return nil, fmt.Errorf("its schema_version is %.20s, and only Python's 1.0 is read", cmp.Or(version, "missing"))
	}
	err := errors.Join(decodeField(s.fields, "data", &s.data), decodeField(s.fields, "created_at", (*timestamp)(&s.Created)))
	if err := errors.Join(err, decodeField(s.data, "messages", &s.messages), decodeField(s.data, "state", &s.State)); err != nil {
		return nil, err
	}
	if s.messages == nil {
		return nil, errors.New(`no "messages"`)
	}
	rawjson.Compact(s.State)
	return s, nil
}

// Len counts the messages.
func (s *Snapshot) Len() int { return len(s.messages) }

// MessageFile returns the i'th message as the file of message id.
func (s *Snapshot) MessageFile(i, id int) []byte {
	return encode(map[string]any{"message": s.messages[i], "message_id": id, "redact_message": nil, "created_at": timestamp(s.Created), "updated_at": timestamp(s.Created)})
}

// Overlap returns how many of its first messages are the last of these files.
func (s *Snapshot) Overlap(files [][]byte) int {
	content := func(file []byte) any {
		m, _ := DecodeMessage(0, file) // a damaged one matches no sound one
		return m.Message
	}
	ours, theirs := make([]any, len(files)), make([]any, min(len(files), s.Len()))
	for i, file := range files {
		ours[i] = content(file)
	}
	for i := range theirs {
		theirs[i] = content(s.MessageFile(i, 0))
	}
	n := len(theirs)
	for !reflect.DeepEqual(ours[len(ours)-n:], theirs[:n]) {
		n--
	}
	return n
}

// Extend returns the file with the messages of these files added, and with state.
func (s *Snapshot) Extend(files [][]byte, state map[string]json.RawMessage, now time.Time) []byte {
	for _, data := range files {
		var file struct{ Message json.RawMessage }
		if rawjson.Unmarshal(data, &file) == nil && file.Message != nil {
			s.messages = append(s.messages, file.Message)
		}
	}
	s.data["messages"], s.data["state"] = encode(s.messages), encode(state)
	if state == nil {
		s.data["state"] = []byte("{}")
	}
	(&Agent{internal: s.data}).EndPause() // we have closed its open calls
	s.fields["data"], s.fields["created_at"] = encode(s.data), encode(timestamp(now))
	return encode(s.fields)
}
