// Command fetch makes HTTP requests to the hosts that its entry grants, and
// gives pages as text.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/agenthost/agenthost/internal/excerpt"
	"github.com/agenthost/agenthost/internal/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	// The default is well above the offloader's threshold: searching a stored
	// page is cheaper than paging through it.
	MaxAnswerTokens int `json:"max_answer_tokens" default:"25000" minimum:"200" description:"The size of the longest answer."`
}

type args struct {
	URL     string            `json:"url"`
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	Raw     bool              `json:"raw,omitempty" description:"Keep HTML."`
	Offset  int               `json:"offset,omitempty" minimum:"0"`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, c config) error {
	p.Description = "Makes HTTP requests to the granted hosts, and gives pages as text."
	pluginapi.AddTool(p, "fetch", "Make an HTTP request. Pages come back as Markdown.", c.fetch)
	return nil
})

func (c config) fetch(call *pluginapi.Call, a args) (pluginapi.Reply, error) {
	request := newRequest(a)
	if a.Offset > 0 && request.Method != "GET" { //nolint:usestdlibvars // net/http would make the module much larger
		return pluginapi.Reply{}, errors.New("offset is for GET only, because it sends the request again")
	}
	response := call.HTTP(request)
	failed := response.Status >= 400
	reply := pluginapi.Reply{IsError: &failed}
	if image, ok := excerpt.Image(response.Body); ok && !failed && len(image.Data) <= excerpt.MaxImage {
		reply.Content = []pluginapi.Block{image}
		return reply, nil
	}
	text, readable := bodyText(response, a.Raw)
	if readable {
		text = c.page(text, a.Offset, request.Method)
	}
	// A plain success has no status line, so that a JSON body stays JSON.
	if response.Status != 200 || text == "" {
		text = strings.TrimSpace(statusLine(response) + "\n" + text)
	}
	failed = failed || !readable
	reply.Content = []pluginapi.Block{pluginapi.Text(text)}
	return reply, nil
}

func newRequest(a args) pluginapi.HTTPRequest {
	request := pluginapi.HTTPRequest{URL: strings.TrimSpace(a.URL), Method: "GET", Body: []byte(a.Body)}
	if !strings.Contains(request.URL, "://") {
		request.URL = "https://" + request.URL
	}
	request.Headers = map[string]string{"user-agent": "agenthost-fetch"}
	if a.Body != "" {
		request.Method = "POST"
	}
	if start := strings.TrimSpace(a.Body); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		request.Headers["content-type"] = "application/json"
	}
	for name, value := range a.Headers {
		request.Headers[strings.ToLower(name)] = value
	}
	request.Method = strings.ToUpper(cmp.Or(a.Method, request.Method))
	return request
}

func statusLine(response pluginapi.HTTPResponse) string {
	line := "HTTP " + strconv.Itoa(response.Status)
	for _, name := range []string{"location", "retry-after"} {
		if value := response.Headers[name]; value != "" {
			line += fmt.Sprintf("; %s: %.500s", name, value)
		}
	}
	return line
}

// bodyText returns a body as text, or else says what it is.
func bodyText(response pluginapi.HTTPResponse, raw bool) (text string, readable bool) {
	body, contentType := response.Body, response.Headers["content-type"]
	mediaType, _, _ := mime.ParseMediaType(contentType)
	encoding, mark, marked := textenc.Marked(body)
	if !marked {
		// Where nothing is declared, this library only ever guesses Windows-1252.
		if _, name, certain := charset.DetermineEncoding(body, contentType); certain || name != "windows-1252" {
			encoding, _ = textenc.Named(name)
		} else {
			encoding = textenc.Guess(body, textenc.Encoding{})
		}
	}
	decoded := encoding.Decode(body[mark:])
	head := decoded[:min(len(decoded), 1024)]
	if bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("%PDF-")) {
		return fmt.Sprintf("The response is %d bytes of %.100s, which cannot be shown as text.", len(body), cmp.Or(mediaType, "binary data")), false
	}
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml" ||
		mediaType == "" && bytes.Contains(bytes.ToLower(head), []byte("<html"))
	if isHTML && !raw {
		return markdown(decoded), true
	}
	return string(decoded), true
}

// page cuts text to the cap, from an offset in bytes.
func (c config) page(text string, offset int, method string) string {
	if offset > 0 && offset >= len(text) {
		return fmt.Sprintf("[the text ends at offset %d]", len(text))
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	const noteTokens = 40
	rest := []byte(text[offset:])
	shown := excerpt.Head(rest, c.MaxAnswerTokens-noteTokens)
	if len(shown) == len(rest) {
		return text[offset:]
	}
	if end := bytes.LastIndexByte(shown, '\n'); end > len(shown)/2 {
		shown = shown[:end+1]
	}
	how := fmt.Sprintf("more: offset=%d", offset+len(shown))
	if method != "GET" {
		how = "ask the server for less, as only a GET can be continued"
	}
	return fmt.Sprintf("%s\n[cut at %d of %d bytes; %s]", shown, offset+len(shown), len(text), how)
}

func main() {}
