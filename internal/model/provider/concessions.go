package provider

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// A concession is a change to requests that a refusal calls for.
type concession struct {
	// about and verdict are expressions that the refusal must match.
	about, verdict string
	gain, lose     catalog.Traits
	note           string
	// passing says that the fault is this conversation's, and not the model's.
	passing bool

	ceiling int
	tools   []model.Tool
}

const unsupported = `support|unknown|unrecogni[sz]ed|unexpected|not (permitted|allowed|accept|available|enabled|an? )|n't (accept|allow|take)|` +
	`extra(neous)? (input|field|key|param|arg)|additional propert|invalid (content type|param|arg|field|value)|deprecated|disabled|verified|text.only|only text|cannot (accept|handle|be used)`

// concessions has the more particular first.
var concessions = []concession{
	{about: `stream.?options|include_usage`, gain: catalog.NoStreamOptions, note: "refuses stream_options, so usage may be estimated"},
	{about: `tools with reasoning`, gain: catalog.ToolsNoEffort, note: `cannot reason beside tools on this API, so it does not; api = "responses" under [model] has both`},
	{about: `use .?max_completion_tokens`, gain: catalog.CompletionTokens, note: "refuses max_tokens, so it gets max_completion_tokens"},
	{about: `max_completion_tokens`, verdict: `unknown|unrecogni|unsupported param|not permitted|extra`, lose: catalog.CompletionTokens, note: "refuses max_completion_tokens, so it gets max_tokens"},
	{about: `citation`, lose: catalog.Citations, passing: true, note: "refuses citations here, so it gets only the text of PDFs"},
	{about: `\bdocuments?\b|pdf|\bfile\b|_file|file_`, verdict: unsupported, gain: catalog.NoDocuments, note: "takes no documents, so they go as text or are left out"},
	{about: `image|\bvision|multi.?modal`, verdict: unsupported, gain: catalog.TextOnly, note: "takes no images, so they are left out"},
	{about: `temperature`, gain: catalog.FixedSampling, note: "refuses the temperature, so none is sent"},
	{about: `thinking.type.enabled|budget_tokens`, verdict: unsupported, gain: catalog.Adaptive, lose: catalog.AlsoBudget, note: "takes no budget for thinking, so it gets an effort"},
	{about: `adaptive`, verdict: unsupported + `|does not match`, lose: catalog.Adaptive, note: "has no adaptive thinking, so it gets a budget"},
	{about: `reasoning.summar`, gain: catalog.NoSummary, note: "will not show its reasoning"},
	{about: `must be passed back|reasoning_content.{0,20}(missing|required)|missing.{0,20}reasoning_content`, gain: catalog.ReturnsReasoning, note: "wants its reasoning back with every reply, and now gets it"},
	{about: `thought.signature`, verdict: `missing`, gain: catalog.SignsCalls, note: "wants every call signed, so those of other models are marked as such"},
	{about: `reasoning_(content|details)|encrypted.content`, verdict: `support|unknown|unrecogni|not permitted|extra`, gain: catalog.NoPastReasoning, note: "takes no earlier reasoning back, so it is left out"},
	{about: `signature|encrypted.content|thinking.{1,3}block|type .reasoning|\brs_`, gain: catalog.NoPastReasoning, passing: true, note: "refuses this conversation's earlier reasoning, so it is left out"},
	{about: `effort|reasoning|thinking|output.?config`, verdict: unsupported, gain: catalog.NoEffort, note: "refuses the effort, so none is sent"},
	{about: `cach(e.?point|e_control|ing)`, lose: catalog.CachePoints, note: "refuses cache points, so none are sent"},
	{about: `role .user. after role .tool`, gain: catalog.ReplyAfterTools, note: "takes no prompt right after a tool's result, so a short reply is put between"},
	{about: `tool call id.*length of 9`, gain: catalog.ShortIDs, note: "takes only ids of nine characters, so calls are renumbered"},
	{about: `property keys? should match`, gain: catalog.PlainKeys, note: "takes only plain names of arguments, so others are renamed for it"},
	{about: `\bstream(ing)?\b`, verdict: unsupported + `|must be false`, gain: catalog.NoStreaming, note: "refuses to stream, so its replies come whole"},
	{about: `responses api|api.responses.write`, gain: catalog.ChatOnly, note: "refuses the Responses API, so it gets Chat Completions"},
}

// concede returns what to change after a refusal, or nil.
func concede(l *line, req *legal.Result, failure *model.Error, ownLimit bool, useless []concession) *concession {
	said := failure.Said
	if failure.Kind == model.Overflow || failure.Kind == model.Throttled || failure.Down {
		if !ownLimit {
			return nil
		}
		return reserveLess(l.Plan(req).MaxTokens, failure)
	}
	if c := lowerLimit(l.Plan(req).MaxTokens, failure); c != nil {
		return c
	}
	// A refusal of a schema can quote any word.
	tool := refusedTool(req.Tools, said)
	for _, c := range concessions {
		tried := slices.ContainsFunc(useless, func(u concession) bool { return u.note == c.note })
		if !tried && (tool == nil || c.gain == catalog.PlainKeys) && c.changes(l) && c.applies(l, req, said) && wire.Says(said, c.about) && wire.Says(said, c.verdict) {
			return &c
		}
	}
	if tool == nil || !failure.Invalid {
		return nil
	}
	return &concession{tools: []model.Tool{*tool}, note: fmt.Sprintf("refuses the tool %s, so it is left out: %s", tool.Name, failure.Message)}
}

