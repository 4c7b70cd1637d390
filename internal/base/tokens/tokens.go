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
	// A large PDF is mostly fonts and pictures. Counted as text, one of a
	// megabyte would be cut as too large for a model that reads it easily.
	pdfCeiling       = 10_000
	pdfBytesPerToken = 32
	perMessage       = 4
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
	return Text(b.Text) + Text([]byte(b.JSON)) + Text(b.Name) + Media(b, len(b.Data)) + Blocks(b.Content)
}

// Media estimates size bytes as the data of a block of this type and format.
func Media(b pluginapi.Block, size int) int {
	switch {
	case b.Type == pluginapi.ImageBlock:
		return max(min(size/4, imageCeiling), size/imageBytesPerToken, 1)
	case b.Format == "pdf":
		return max(min((size+3)/4, pdfCeiling), size/pdfBytesPerToken)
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
