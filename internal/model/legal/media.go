package legal

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // for DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"slices"
	"strings"
	"unicode/utf8"

	_ "golang.org/x/image/webp"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/pluginapi"
)

// The counts are documented for a message. Holding a whole request to them is
// the strictest reading.
const (
	maxImages        = 20
	maxImageBytes    = 3_750_000
	maxImageSide     = 8000
	maxDocuments     = 5
	maxDocumentBytes = 4_500_000
)

// media counts the images and documents still to come, so that the newest stay.
type media struct {
	images, documents int
	names             []string
}

func (m *media) count(blocks []pluginapi.Block, step int) {
	for i := range blocks {
		switch blocks[i].Type {
		case pluginapi.ImageBlock:
			m.images += step
		case pluginapi.DocumentBlock:
			m.documents += step
		case pluginapi.ToolResultBlock:
			m.count(blocks[i].Content, step)
		}
	}
}

func (b *builder) image(block *pluginapi.Block) pluginapi.Block {
	b.media.images--
	// The bytes know better than the label, and providers check. The first few
	// give the format, even of a variant that Go cannot decode.
	size, format, _ := image.DecodeConfig(bytes.NewReader(block.Data))
	limit := max(maxImageBytes, b.target.MediaBytes)
	switch {
	case len(block.Data) == 0:
		return b.omit(block, "it is empty")
	case !slices.Contains([]string{"png", "jpeg", "gif", "webp"}, format):
		return b.omit(block, "it is not PNG, JPEG, GIF or WebP")
	case len(block.Data) > limit:
		return b.omit(block, tooLarge(limit))
	case max(size.Width, size.Height) > maxImageSide:
		return b.omit(block, fmt.Sprintf("a side is over %d pixels", maxImageSide))
	case b.media.images >= maxImages:
		return b.omit(block, fmt.Sprintf("only the newest %d are sent", maxImages))
	}
	return pluginapi.Block{Type: pluginapi.ImageBlock, Format: format, Data: block.Data}
}

func (b *builder) document(block *pluginapi.Block) pluginapi.Block {
	b.media.documents--
	format := strings.ToLower(block.Format)
	native := slices.Contains(b.target.Documents, format)
	limit := max(maxDocumentBytes, b.target.MediaBytes)
	switch {
	case len(block.Data) == 0:
		return b.omit(block, "it is empty")
	case len(block.Data) > limit:
		return b.omit(block, tooLarge(limit))
	case native && b.media.documents < maxDocuments:
		return pluginapi.Block{Type: pluginapi.DocumentBlock, Format: format, Name: b.media.uniqueName(block.Name), Data: block.Data}
	case format != "pdf" && utf8.Valid(block.Data) && bytes.IndexByte(block.Data, 0) < 0:
		return pluginapi.Text(fmt.Sprintf("<document name=%q>\n%s\n</document>", block.Name, block.Data))
	case native:
		return b.omit(block, fmt.Sprintf("only the newest %d are sent", maxDocuments))
	}
	return b.omit(block, fmt.Sprintf("this provider does not read the format %.16q", format))
}

func tooLarge(limit int) string { return fmt.Sprintf("it is over %g MB", float64(limit)/1e6) }

// omit tells both the model and the user of media that is not sent.
func (b *builder) omit(block *pluginapi.Block, why string) pluginapi.Block {
	what := "an image"
	if block.Type == pluginapi.DocumentBlock {
		what = fmt.Sprintf("the document %.100q", block.Name)
	}
	b.notef("left out %s: %s", what, why)
	return pluginapi.Text("(Left out " + what + ": " + why + ".)")
}

func (m *media) uniqueName(name string) string {
	name = names.Document(name)
	stem := strings.TrimSpace(name[:min(len(name), names.MaxDocument-len(" (9)"))])
	for n := 2; slices.Contains(m.names, name); n++ {
		name = fmt.Sprintf("%s (%d)", stem, n)
	}
	m.names = append(m.names, name)
	return name
}

// withCaption adds the text that must accompany a document.
func withCaption(blocks []pluginapi.Block) []pluginapi.Block {
	document := false
	for i := range blocks {
		if blocks[i].Type == pluginapi.TextBlock {
			return blocks
		}
		document = document || blocks[i].Type == pluginapi.DocumentBlock
	}
	if document {
		return append(blocks, pluginapi.Text("(See the attached document.)"))
	}
	return blocks
}

// AllDocuments lists every format that some provider reads as a document.
func AllDocuments() []string {
	return []string{"pdf", "csv", "doc", "docx", "xls", "xlsx", "html", "txt", "md"}
}
