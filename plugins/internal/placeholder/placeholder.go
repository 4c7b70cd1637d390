// Package placeholder stores content as artifacts, and writes the text that
// stands in for it. The frame of that text is the one that Strands uses.
package placeholder

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// Tool is the name of the tool that reads stored content back.
const Tool = "retrieve_offloaded_content"

const (
	opening  = "[Offloaded: "
	guidance = "Too large to show. Do not guess: ask " + Tool + " for just what this preview lacks.\n"
	listHead = "\n[Stored references:]\n"

	// Servers that answer with a block for each record would get a list of
	// references longer than any preview, and no query could span the records.
	maxTextBlocks = 10
)

// Preview describes a text that is over the budget, within that budget.
type Preview func(text string, budget int) string

// HeadAndTail is the Preview for any text.
func HeadAndTail(text string, budget int) string {
	title := "Text, " + clip.Count(clip.Lines(text), "line") + ":\n"
	if !clip.Fits(title, budget/2) {
		return clip.Short(text, budget)
	}
	return title + clip.Middle(text, budget-tokens.Text(title))
}

// Offload stores each block under key and its index, and returns the content to
// use in their place, or nil if it stored none. A block that cannot be stored
// stays, and costs a warning.
func Offload(c *pluginapi.Call, key string, content []pluginapi.Block, budget int, preview Preview) []pluginapi.Block {
	total := 0
	for _, b := range content {
		total += b.Tokens
	}
	var stored []storedBlock
	var kept []pluginapi.Block
	for i, b := range joinManyTexts(c, content) {
		if b.Size == 0 || !IsText(b) && b.Type != pluginapi.ImageBlock && b.Type != pluginapi.DocumentBlock {
			kept = append(kept, b)
			continue
		}
		reference, err := c.SaveArtifact(key+"_"+strconv.Itoa(i), ContentType(b), b.Handle)
		if err != nil {
			c.Warn("could not store a large block (" + Label(b) + "), so it stays in the conversation: " + err.Error())
			kept = append(kept, b)
			continue
		}
		stored = append(stored, storedBlock{Block: b, reference: reference, label: Label(b)})
	}
	if len(stored) == 0 {
		return nil
	}
	addPreviews(c, stored, budget, preview)
	return append([]pluginapi.Block{pluginapi.Text(frame(len(content), total, stored))}, kept...)
}

type storedBlock struct {
	pluginapi.Block
	reference, label, preview string
}

func joinManyTexts(c *pluginapi.Call, content []pluginapi.Block) []pluginapi.Block {
	others := slices.DeleteFunc(slices.Clone(content), IsText)
	if len(content)-len(others) <= maxTextBlocks {
		return content
	}
	text, err := c.Text(content)
	if err != nil {
		return content
	}
	handle, err := c.Put([]byte(text))
	if err != nil {
		return content
	}
	return append([]pluginapi.Block{{Type: pluginapi.TextBlock, Handle: handle, Size: len(text), Tokens: tokens.Text(text)}}, others...)
}

// addPreviews shares out the budget, smallest block first, so that the larger
// ones get what the small ones leave.
func addPreviews(c *pluginapi.Call, stored []storedBlock, budget int, preview Preview) {
	var readable []*storedBlock
	for i := range stored {
		if !Binary(ContentType(stored[i].Block)) {
			readable = append(readable, &stored[i])
		}
	}
	slices.SortStableFunc(readable, func(a, b *storedBlock) int { return cmp.Compare(a.Tokens, b.Tokens) })
	for i, s := range readable {
		title := ""
		if len(stored) > 1 {
			title = s.reference + ":\n"
		}
		overhead := tokens.Text(title + "\n\n")
		text, err := s.read(c, budget/(len(readable)-i)-overhead, preview)
		if err != nil {
			c.Log("no preview of " + s.reference + ": " + err.Error())
		} else if text != "" {
			s.preview = title + text
			budget -= overhead + tokens.Text(text)
		}
	}
}

// read returns the block's preview, and completes its label.
func (s *storedBlock) read(c *pluginapi.Call, budget int, preview Preview) (string, error) {
	budget = max(budget, 0)
	text, ok, err := ReadText(c, pluginapi.Artifact{Handle: s.Handle, Size: s.Size, ContentType: ContentType(s.Block)})
	switch {
	case err != nil || !ok && !IsText(s.Block):
		return "", err
	case !ok:
		return Excerpt(c, s.Block, budget)
	case s.Type == pluginapi.TextBlock:
		s.label = "text, " + clip.Number(utf8.RuneCountInString(text)) + " chars"
	case s.Type == pluginapi.DocumentBlock && strings.Contains(text, "\uFFFD"):
		s.label += ", not UTF-8: \uFFFD marks unreadable characters"
	}
	if clip.Fits(text, budget) {
		return text, nil
	}
	return preview(text, budget), nil
}

func frame(blocks, total int, stored []storedBlock) string {
	text := opening + strconv.Itoa(blocks) + " blocks, ~" + clip.Number(total) + " tokens]\n" + guidance
	var list []string
	for _, s := range stored {
		if s.preview != "" {
			text += "\n" + strings.TrimRight(s.preview, "\n") + "\n"
		}
		list = append(list, "  "+s.reference+" ("+s.label+")")
	}
	return text + listHead + strings.Join(list, "\n")
}

// WithoutPreview returns a placeholder with only its frame, or false if the
// block is not a placeholder.
func WithoutPreview(c *pluginapi.Call, b pluginapi.Block) (string, bool) {
	if b.Type != pluginapi.TextBlock || b.Size > MaxText {
		return "", false
	}
	if start, err := c.Read(b.Handle, 0, len(opening)); err != nil || string(start) != opening {
		return "", false
	}
	text, err := c.Text([]pluginapi.Block{b})
	list := strings.LastIndex(text, listHead)
	if err != nil || list < 0 {
		return "", false
	}
	header, _, _ := strings.Cut(text, "\n")
	return header + "\n" + guidance + text[list:], true
}
