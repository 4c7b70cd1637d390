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
	"github.com/agenthost/agenthost/internal/model/catalog"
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
	// In base64, this leaves room in a request of 32 MB.
	maxLargeBytes = 20_000_000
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
	limit := maxImageBytes
	if b.target.LargeImages {
		limit = maxLargeBytes
	}
	switch {
	case b.target.Has(catalog.TextOnly):
		return b.omit(block, "this model takes no images")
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
	native := slices.Contains(b.target.Documents, format) && !b.target.Has(catalog.NoDocuments)
	limit, flaw := maxDocumentBytes, ""
	if b.target.LargeImages || format == "pdf" && b.target.Has(catalog.LargePDFs) {
		limit = maxLargeBytes
	}
	if format == "pdf" && b.target.PDFPages > 0 {
		flaw = flawOfPDF(block.Data, b.target.PDFPages)
	}
	switch {
	case len(block.Data) == 0:
		return b.omit(block, "it is empty")
	case len(block.Data) > limit:
		return b.omit(block, tooLarge(limit))
	case flaw != "":
		return b.omit(block, flaw)
	case native && b.media.documents < maxDocuments:
		return pluginapi.Block{Type: pluginapi.DocumentBlock, Format: format, Name: b.media.uniqueName(block.Name), Data: block.Data}
	case format != "pdf" && utf8.Valid(block.Data) && bytes.IndexByte(block.Data, 0) < 0:
		return pluginapi.Text(fmt.Sprintf("<document name=%q>\n%s\n</document>", block.Name, block.Data))
	case native:
		return b.omit(block, fmt.Sprintf("only the newest %d are sent", maxDocuments))
	}
	return b.omit(block, fmt.Sprintf("this provider does not read the format %.16q", format))
}

// flawOfPDF sees only what is not compressed. The server's refusal tells the rest.
func flawOfPDF(pdf []byte, mostPages int) string {
	const trailer = 4096
	if bytes.Contains(pdf[max(len(pdf)-trailer, 0):], []byte("/Encrypt")) {
		return "it is encrypted"
	}
	for part := range bytes.SplitSeq(pdf, []byte("endobj")) {
		_, count, found := bytes.Cut(part[:min(len(part), 64<<10)], []byte("/Count"))
		if pages := 0; found && bytes.Contains(part, []byte("/Pages")) {
			if _, err := fmt.Fscan(bytes.NewReader(count), &pages); err == nil && pages > mostPages {
				return fmt.Sprintf("it has %d pages, and this model takes %d", pages, mostPages)
			}
		}
	}
	return ""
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
