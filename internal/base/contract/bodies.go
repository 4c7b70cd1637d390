package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxHandles = 200_000

// Bodies keeps the bodies of one call on the host, where the plugin reaches
// them by handle. A handle means nothing outside its call.
type Bodies struct {
	// Decode appends a block with its text made UTF-8. The host sets it: the SDK, which
	// has a copy of this package, depends on no library.
	Decode func(blocks []api.Block, block api.Block) []api.Block

	held   []api.Block
	passed []int
}

// Hold gives raw bytes a handle. They take their type from the block that
// later names that handle.
func (b *Bodies) Hold(data []byte) int { return b.hold(api.Block{Data: data}) }

func (b *Bodies) hold(block api.Block) int {
	b.held = append(b.held, block)
	return len(b.held)
}

// Full reports whether the call has had all the handles that it may.
func (b *Bodies) Full() bool { return len(b.held) >= maxHandles }

// DescribeCall returns the call as a plugin sees it: with descriptions in the
// place of bodies.
func (b *Bodies) DescribeCall(call api.Call) api.Call {
	if call.Message != nil {
		call.Message = &b.DescribeMessages([]api.Message{*call.Message})[0]
	}
	if call.Result != nil {
		call.Result = &b.describe([]api.Block{*call.Result})[0]
	}
	return call
}

// DescribeMessages returns copies that hold descriptions only.
func (b *Bodies) DescribeMessages(messages []api.Message) []api.Message {
	described := make([]api.Message, len(messages))
	for i, m := range messages {
		m.Content = b.describe(m.Content)
		described[i] = m
	}
	return described
}

func (b *Bodies) describe(blocks []api.Block) []api.Block {
	described := make([]api.Block, len(blocks))
	for i, block := range blocks {
		d := api.Block{
			Type: block.Type, Format: block.Format, Name: block.Name, ID: block.ID, IsError: block.IsError,
			Handle: b.hold(block), Size: size(block),
		}
		if block.Type == api.ToolResultBlock {
			d.Content = b.describe(block.Content)
			for _, part := range d.Content {
				d.Tokens += part.Tokens
			}
		} else {
			d.Tokens = tokens.Block(block)
		}
		described[i] = d
	}
	return described
}

func size(block api.Block) int {
	total := len(block.Text) + len(block.JSON) + len(block.Data)
	for _, part := range block.Content {
		total += size(part)
	}
	return total
}

func (b *Bodies) lookup(handle int) (api.Block, error) {
	if handle < 1 || handle > len(b.held) {
		return api.Block{}, fmt.Errorf("%d is not a handle of this call", handle)
	}
	return b.held[handle-1], nil
}

// Read returns part of a body; length 0 reads to the end. The caller must not
// change the bytes.
func (b *Bodies) Read(handle, offset, length int) ([]byte, error) {
	block, err := b.lookup(handle)
	switch {
	case err != nil:
		return nil, err
	case offset < 0 || length < 0:
		return nil, errors.New("offset and length cannot be negative")
	case block.Type == api.ToolResultBlock:
		return nil, errors.New("a tool result has no body of its own: read the blocks in its content")
	case block.Data != nil:
		return Slice(block.Data, offset, length), nil
	case block.JSON != nil:
		return Slice(block.JSON, offset, length), nil
	}
	from, to := bounds(len(block.Text), offset, length)
	return []byte(block.Text[from:to]), nil
}

// Slice returns up to length items from offset; length 0 means all the rest.
func Slice[T any](items []T, offset, length int) []T {
	from, to := bounds(len(items), offset, length)
	return items[from:to]
}

func bounds(size, offset, length int) (from, to int) {
	from = min(max(offset, 0), size)
	if length <= 0 || length > size-from {
		return from, size
	}
	return from, from + length
}

// ErrTooLarge says that blocks came to more than the budget allowed.
var ErrTooLarge = errors.New("too large")

// ResolveReply puts bodies in the place of the reply's handles.
func (b *Bodies) ResolveReply(reply *api.Reply, budget int64) (err error) {
	reply.Content, err = b.resolve(reply.Content, &budget)
	for i := 0; i < len(reply.Edits) && err == nil; i++ {
		reply.Edits[i].Content, err = b.resolve(reply.Edits[i].Content, &budget)
	}
	return err
}

// ResolveMessages returns a plugin's messages with their bodies.
func (b *Bodies) ResolveMessages(messages []api.Message, budget int64) ([]api.Message, error) {
	resolved := make([]api.Message, len(messages))
	for i, m := range messages {
		content, err := b.resolve(m.Content, &budget)
		if err != nil {
			return nil, err
		}
		resolved[i] = api.Message{ID: m.ID, Role: m.Role, Content: content}
	}
	return resolved, nil
}

// resolve returns blocks from a plugin with their bodies, and takes their size
// from the budget: naming one handle many times must not multiply a body freely.
func (b *Bodies) resolve(blocks []api.Block, budget *int64) ([]api.Block, error) {
	if blocks == nil {
		return nil, nil
	}
	resolved := make([]api.Block, 0, len(blocks))
	for _, block := range blocks {
		whole, err := b.withBody(block)
		if err != nil {
			return nil, err
		}
		whole.Content = nil
		// What a plugin only passes on was counted when it came in, and may be a large attachment.
		if b.passesOnFirst(block) {
			*budget += int64(size(whole))
		}
		if *budget -= int64(size(whole)); *budget < 0 {
			return nil, ErrTooLarge
		}
		if whole.Type == api.ToolResultBlock {
			if whole.Content, err = b.resolve(block.Content, budget); err != nil {
				return nil, err
			}
		}
		if b.Decode != nil {
			resolved = b.Decode(resolved, whole)
		} else {
			whole.Text = strings.ToValidUTF8(whole.Text, "\uFFFD")
			resolved = append(resolved, whole)
		}
	}
	return resolved, nil
}

// passesOnFirst reports whether a block names one of the call's documents, and is the first to.
func (b *Bodies) passesOnFirst(block api.Block) bool {
	held, err := b.lookup(block.Handle)
	if err != nil || held.Type != api.DocumentBlock || slices.Contains(b.passed, block.Handle) {
		return false
	}
	b.passed = append(b.passed, block.Handle)
	return true
}

func (b *Bodies) withBody(block api.Block) (api.Block, error) {
	whole := api.Block{Type: block.Type, Format: block.Format, Name: block.Name, ID: block.ID, IsError: block.IsError}
	text, rawJSON, data := block.Text, []byte(block.JSON), block.Data
	if block.Handle != 0 && block.Type != api.ToolResultBlock {
		held, err := b.lookup(block.Handle)
		if err != nil || held.Type != "" && (held.Type == block.Type || block.Type == "") {
			return held, err
		}
		if data, err = b.Read(block.Handle, 0, 0); err != nil {
			return whole, err
		}
		if rawJSON = data; block.Type == api.TextBlock {
			text = string(data)
		}
	}
	switch block.Type {
	case api.ImageBlock, api.DocumentBlock:
		whole.Data = data
	case api.JSONBlock, api.ToolUseBlock:
		if !json.Valid(rawJSON) {
			return whole, fmt.Errorf(`a block of type %q needs valid "json"`, block.Type)
		}
		whole.JSON = rawJSON
	case api.OtherBlock:
		return whole, errors.New(`a block of type "other" can only be passed on by its handle`)
	default:
		whole.Text = text
		if block.Type != api.TextBlock {
			whole.Text = strings.ToValidUTF8(text, "\uFFFD")
		}
	}
	return whole, nil
}
