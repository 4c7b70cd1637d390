package main

import (
	"slices"
	"strconv"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/rounds"
)

const (
	excerptTokens = 200
	// shrunkTokens is an excerpt with its frame.
	shrunkTokens = 280
)

type largeBlock struct {
	pluginapi.Block
	round            *rounds.Round
	messageID, index int
}

// shrink returns content that is smaller than the block's. Where the offloader
// offers its tool, the whole stays within the model's reach. Otherwise the model
// gets keep tokens of it.
func (b largeBlock) shrink(c *pluginapi.Call, keep int) ([]pluginapi.Block, error) {
	key, content := b.ID, b.Content
	if b.Type != pluginapi.ToolResultBlock {
		key, content = "message_"+strconv.Itoa(b.messageID), []pluginapi.Block{b.Block}
	}
	smaller := func(blocks []pluginapi.Block) bool {
		total := tokens.Blocks(blocks)
		for _, kept := range blocks {
			total += kept.Tokens // those passed on by handle have no body to count
		}
		return blocks != nil && total <= b.Tokens*3/4
	}
	if frame, ok := placeholder.WithoutPreview(c, content[0]); ok {
		if blocks := append([]pluginapi.Block{pluginapi.Text(frame)}, content[1:]...); smaller(blocks) {
			return blocks, nil
		}
	}
	if slices.Contains(c.Request.Tools, placeholder.Tool) {
		if blocks := placeholder.Offload(c, key, content, excerptTokens, placeholder.Ends); smaller(blocks) {
			return blocks, nil
		}
	}
	if b.Type != pluginapi.ToolResultBlock {
		c.Warn("message " + strconv.Itoa(b.messageID) + " (" + placeholder.Label(b.Block) + ") does not fit the context, so the model gets only part of it; " +
			"builtin:offloader would let it read the rest, and [model] context_tokens sets the context's size")
	}
	text, err := cut(c, content, keep)
	return []pluginapi.Block{pluginapi.Text(text)}, err
}

func cut(c *pluginapi.Call, content []pluginapi.Block, budget int) (string, error) {
	text := ""
	for _, b := range content {
		part, err := excerpt(c, b, max(budget/len(content), 40))
		if err != nil {
			return "", err
		}
		text += "\n" + part
	}
	return "[Cut to fit the context.]" + clip.Middle(text, budget+40), nil
}

// excerpt returns the head and tail of any block that can be read as text.
func excerpt(c *pluginapi.Call, b pluginapi.Block, budget int) (string, error) {
	if placeholder.IsText(b) {
		return placeholder.Excerpt(c, b, budget)
	}
	return placeholder.Labelled(c, b, budget, ", left out")
}
