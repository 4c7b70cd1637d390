// Command fetch makes HTTP requests to the hosts that its entry grants, and
// gives pages as text.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/excerpt"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	// The default is well above the offloader's threshold: searching a stored
	// page is cheaper than paging through it.
	MaxAnswerTokens int `json:"max_answer_tokens" default:"25000" minimum:"200" description:"The size of the longest answer."`
}

type args struct {
	URL      string            `json:"url"`
	Method   string            `json:"method,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	Body     string            `json:"body,omitempty"`
	Raw      bool              `json:"raw,omitempty" description:"Keep HTML."`
	Offset   int               `json:"offset,omitempty" minimum:"0"`
	Encoding string            `json:"encoding,omitempty"`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, c config) error {
	p.Description = "Makes HTTP requests to the granted hosts, and gives pages as text."
	pluginapi.AddTool(p, "fetch", "Make an HTTP request. Pages come back as Markdown, PDFs as text.", c.fetch)
	p.SetEffect("fetch", pluginapi.Reads, "method", "body")
	p.SetDefaults("fetch", pluginapi.Default{Argument: "method", Value: []byte(`"POST"`), With: "body"}, pluginapi.Default{Argument: "method", Value: []byte(`"GET"`)})
	return nil
})

func (c config) fetch(call *pluginapi.Call, a args) (pluginapi.Reply, error) {
	request := newRequest(a)
	if a.Offset > 0 && request.Method != "GET" { //nolint:usestdlibvars // net/http would make the module much larger
		return pluginapi.Reply{}, errors.New("offset is for GET only, because it sends the request again")
	}
	if _, err := textenc.Named(cmp.Or(a.Encoding, "utf-8")); err != nil {
		return pluginapi.Reply{}, err
	}
	response := call.HTTP(request)
	failed := response.Status >= 400
	reply := pluginapi.Reply{IsError: &failed}
	name := fileName(request.URL, response)
	if image, ok := excerpt.Image(response.Body); ok && !failed && len(image.Data) <= excerpt.MaxImage {
		reply.Content = []pluginapi.Block{image}
		return reply, nil
	}
	if workbook, ok := excerpt.Workbook(response.Body, name); ok && !failed && call.WholeUpTo > 0 {
		reply.Content = []pluginapi.Block{workbook}
		return reply, nil
	}
	text, encoding, err := bodyText(response, a, max(call.WholeUpTo, maxUnpacked))
	switch {
	case err != nil:
		failed, text = true, err.Error()
	case a.Offset > 0, len(text) > call.WholeUpTo-excerpt.NoteBytes:
		text, name = c.page(text, a.Offset, request.Method), ""
	}
	// A plain success has no status line, and the status of data is a block of
	// its own, so that a JSON body stays JSON.
	switch {
	case response.Status == 200 && text != "":
	case text != "" && !failed && call.WholeUpTo > 0:
		reply.Content = append(reply.Content, pluginapi.Text(statusLine(response)))
	default:
		text = strings.TrimSpace(statusLine(response) + "\n" + text)
	}
	reply.Content = append(reply.Content, pluginapi.Block{Type: pluginapi.TextBlock, Text: text, Name: name})
	if note := encoding.Note(); note != "" {
		reply.Content = append(reply.Content, pluginapi.Text(note))
	}
	return reply, nil
}

// fileName is the name that a browser would save the body under.
func fileName(address string, response pluginapi.HTTPResponse) string {
	if _, parameters, _ := mime.ParseMediaType(response.Headers["content-disposition"]); parameters["filename"] != "" {
		return path.Base(parameters["filename"])
	}
	if parsed, err := url.Parse(address); err == nil && strings.Trim(parsed.Path, "/") != "" {
		return path.Base(parsed.Path)
	}
	return ""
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

// page cuts text to the cap, from an offset in bytes.
func (c config) page(text string, offset int, method string) string {
	if offset > 0 && offset >= len(text) {
		return fmt.Sprintf("[the text ends at offset %d]", len(text))
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	const noteTokens = 40
	rest := []byte(text[offset:min(len(text), offset+utf8.UTFMax*c.MaxAnswerTokens)])
	shown := excerpt.Head(rest, c.MaxAnswerTokens-noteTokens)
	if offset+len(shown) == len(text) {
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
