package host

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/gunzip"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/pluginapi"
)

const maxAttachmentBytes = 128 << 20

// Attachment makes a block for Turn.Attachments from a file's name and content:
// a PNG, JPEG, GIF or WebP image, a PDF, Word or Excel document, or any text.
// It may be gzipped. Text that is not Unicode is left for the turn to read.
func Attachment(name string, data []byte) (pluginapi.Block, error) {
	refuse := func(why string) (pluginapi.Block, error) {
		return pluginapi.Block{}, invalid(fmt.Errorf("cannot attach %s: %s", name, why))
	}
	data, err := gunzip.IfPacked(data, maxAttachmentBytes)
	if err != nil {
		return refuse(err.Error())
	}
	base := filepath.Base(name)
	format := strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.ToLower(base), ".gz")), ".")
	document := pluginapi.Block{Type: pluginapi.DocumentBlock, Name: base, Format: format, Data: data}
	// A text can begin like a GIF or a PDF, but has no zero byte and no such name.
	binary := slices.Contains(data, 0) || !slices.Contains([]string{"txt", "md", "csv"}, format)
	switch mediaType := http.DetectContentType(data); {
	case len(data) == 0:
		return refuse("it is empty")
	case len(data) > maxAttachmentBytes:
		return refuse(fmt.Sprintf("it is larger than %d MiB", maxAttachmentBytes>>20))
	case binary && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType):
		return pluginapi.Block{Type: pluginapi.ImageBlock, Format: strings.TrimPrefix(mediaType, "image/"), Data: data}, nil
	case binary && mediaType == "application/pdf":
		document.Format = "pdf"
		return document, nil
	case slices.Contains([]string{"doc", "docx", "xls", "xlsx"}, format):
		return document, nil
	}

	if !slices.Contains([]string{"csv", "html", "md"}, format) {
		document.Format = "txt"
	}
	text, err := textfile.Decode(data)
	if err == nil {
		document.Data = []byte(text)
	} else if _, _, unreadable := textenc.Read(data, ""); unreadable != nil {
		return refuse(fmt.Sprintf("it is not a PNG, JPEG, GIF or WebP image, nor a PDF, Word or Excel document, nor text (%v)", err))
	}
	if len(bytes.TrimSpace(document.Data)) == 0 {
		return refuse("it is empty")
	}
	return document, nil
}
