package textenc

import (
	"slices"
	"unicode/utf8"

	api "github.com/agenthost/agenthost/pluginapi"
)

// AppendBlock appends a block whose text is UTF-8, and a note if it had to be
// read in a legacy encoding. The Format of a text block may name that encoding.
func AppendBlock(blocks []api.Block, b api.Block) []api.Block {
	var used Encoding
	switch {
	case b.Type == api.TextBlock && (b.Format != "" || !utf8.ValidString(b.Text)):
		text, e, err := Read([]byte(b.Text), b.Format)
		if err != nil {
			text, e = Escape([]byte(b.Text)), Encoding{}
		}
		b.Text, b.Format, used = string(text), "", e
	case b.Type == api.DocumentBlock && !slices.Contains([]string{"pdf", "doc", "docx", "xls", "xlsx"}, b.Format):
		if text, e, err := Read(b.Data, ""); err == nil {
			b.Data, used = text, e
		}
	}
	if note := used.Note(); note != "" {
		return append(blocks, b, api.Text(note))
	}
	return append(blocks, b)
}
