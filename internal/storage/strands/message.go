// Package strands reads and writes the session files of Strands Agents.
package strands

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/pluginapi"
)

// Message is what a message file says.
type Message struct {
	pluginapi.Message
	Usage *pluginapi.Usage
	// Created is zero if the file has no readable time.
	Created time.Time
	// Redacted says that the content is a guardrail's replacement.
	Redacted bool
}

type messageFile[C any] struct {
	Message *message[C] `json:"message"`
	ID      any         `json:"message_id"` // the file's name is what counts
	Redact  *message[C] `json:"redact_message"`
	Created timestamp   `json:"created_at"`
	Updated timestamp   `json:"updated_at"`
}

type message[C any] struct {
	Role     pluginapi.Role  `json:"role"`
	Content  []C             `json:"content"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

type metadata struct {
	Usage *usage `json:"usage"`
}

// usage counts as Bedrock does: input leaves cached tokens out, total does not.
type usage struct {
	Input      int `json:"inputTokens"`
	Output     int `json:"outputTokens"`
	Total      int `json:"totalTokens"`
	CacheRead  int `json:"cacheReadInputTokens,omitempty"`
	CacheWrite int `json:"cacheWriteInputTokens,omitempty"`
}

// Normalize is history.Normalize for content that goes into a message file,
// where an "other" block of a kind that we do know would come back as that kind.
func Normalize(role pluginapi.Role, content []pluginapi.Block) ([]pluginapi.Block, error) {
	content, err := history.Normalize(role, content)
	if err != nil || !recognize(content, false) {
		return content, err
	}
	return history.Normalize(role, content)
}

func recognize(blocks []pluginapi.Block, inResult bool) (changed bool) {
	for i, b := range blocks {
		if b.Type == pluginapi.OtherBlock {
			if known := decodeBlock(b.JSON, inResult); known.Type != pluginapi.OtherBlock {
				blocks[i], changed = known, true
			}
		}
		changed = recognize(b.Content, true) || changed
	}
	return changed
}

// Encode returns the file for a message with normalized content.
func (m Message) Encode() ([]byte, error) {
	body := &message[any]{Role: m.Role, Content: encodeBlocks(m.Content)}
	if u := m.Usage; u != nil {
		uncached := max(u.InputTokens-u.CacheReadTokens-u.CacheWriteTokens, 0)
		body.Metadata, _ = json.Marshal(metadata{&usage{uncached, u.OutputTokens, u.InputTokens + u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens}})
	}
	return rawjson.Marshal(messageFile[any]{Message: body, ID: m.ID, Created: timestamp(m.Created), Updated: timestamp(m.Created)})
}

// DecodeMessage reads the file of message id. The content is normalized.
func DecodeMessage(id int, data []byte) (Message, error) {
	var file messageFile[json.RawMessage]
	if err := rawjson.Unmarshal(data, &file); err != nil {
		return Message{}, err
	}
	if file.Message == nil {
		return Message{}, errors.New(`no "message"`)
	}
	m := Message{Created: time.Time(file.Created), Redacted: file.Redact != nil}
	var meta metadata
	if json.Unmarshal(file.Message.Metadata, &meta) == nil && meta.Usage != nil {
		u := meta.Usage
		m.Usage = &pluginapi.Usage{InputTokens: max(u.Input, u.Total-u.Output), OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite}
	}
	if m.Redacted {
		file.Message = file.Redact
	}
	var err error
	m.Message, err = decodeBody(file.Message)
	m.ID = id
	return m, err
}

func decodeBody(body *message[json.RawMessage]) (pluginapi.Message, error) {
	content, err := history.Normalize(body.Role, decodeBlocks(body.Content, false))
	return pluginapi.Message{Role: body.Role, Content: content}, err
}

// CanOpen says whether a conversation may start with a message.
func CanOpen(m pluginapi.Message) bool {
	return m.Role == pluginapi.User && !slices.ContainsFunc(m.Content, func(b pluginapi.Block) bool {
		return b.Type == pluginapi.ToolResultBlock
	})
}

// timestamp is a time as Python writes it. Strands never parses one, so one
// that cannot be read is no error.
type timestamp time.Time

func (t timestamp) MarshalJSON() ([]byte, error) {
	return time.Time(t).UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000000-07:00"`), nil
}

func (t *timestamp) UnmarshalJSON(data []byte) error {
	text := strings.Replace(strings.Trim(string(data), `"`), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700"} {
		if parsed, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil && parsed.UTC().Year() >= 1 && parsed.UTC().Year() <= 9999 {
			*t = timestamp(parsed.UTC())
		}
	}
	return nil
}
