package pluginapi

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// A handler is called for every few characters of a reply, and in a guest
// encoding/json would be most of that cost. So this file reads the commonest
// fields itself, and leaves every other to encoding/json. Its input is the
// host's, which is valid and compact.

func (c *Call) decode(data []byte) error {
	return decodeObject(data, c, func(key string, value []byte) bool {
		switch key {
		case "hook":
			return plainText(value, &c.Hook)
		case "session_id":
			return plainText(value, &c.SessionID)
		case "user_id":
			return plainText(value, &c.UserID)
		case "agent":
			return plainText(value, &c.Agent)
		case "config":
			c.Config = value
			return true
		case "private":
			return decodeObject(value, &c.Private, c.Private.field) == nil
		case "event":
			c.Event = &Event{}
			return decodeObject(value, c.Event, c.Event.field) == nil
		case "tool":
			return decodeTool(value, &c.Tool)
		case "whole_up_to":
			return integer(value, &c.WholeUpTo)
		case "request":
			c.Request = &RequestSummary{}
			return decodeObject(value, c.Request, c.Request.field) == nil
		}
		return false
	})
}

func (p *Private) field(key string, object []byte) bool {
	scope := &p.Turn
	if key == "session" {
		scope = &p.Session
	} else if key != "turn" {
		return false
	}
	*scope = map[string]json.RawMessage{}
	return decodeObject(object, scope, func(key string, value []byte) bool {
		(*scope)[key] = value
		return true
	}) == nil
}

func (e *Event) field(key string, value []byte) bool {
	switch key {
	case "type":
		return plainText(value, &e.Type)
	case "agent":
		return plainText(value, &e.Agent)
	case "cycle":
		return integer(value, &e.Cycle)
	case "text":
		return plainText(value, &e.Text)
	case "tool":
		return decodeTool(value, &e.Tool)
	}
	return false
}

func decodeTool(object []byte, into **ToolCall) bool {
	tool := &ToolCall{}
	*into = tool
	return decodeObject(object, tool, func(key string, value []byte) bool {
		switch key {
		case "id":
			return plainText(value, &tool.ID)
		case "name":
			return plainText(value, &tool.Name)
		case "plugin":
			return plainText(value, &tool.Plugin)
		case "input":
			tool.Input = value
			return true
		}
		return false
	}) == nil
}

func (r *RequestSummary) field(key string, value []byte) bool {
	switch key {
	case "cycle":
		return integer(value, &r.Cycle)
	case "messages":
		return integer(value, &r.Messages)
	case "tokens":
		return integer(value, &r.Tokens)
	case "context_tokens":
		return integer(value, &r.ContextTokens)
	case "task_id":
		return integer(value, &r.TaskID)
	case "fill":
		fill, err := strconv.ParseFloat(string(value), 64)
		r.Fill = fill
		return err == nil
	}
	return false
}

// decodeObject offers each member to take, and decodes those that it declines
// into target.
func decodeObject(object []byte, target any, take func(key string, value []byte) bool) error {
	var declined []byte
	for at := 1; at < len(object)-1; {
		colon := valueEnd(object, at)
		end := valueEnd(object, colon+1)
		var key string
		if !plainText(object[at:colon], &key) || !take(key, object[colon+1:end:end]) {
			declined = append(append(declined, ','), object[at:end]...)
		}
		at = end + 1
	}
	if declined == nil {
		return nil
	}
	declined[0] = '{'
	return json.Unmarshal(append(declined, '}'), target)
}

// valueEnd returns the position after the key or value that begins at from.
func valueEnd(data []byte, from int) int {
	depth := 0
	for i := from; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
	return len(data)
}

// plainText takes a string that has no escapes.
func plainText[T ~string](value []byte, into *T) bool {
	plain := len(value) >= 2 && value[0] == '"' && bytes.IndexByte(value, '\\') < 0
	if plain {
		*into = T(value[1 : len(value)-1])
	}
	return plain
}

func integer(value []byte, into *int) bool {
	n, err := strconv.Atoi(string(value))
	if err == nil {
		*into = n
	}
	return err == nil
}

// decodeValue is json.Unmarshal.
func decodeValue(value []byte, target any) error {
	switch into := target.(type) {
	case *string:
		if plainText(value, into) {
			return nil
		}
	case *int:
		if integer(value, into) {
			return nil
		}
	}
	return json.Unmarshal(value, target)
}
