package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/pluginapi"
)

// Normalize returns a message's content in the form that it has after being
// stored and restored, so that a restart changes no request: text is valid
// UTF-8, JSON is compact, and a block has only the fields of its type. Text
// and Data are shared with the argument.
func Normalize(role pluginapi.Role, content []pluginapi.Block) ([]pluginapi.Block, error) {
	if role != pluginapi.User && role != pluginapi.Assistant {
		return nil, fmt.Errorf("unknown role %q; use user or assistant", role)
	}
	blocks := make([]pluginapi.Block, len(content))
	for i, b := range content {
		block, err := normalizeBlock(b)
		if err != nil {
			return nil, fmt.Errorf("block %d: %w", i, err)
		}
		if block.Type == pluginapi.JSONBlock { // only tool results can carry JSON
			block = pluginapi.Text(string(block.JSON))
		}
		if role == pluginapi.Assistant {
			block.Origin = normalizeOrigin(b.Origin)
		}
		blocks[i] = block
	}
	return blocks, nil
}

func normalizeResult(content []pluginapi.Block) (blocks []pluginapi.Block, err error) {
	for i, b := range content {
		if b.Type == pluginapi.ToolUseBlock || b.Type == pluginapi.ToolResultBlock {
			return nil, fmt.Errorf("a tool result cannot hold a %s block", b.Type)
		}
		if b, err = normalizeBlock(b); err != nil {
			return nil, fmt.Errorf("block %d of the tool result: %w", i, err)
		}
		blocks = append(blocks, b)
	}
	return blocks, nil
}

func normalizeBlock(b pluginapi.Block) (out pluginapi.Block, err error) {
	out.Type = b.Type
	if len(b.Data) == 0 {
		b.Data = nil
	}
	switch b.Type {
	case pluginapi.TextBlock:
		out.Text = validText(b.Text)
	case pluginapi.JSONBlock:
		if out.JSON, err = rawjson.Normalize(b.JSON); err != nil {
			return pluginapi.Text(validText(string(b.JSON))), nil //nolint:nilerr // kept, as text
		}
	case pluginapi.ImageBlock:
		out.Format, out.Data = validText(b.Format), b.Data
	case pluginapi.DocumentBlock:
		out.Format, out.Name, out.Data = validText(b.Format), validText(b.Name), b.Data
	case pluginapi.ToolUseBlock:
		out.ID, out.Name = validText(b.ID), validText(b.Name)
		out.JSON, out.Text = normalizeInput(b)
	case pluginapi.ToolResultBlock:
		out.ID, out.IsError = validText(b.ID), b.IsError
		out.Content, err = normalizeResult(b.Content)
	case pluginapi.ReasoningBlock:
		out.Text, out.Data = validText(b.Text), b.Data
	case pluginapi.OtherBlock:
		if out.JSON, err = rawjson.Normalize(b.JSON); err == nil && out.JSON[0] != '{' {
			err = errors.New(`a block of type "other" must hold a JSON object`)
		}
	default:
		err = fmt.Errorf("unknown block type %q", b.Type)
	}
	return out, err
}

// normalizeInput keeps arguments that are not usable JSON as the call's text.
func normalizeInput(call pluginapi.Block) (input json.RawMessage, unparsed string) {
	input, err := rawjson.Normalize(call.JSON)
	if err != nil {
		input = json.RawMessage("{}")
		if call.Text == "" {
			call.Text = string(call.JSON)
		}
	}
	return input, validText(call.Text)
}

func normalizeOrigin(o *pluginapi.Origin) *pluginapi.Origin {
	if o == nil {
		return nil
	}
	out := pluginapi.Origin{Model: validText(o.Model), Signature: validText(o.Signature), Binding: validText(o.Binding)}
	if len(o.Extra) > 0 {
		out.Extra, _ = rawjson.Normalize(o.Extra) // no provider could take back broken JSON
	}
	if out.Model == "" && out.Signature == "" && out.Binding == "" && out.Extra == nil {
		return nil
	}
	return &out
}

func validText(text string) string {
	if utf8.ValidString(text) { // much faster than the repair
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
