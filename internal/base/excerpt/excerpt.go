// Package excerpt picks what the bundled tools show of content that is too long
// or is not text.
package excerpt

import (
	"bytes"
	"unicode/utf8"

	"github.com/agenthost/agenthost/pluginapi"
)

// MaxImage is the size of the largest image that every provider accepts.
const MaxImage = 3_750_000

// NoteBytes is the room that a whole result leaves for the notes beside it.
const NoteBytes = 1200

// Head returns the longest start of text that costs at most limit tokens, by
// the estimate of package tokens.
func Head(text []byte, limit int) []byte {
	quarters := 4 * limit
	for i := 0; i < len(text); {
		size, cost := 1, 1
		if text[i] >= utf8.RuneSelf {
			_, size = utf8.DecodeRune(text[i:])
			cost = 4
		}
		if quarters -= cost; quarters < 0 {
			return text[:i]
		}
		i += size
	}
	return text
}

// Skip returns text without its first n characters.
func Skip(text []byte, n int) []byte {
	for ; n > 0 && len(text) > 0; n-- {
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return text
}

// Workbook returns data as a document, if it is an .xlsx file.
func Workbook(data []byte, name string) (pluginapi.Block, bool) {
	block := pluginapi.Block{Type: pluginapi.DocumentBlock, Format: "xlsx", Name: name, Data: data}
	return block, bytes.HasPrefix(data, []byte("PK\x03\x04")) && bytes.Contains(data, []byte("xl/workbook.xml"))
}

// Image returns data as a block, if it starts as an image that models can see.
func Image(data []byte) (pluginapi.Block, bool) {
	block := pluginapi.Block{Type: pluginapi.ImageBlock, Data: data}
	switch {
	case bytes.HasPrefix(data, []byte("\x89PNG\r\n")):
		block.Format = "png"
	case bytes.HasPrefix(data, []byte("\xff\xd8\xff")):
		block.Format = "jpeg"
	case bytes.HasPrefix(data, []byte("GIF87a")), bytes.HasPrefix(data, []byte("GIF89a")):
		block.Format = "gif"
	case bytes.HasPrefix(data, []byte("RIFF")) && len(data) > 12 && string(data[8:12]) == "WEBP":
		block.Format = "webp"
	}
	return block, block.Format != ""
}
