package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // for DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	_ "golang.org/x/image/webp"

	"github.com/agenthost/agenthost/pluginapi"
)

var (
	namePattern     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`) })
	documentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9()\[\]-]+( [a-zA-Z0-9()\[\]-]+)*$`) })
)

// Check returns the first rule that the request breaks, for its Protocol and
// Model. It shares no code with the client that it judges.
func (r *Request) Check() error {
	switch {
	case !utf8.Valid(r.Raw):
		return errors.New("the request body is not valid UTF-8")
	case len(r.Messages) == 0 || r.Messages[0].Role != pluginapi.User:
		return errors.New("a conversation must start with a user message")
	case r.Messages[len(r.Messages)-1].Role != pluginapi.User:
		return errors.New("this model does not support assistant message prefill")
	case r.System != "" && blank(r.System):
		return errors.New("the text field in the system prompt is blank")
	}
	c := checker{Request: r, ids: map[string]bool{}, documents: map[string]bool{}}
	for i := range r.Messages {
		if err := c.message(i); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return cmp.Or(c.tools(), c.thinking(), c.settings())
}

type checker struct {
	*Request
	ids, documents map[string]bool
	images         int
}

func (c *checker) claude() bool {
	return c.Protocol == Anthropic || c.Protocol == Bedrock && c.modelIs("claude", "application-inference-profile")
}

func (c *checker) tools() error {
	if len(c.ids) > 0 && len(c.Tools) == 0 && c.Protocol != OpenAI {
		return errors.New("the toolConfig field must be defined when using toolUse and toolResult content blocks")
	}
	names := map[string]bool{}
	for i, t := range c.Tools {
		if !namePattern().MatchString(t.Name) || names[t.Name] {
			return fmt.Errorf("tool name %q is repeated or does not match [a-zA-Z0-9_-]{1,64}", t.Name)
		}
		var schema struct{ Type string }
		if json.Unmarshal(t.Schema, &schema) != nil || schema.Type != "object" {
			return fmt.Errorf("the inputSchema of %s must be a json object whose type is object", t.Name)
		}
		if err := c.schema(i, t); err != nil {
			return err
		}
		names[t.Name] = true
	}
	return nil
}

func (c *checker) thinking() error {
	switch {
	case c.Thinking == 0:
		return nil
	case c.Thinking < 1024 || c.Thinking >= c.MaxTokens:
		return errors.New("thinking.budget_tokens must be at least 1024 and less than max_tokens")
	case c.Temperature != nil && *c.Temperature != 1:
		return errors.New("temperature may only be set to 1 when thinking is enabled")
	}
	var opening *pluginapi.Message
	for i, m := range c.Messages {
		if m.Role == pluginapi.User && len(ids(m, pluginapi.ToolResultBlock)) == 0 {
			opening = nil
		} else if opening == nil {
			opening = &c.Messages[i]
		}
	}
	if opening != nil && opening.Content[0].Type != pluginapi.ReasoningBlock {
		return errors.New("when thinking is enabled, a final assistant turn must start with a thinking block")
	}
	return nil
}

func (c *checker) message(i int) error {
	m := c.Messages[i]
	if m.Role != []pluginapi.Role{pluginapi.User, pluginapi.Assistant}[i%2] {
		return errors.New("a conversation must alternate between user and assistant roles")
	}
	if len(m.Content) == 0 {
		return errors.New("the content field is empty")
	}
	calls, results := ids(m, pluginapi.ToolUseBlock), ids(m, pluginapi.ToolResultBlock)
	var waiting []string
	if i > 0 {
		waiting = ids(c.Messages[i-1], pluginapi.ToolUseBlock)
	}
	toolBlocks := len(calls) + len(results)
	switch {
	case len(results) > len(waiting):
		return errors.New("the number of toolResult blocks exceeds the number of toolUse blocks of previous turn")
	case !slices.Equal(results, waiting):
		return fmt.Errorf("expected toolResult blocks at messages.%d.content for the following Ids, in order: %v", i, waiting)
	case toolBlocks > 0 && toolBlocks < len(m.Content) && c.Protocol == Bedrock && c.modelIs("llama", "mistral"):
		return errors.New("conversation blocks and tool blocks cannot be provided in the same turn")
	case has(m.Content, pluginapi.DocumentBlock) && !has(m.Content, pluginapi.TextBlock):
		return errors.New("a text block must be included when using documents")
	case m.Content[len(m.Content)-1].Type == pluginapi.ReasoningBlock:
		return errors.New("the final block in an assistant message cannot be thinking")
	}
	for j := range m.Content {
		b := &m.Content[j]
		var err error
		switch assistant := m.Role == pluginapi.Assistant; {
		case j < len(results) && b.Type != pluginapi.ToolResultBlock:
			err = errors.New("tool results must come first")
		case b.Type == pluginapi.TextBlock && has(m.Content[:j], pluginapi.ToolUseBlock):
			err = errors.New("text after toolUse: this model does not support assistant message prefill")
		case b.Type == pluginapi.ToolUseBlock && assistant:
			err = c.call(b)
		case b.Type == pluginapi.ReasoningBlock && assistant:
			err = c.reasoning(i, b)
		case b.Type == pluginapi.ToolResultBlock && !assistant:
			err = c.result(b)
		case b.Type == pluginapi.TextBlock || !assistant:
			err = c.content(b)
		default:
			err = fmt.Errorf("an assistant message cannot hold a %s block", b.Type)
		}
		if err != nil {
			return fmt.Errorf("content.%d: %w", j, err)
		}
	}
	return nil
}

func (c *checker) call(b *pluginapi.Block) error {
	switch kimi := c.Protocol == OpenAI && c.modelIs("kimi-k2"); {
	case kimi && b.ID != fmt.Sprintf("functions.%s:%d", b.Name, len(c.ids)):
		return fmt.Errorf("the id %q would mislead this model", b.ID)
	case kimi:
	case c.Protocol == OpenAI && c.modelIs("mistral") && (len(b.ID) != 9 || strings.ContainsAny(b.ID, "_-")):
		return fmt.Errorf("tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", b.ID)
	case !namePattern().MatchString(b.Name) || !namePattern().MatchString(b.ID):
		return fmt.Errorf("name %q or toolUseId %q does not match [a-zA-Z0-9_-]{1,64}", b.Name, b.ID)
	case c.Protocol == OpenAI && len(b.ID) > 40:
		return errors.New("the tool call's id is longer than 40")
	case c.ids[b.ID]:
		return fmt.Errorf("the toolUse blocks contain duplicate Ids: %s", b.ID)
	case !isObject(b.JSON):
		return errors.New("invalid tool call arguments: provide a json object for the field toolUse.input")
	}
	c.ids[b.ID] = true
	return nil
}

func (c *checker) reasoning(message int, b *pluginapi.Block) error {
	signature := ""
	if b.Origin != nil {
		signature = b.Origin.Signature
	}
	switch {
	case !c.claude() && (signature != "" || len(b.Data) > 0):
		return errors.New("this model doesn't support the signature field")
	case !c.claude() || len(b.Data) > 0:
		return nil
	case signature == "":
		return errors.New("thinking.signature: field required")
	case strings.HasPrefix(signature, "signed-") && signature != c.Sign(message, b.Text):
		// Any other signature was scripted as a raw event.
		return errors.New("invalid signature in thinking block: it is bound to a different conversation")
	}
	return nil
}

func (c *checker) result(b *pluginapi.Block) error {
	if len(b.Content) == 0 {
		return errors.New("the toolResult's content is empty")
	}
	for i := range b.Content {
		inner := &b.Content[i]
		switch {
		case inner.Type == pluginapi.JSONBlock && isObject(inner.JSON):
			continue
		case inner.Type == pluginapi.JSONBlock:
			return errors.New("provide a json object for the field toolResult.content.json")
		case inner.Type != pluginapi.TextBlock && !c.claude() && (c.Protocol != Bedrock || !c.modelIs("nova")):
			return fmt.Errorf("this model doesn't support %s blocks in tool results", inner.Type)
		}
		if err := c.content(inner); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) content(b *pluginapi.Block) error {
	switch b.Type {
	case pluginapi.TextBlock:
		if blank(b.Text) {
			return errors.New("the text field in the ContentBlock object is blank")
		}
		return nil
	case pluginapi.ImageBlock:
		return c.image(b)
	case pluginapi.DocumentBlock:
		return c.document(b)
	}
	return fmt.Errorf("a %q block is not allowed here", b.Type)
}

func (c *checker) image(b *pluginapi.Block) error {
	c.images++
	size, format, _ := image.DecodeConfig(bytes.NewReader(b.Data))
	switch {
	case c.Protocol == Bedrock && c.modelIs("llama3-3", "nova-micro", "text-only"):
		return errors.New("this model doesn't support the image content block that you provided")
	case c.modelIs("deepseek-chat", "text-only"):
		return errors.New("unknown variant `image_url`, expected `text`")
	case c.images > 20:
		return errors.New("too many images: the most is 20")
	case len(b.Data) == 0 || len(b.Data) > 3_750_000 && c.Protocol != OpenAI:
		return errors.New("the image is empty or exceeds 3.75 MB")
	case !slices.Contains([]string{"png", "jpeg", "gif", "webp"}, b.Format) || format != b.Format:
		return fmt.Errorf("the image format %q is unknown or does not match the data", b.Format)
	case size.Width > 8000 || size.Height > 8000:
		return errors.New("an image dimension exceeds 8000 pixels")
	}
	return nil
}

func (c *checker) document(b *pluginapi.Block) error {
	formats := []string{"pdf"}
	if c.Protocol == Bedrock {
		formats = append(formats, "csv", "doc", "docx", "xls", "xlsx", "html", "txt", "md")
	}
	switch {
	case !slices.Contains(formats, b.Format):
		return fmt.Errorf("the document format %q is not supported", b.Format)
	case len(b.Data) == 0:
		return errors.New("the document is empty")
	case c.claude() && b.Format == "pdf" && bytes.Contains(b.Data, []byte("/Encrypt")):
		return errors.New("the PDF specified is password protected")
	case c.Protocol != Bedrock:
	case len(c.documents) == 5 || len(b.Data) > 4_500_000 && (b.Format != "pdf" || !c.modelIs("-4-", "nova")):
		return errors.New("there may be 5 documents of up to 4.5 MB")
	case !documentPattern().MatchString(b.Name) || len(b.Name) > 200:
		return fmt.Errorf("the document name %q has characters that are not allowed", b.Name)
	case c.documents[b.Name]:
		return errors.New("messages can't contain duplicate document names")
	}
	c.documents[b.Name] = true
	return nil
}

func ids(m pluginapi.Message, kind pluginapi.BlockType) []string {
	var found []string
	for _, b := range m.Content {
		if b.Type == kind {
			found = append(found, b.ID)
		}
	}
	return found
}

func has(blocks []pluginapi.Block, kind pluginapi.BlockType) bool {
	return slices.ContainsFunc(blocks, func(b pluginapi.Block) bool { return b.Type == kind })
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func isObject(value []byte) bool {
	var fields map[string]json.RawMessage
	return utf8.Valid(value) && json.Unmarshal(value, &fields) == nil && fields != nil
}