func (c *concession) changes(l *line) bool {
	known := func(r model.Tool) bool { return r.Name == c.tools[0].Name && bytes.Equal(r.Schema, c.tools[0].Schema) }
	return l.Traits&^c.lose|c.gain != l.Traits || c.ceiling != 0 && c.ceiling != l.Ceiling || c.tools != nil && !slices.ContainsFunc(l.refused, known)
}

// applies rules out a thing that the request did not have, and a fault of one file.
func (c *concession) applies(l *line, req *legal.Result, said string) bool {
	oneFile := func() bool {
		return wire.Says(said, `\bformat|size|dimension|pixel|corrupt|decod|valid (image|pdf)|pages|password|encrypt|mime|media.type|unsupported (image|file)\b[^ ]`)
	}
	switch c.gain {
	case catalog.TextOnly:
		return holds(req.Messages, pluginapi.ImageBlock) && !oneFile()
	case catalog.NoDocuments:
		return holds(req.Messages, pluginapi.DocumentBlock) && !oneFile()
	case catalog.FixedSampling:
		return l.Temperature != nil
	case catalog.ChatOnly:
		return l.API == "" && l.Target().Reasoning == legal.ReasoningItems
	case catalog.NoEffort:
		return l.Effort != "" || l.ReasoningTokens > 0
	}
	return !c.passing || holds(req.Messages, pluginapi.ReasoningBlock) || holds(req.Messages, pluginapi.DocumentBlock)
}

func holds(messages []pluginapi.Message, kind pluginapi.BlockType) bool {
	is := func(b pluginapi.Block) bool { return b.Type == kind }
	return slices.ContainsFunc(messages, func(m pluginapi.Message) bool {
		return slices.ContainsFunc(m.Content, func(b pluginapi.Block) bool { return is(b) || slices.ContainsFunc(b.Content, is) })
	})
}

// reserveLess has our own default limit on a reply give way, where it is that
// which does not fit the context or the quota.
func reserveLess(sent int, failure *model.Error) *concession {
	switch said := strings.ReplaceAll(failure.Said, ",", ""); {
	case sent <= safeOutput:
	case wire.Says(said, `(fewer|lower|smaller) max_\w*tokens|too large.*per.min`):
		return &concession{ceiling: safeOutput, note: fmt.Sprintf("has no quota for replies of %d tokens, so their limit is %d; max_tokens under [model] sets another", sent, safeOutput)}
	case failure.Kind == model.Overflow && wire.Says(said, fmt.Sprintf(`\b%d\b|reduce`, sent)) && wire.Says(said, `max_\w*tokens|completion|output`):
		return &concession{ceiling: safeOutput, passing: true}
	}
	return nil
}

// lowerLimit finds the limit on a reply that a refusal names.
func lowerLimit(sent int, failure *model.Error) *concession {
	const least = 256
	said := strings.ReplaceAll(failure.Said, ",", "")
	if !failure.Invalid || !wire.Says(said, `max.?(\w+.)?tokens|(output|completion|maximum) tokens|max_gen_len`) || wire.Says(said, `budget`) {
		return nil
	}
	ceiling := 0
	for _, digits := range regexp.MustCompile("[ `'\\[(=]\\d+\\b").FindAllString(said, -1) {
		if n, _ := strconv.Atoi(digits[1:]); n >= least && n < sent && n != 400 { // that one is a status
			ceiling = max(ceiling, n)
		}
	}
	if ceiling == 0 && sent > safeOutput && wire.Says(said, `too (large|high|big)|exceed|range`) {
		ceiling = safeOutput
	}
	if ceiling == 0 {
		return nil
	}
	return &concession{ceiling: ceiling, note: fmt.Sprintf("writes at most %d tokens, so that is the limit on a reply", ceiling)}
}

// refusedTool returns the tool that a refusal names, by its place or its name.
func refusedTool(tools []model.Tool, said string) *model.Tool {
	if place := regexp.MustCompile(`\btools(?:\[0\]\.function_declarations)?[.\[](\d+)`).FindStringSubmatch(said); place != nil {
		if i, _ := strconv.Atoi(place[1]); i < len(tools) && !wire.Says(said, `cache`) {
			return &tools[i]
		}
	}
	for i, tool := range tools {
		if wire.Says(said, `schema|parameters`) && wire.Says(said, `(function|tool) .?`+regexp.QuoteMeta(strings.ToLower(tool.Name))+`(\W|$)`) {
			return &tools[i]
		}
	}
	return nil
}
