package main

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/agenthost/agenthost/internal/base/gunzip"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

// maxUnpacked bounds a gzipped file, unless max_output is larger.
const maxUnpacked = 64 << 20

// bodyText returns a body as text, or else an error that says what it is.
func bodyText(response pluginapi.HTTPResponse, a args, limit int) (string, textenc.Encoding, error) {
	contentType := response.Headers["content-type"]
	mediaType, _, _ := mime.ParseMediaType(contentType)
	body, err := gunzip.IfPacked(response.Body, limit)
	if err != nil {
		return "", textenc.Encoding{}, fmt.Errorf("the response cannot be read: %w", err)
	}
	if bytes.HasPrefix(body, []byte("%PDF-")) {
		text, err := pdfText(body)
		return text, textenc.Encoding{}, err
	}
	text, encoding, err := textenc.Read(body, cmp.Or(a.Encoding, declared(body, contentType)))
	if err != nil {
		return "", encoding, fmt.Errorf("the response is %d bytes of %.100s, which cannot be shown as text", len(body), cmp.Or(mediaType, "binary data"))
	}
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml" ||
		mediaType == "" && bytes.Contains(bytes.ToLower(text[:min(len(text), 1024)]), []byte("<html"))
	if isHTML && !a.Raw {
		return markdown(text), encoding, nil
	}
	return string(text), encoding, nil
}

// declared is the encoding that the header or the page names, if any. Servers say
// UTF-8 of any file, so that much is left to be seen from the bytes.
func declared(body []byte, contentType string) string {
	_, name, certain := charset.DetermineEncoding(body, contentType)
	if name == "utf-8" || name == "windows-1252" && (!certain || utf8.Valid(body)) {
		return ""
	}
	return name
}
