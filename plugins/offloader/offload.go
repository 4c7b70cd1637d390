package main

import (
	"cmp"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/csvtable"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// maxProseTokens is the largest attachment that is sent whole if it is no table
// or JSON: prose is there to be read.
const maxProseTokens = 20_000

var textFormats = []string{"txt", "csv", "md", "html"}

// storage stores the blocks of one call.
type storage struct {
	*pluginapi.Call
	// hasSQL says that the model has a tool for tables, which serves it better than jq.
	hasSQL bool
	// described says that tables have been.
	described bool
	encodings map[int]string
	registry  *tables.Registry
}

func newStorage(c *pluginapi.Call) *storage {
	return &storage{Call: c, hasSQL: c.Request != nil && slices.Contains(c.Request.Tools, tables.Tool)}
}

// leaves reports whether a block is one that only the SQL plugin can describe.
func (s *storage) leaves(b pluginapi.Block) bool { return s.hasSQL && b.Format == "xlsx" }

func (s *storage) preview(item *placeholder.Item, text string, budget int) string {
	if len(text) > largeContent { // a guest's collector, once begun, slows every step
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(heapGoal))
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
	}
	note, description := tables.Note{}, ""
	if s.hasSQL {
		note, description = s.describeTables(item, text, budget)
	}
	if note.Encoding = s.encodings[item.Handle]; note.Encoding != "" || note.Tables != nil {
		item.Note = note.String()
	}
	switch {
	case item.Advice != "":
		return description
	case description != "":
		description += "\n"
	}
	if budget -= tokens.Text(description); clip.Fits(text, budget) {
		return description + text
	}
	return description + preview(text, budget)
}

func (s *storage) describeTables(item *placeholder.Item, text string, budget int) (tables.Note, string) {
	set, err := tables.Read(item.Name, text)
	if err == nil && s.registry == nil {
		s.registry, err = tables.NewRegistry(s.Call)
	}
	if err != nil {
		return tables.Note{}, clip.Short("This is no table: "+err.Error()+".", budget/2)
	}
	if set.Partial && len(set.Tables) == 1 && set.Tables[0].Rows == 1 {
		set.Tables = nil // one object, which its outline describes
	}
	note := s.registry.Register(set, unsafe.Slice(unsafe.StringData(text), len(text)))
	if len(set.Tables) == 0 || set.Partial {
		return note, set.Describe(budget / 4)
	}
	item.Advice, s.described = tables.Advice(s.Call), true
	return note, set.Describe(budget)
}

func (cfg config) offloadResult(c *pluginapi.Call) (pluginapi.Reply, error) {
	budget := cfg.previewBudget(cfg.limit(c.Tool.Name))
	if own := cfg.Tools[c.Tool.Name].PreviewTokens; own != nil {
		budget = *own
	}
	s := newStorage(c)
	var content, kept []pluginapi.Block
	s.encodings, content, kept = tables.Encodings(c, c.Result.Content)
	for _, b := range content {
		if s.leaves(b) {
			kept = append(kept, b)
		}
	}
	stored := placeholder.Offload(c, c.Tool.ID, slices.DeleteFunc(content, s.leaves), budget, s.preview)
	if stored == nil {
		return pluginapi.Reply{}, nil
	}
	return pluginapi.Reply{Content: append(stored, kept...)}, nil
}

// offloadPrompt stores the largest blocks only, so that the question beside an
// attachment stays as it was typed.
func (cfg config) offloadPrompt(c *pluginapi.Call) (pluginapi.Reply, error) {
	limit := *cfg.MaxPromptTokens
	budget := cfg.previewBudget(limit)
	return offloadLargest(c, budget, func(b pluginapi.Block, promptTokens int) bool { return promptTokens > limit && b.Tokens > budget }), nil
}

// offloadAttachments stores attached data as it would a tool's result, and other
// text only if it is long, or would crowd the model's context.
func (cfg config) offloadAttachments(c *pluginapi.Call) (pluginapi.Reply, error) {
	longest := maxProseTokens
	if c.Request != nil && c.Request.ContextTokens > 0 {
		longest = min(longest, c.Request.ContextTokens/2)
	}
	return offloadLargest(c, cfg.previewBudget(cfg.MaxResultTokens), func(b pluginapi.Block, _ int) bool {
		return b.Type == pluginapi.DocumentBlock && slices.Contains(textFormats, b.Format) && b.Tokens > cfg.MaxResultTokens && (b.Tokens > longest || isData(c, b))
	}), nil
}

// isData goes by a document's name or, as spreadsheets save tables as .txt too, by its start.
func isData(c *pluginapi.Call, b pluginapi.Block) bool {
	if _, format := tables.SplitName(b.Name); format != "" || !strings.EqualFold(path.Ext(b.Name), ".txt") {
		return format != "" || b.Format == "csv"
	}
	start, err := c.Read(b.Handle, 0, largeContent)
	found := csvtable.Find(string(start))
	return err == nil && found != nil && found.Header != nil
}

// offloadLargest offers the prompt's blocks to wanted, the largest first, with the size that the prompt has by then.
func offloadLargest(c *pluginapi.Call, budget int, wanted func(b pluginapi.Block, promptTokens int) bool) (reply pluginapi.Reply) {
	blocks, size := c.Message.Content, c.Message.Tokens
	s := newStorage(c)
	s.encodings, _, _ = tables.Encodings(c, blocks)
	parts := make([][]pluginapi.Block, len(blocks))
	largestFirst := make([]int, len(blocks))
	for i := range blocks {
		parts[i], largestFirst[i] = blocks[i:i+1], i
	}
	slices.SortStableFunc(largestFirst, func(a, b int) int { return cmp.Compare(blocks[b].Tokens, blocks[a].Tokens) })
	for _, i := range largestFirst {
		if s.leaves(blocks[i]) || !wanted(blocks[i], size) {
			continue
		}
		if stored := placeholder.Offload(c, "prompt_"+strconv.Itoa(i), parts[i], budget, s.preview); stored != nil {
			parts[i], size = stored, size-blocks[i].Tokens+tokens.Blocks(stored)
			reply.Content = slices.Concat(parts...)
		}
	}
	if s.described {
		reply.Content = tables.QuestionLast(c, reply.Content)
	}
	return reply
}
