// Package tokens estimates what content costs in a model's context, without a
// tokenizer: the estimate only has to trigger limits at about the right size.
package tokens

import (
	"unicode/utf8"

	"github.com/agenthost/agenthost/pluginapi"
)

const (
	// Providers scale an image down until it costs about this much at most.
	imageCeiling = 1600
	// Past that, bytes still count a little: an image is sent again with every
	// request, and providers cap a request's size.
	imageBytesPerToken = 750
	perMessage         = 4
)

// Text counts four ASCII characters, or one other character, as a token.
func Text[T string | []byte](text T) int {
	ascii, other := 0, 0
	for i := range len(text) {
		if c := text[i]; c < utf8.RuneSelf {
			ascii++
		} else if utf8.RuneStart(c) {
			other++
		}
	}
	return (ascii+3)/4 + other
}

// Block estimates one block with all that it contains.
func Block(b pluginapi.Block) int {
	return Text(b.Text) + Text([]byte(b.JSON)) + Text(b.Name) + Media(b.Type, len(b.Data)) + Blocks(b.Content)
}

// Media estimates the binary data of a block by its size.
func Media(kind pluginapi.BlockType, size int) int {
	if kind == pluginapi.ImageBlock {
		return max(min(size/4, imageCeiling), size/imageBytesPerToken, 1)
	}
	return (size + 3) / 4
}

// Blocks estimates a list of blocks.
func Blocks(blocks []pluginapi.Block) int {
	total := 0
	for _, b := range blocks {
		total += Block(b)
	}
	return total
}

// Message estimates a message with its framing.
func Message(m pluginapi.Message) int { return perMessage + Blocks(m.Content) }
