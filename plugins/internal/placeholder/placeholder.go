// Package placeholder stores content as artifacts, and writes the text that
// stands in for it. The frame of that text is the one that Strands uses.
package placeholder

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// Tool is the name of the tool that reads stored content back.
const Tool = "retrieve_offloaded_content"

const (
	opening  = "[Offloaded: "
	tooLarge = "Too large to show. "
	listHead = "\n[Stored references:]\n"
	// referenceTokens is about what a reference takes.
	referenceTokens = 20

	// Servers that answer with a block for each record would get a list of
	// references longer than any preview, and no query could span the records.
	maxTextBlocks = 10
)

// Item is a block on its way into storage.
type Item struct {
	pluginapi.Block
	// Note is kept with the artifact.
	Note string
	// Advice, if set, tells the model of a better way to this block than Tool.
	Advice string

	reference, label, preview string
}

// Preview describes the text of an item within a budget.
type Preview func(item *Item, text string, budget int) string

// Ends is the Preview for any text.
func Ends(_ *Item, text string, budget int) string {
	if clip.Fits(text, budget) {
		return text
	}
	return HeadAndTail(text, budget)
}

// HeadAndTail shows the ends of a text that is over the budget.
func HeadAndTail(text string, budget int) string {
	title := "Text, " + clip.Count(clip.Lines(text), "line") + ":\n"
	if !clip.Fits(title, budget/2) {
		return clip.Short(text, budget)
	}
	return title + clip.Middle(text, budget-tokens.Text(title))
}

// Offload stores each block under key and its index, and returns
// the content to use in their place, or nil if it stored none. A block that
// cannot be stored stays, and costs a warning.
func Offload(c *pluginapi.Call, key string, content []pluginapi.Block, budget int, preview Preview) []pluginapi.Block {
	total := 0
	for _, b := range content {
		total += b.Tokens
	}
	var items, storable, stored []*Item
	for _, b := range joinManyTexts(c, content) {
		item := &Item{Block: b, label: Label(b)}
		if items = append(items, item); b.Size > 0 && (IsText(b) || b.Type == pluginapi.ImageBlock || b.Type == pluginapi.DocumentBlock) {
			storable = append(storable, item)
		}
	}
	addPreviews(c, storable, budget, preview)
	var kept []pluginapi.Block
	for i, item := range items {
		var err error
		if slices.Contains(storable, item) {
			item.reference, err = c.SaveArtifactAs(pluginapi.ArtifactInfo{Key: key + "_" + strconv.Itoa(i), ContentType: ContentType(item.Block), File: item.Name, Note: item.Note}, item.Handle)
		}
		if err != nil {
			c.Warn("could not store a large block (" + Label(item.Block) + "), so it stays in the conversation: " + err.Error())
		}
		if item.reference == "" {
			kept = append(kept, item.Block)
		} else {
			stored = append(stored, item)
		}
	}
	if len(stored) == 0 {
		return nil
	}
	return append([]pluginapi.Block{pluginapi.Text(frame(len(content), total, stored))}, kept...)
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
func addPreviews(c *pluginapi.Call, items []*Item, budget int, preview Preview) {
	readable := slices.DeleteFunc(slices.Clone(items), func(item *Item) bool { return Binary(ContentType(item.Block)) })
	slices.SortStableFunc(readable, func(a, b *Item) int { return cmp.Compare(a.Tokens, b.Tokens) })
	overhead := 1
	if len(items) > 1 {
		overhead += referenceTokens
	}
	for i, item := range readable {
		var err error
		if item.preview, err = item.read(c, budget/(len(readable)-i)-overhead, preview); err != nil {
			c.Log("no preview of " + item.label + ": " + err.Error())
		}
		if item.preview != "" {
			budget -= overhead + tokens.Text(item.preview)
		}
	}
}

// read returns the block's preview, and completes its label.
func (s *Item) read(c *pluginapi.Call, budget int, preview Preview) (string, error) {
	budget = max(budget, 0)
	text, ok, err := ReadText(c, pluginapi.Artifact{Handle: s.Handle, Size: s.Size, ContentType: ContentType(s.Block)})
	switch {
	case err != nil || !ok && !IsText(s.Block):
		return "", err
	case !ok:
		return Excerpt(c, s.Block, budget)
	case s.Type == pluginapi.TextBlock:
		s.label = "text, " + clip.Number(utf8.RuneCountInString(text)) + " chars"
		if s.Name != "" {
			s.label = shortName(s.Block) + ", " + s.label
		}
	}
	return preview(s, text, budget), nil
}

func frame(blocks, total int, stored []*Item) string {
	var list []string
	previews, advice, needsTool := "", "", false
	for _, s := range stored {
		if s.preview != "" && len(stored) > 1 {
			previews += "\n" + s.reference + ":"
		}
		if s.preview != "" {
			previews += "\n" + strings.TrimRight(s.preview, "\n") + "\n"
		}
		advice, needsTool = cmp.Or(advice, s.Advice), needsTool || s.Advice == "" && s.Size > len(s.preview)
		list = append(list, "  "+s.reference+" ("+s.label+")")
	}
	if needsTool || advice == "" {
		advice = strings.TrimSpace(advice + " Do not guess: ask " + Tool + " for just what this preview lacks.")
	}
	return opening + strconv.Itoa(blocks) + " blocks, ~" + clip.Number(total) + " tokens]\n" + tooLarge + advice + "\n" + previews + listHead + strings.Join(list, "\n")
}

// WithoutPreview returns a placeholder with only its frame and the names of its tables, or false if the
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
	kept := ""
	for i, line := range strings.SplitAfter(text[:list], "\n") {
		if name, _, _ := strings.Cut(line, ","); i == 0 || i == 1 && strings.HasPrefix(line, tooLarge) {
			kept += line
		} else if strings.HasPrefix(line, "Table ") && strings.Count(name, " ") == 1 {
			kept += name + "\n"
		}
	}
	return kept + text[list:], true
}
