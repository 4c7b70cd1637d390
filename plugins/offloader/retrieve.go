package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/rounds"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// request treats empty values as absent: some models fill in every parameter.
// Each word of a description goes out with every model call.
type request struct {
	Reference    string    `json:"reference"`
	Query        string    `json:"query,omitempty" description:"jq on JSON or CSV: best to count or filter."`
	Pattern      string    `json:"pattern,omitempty" description:"Regex: show matching lines."`
	ContextLines *int      `json:"context_lines"`
	LineRange    lineRange `json:"line_range,omitzero"`
	Offset       int       `json:"offset,omitempty" description:"Bytes to skip."`
	Full         bool      `json:"full,omitempty" description:"Lift the size cap. Costly."`
	Encoding     string    `json:"encoding,omitempty"`
}

type lineRange struct {
	Start int `json:"start,omitempty"`
	End   int `json:"end,omitempty"`
}

func (r request) byLine() bool { return r.Pattern != "" || r.LineRange != lineRange{} }

// leastCap leaves a page room for content beside its note.
const leastCap = 100

func (cfg config) retrieve(c *pluginapi.Call, r request) (pluginapi.Reply, error) {
	block, err := cfg.answer(c, r)
	failed := err != nil
	if failed {
		// An error result, not a failed call: the instance is fit for the next try.
		block = pluginapi.Text("Error: " + clip.Middle(err.Error(), 400))
	}
	return pluginapi.Reply{Content: []pluginapi.Block{block}, IsError: &failed}, nil
}

func (cfg config) answer(c *pluginapi.Call, r request) (pluginapi.Block, error) {
	r.Query = strings.TrimSpace(r.Query)
	if r.Offset < 0 {
		return pluginapi.Block{}, errors.New("offset cannot be negative")
	}
	stored, err := c.OpenArtifact(strings.TrimSpace(r.Reference))
	if err != nil {
		return pluginapi.Block{}, fmt.Errorf("%w. Copy a reference from a [Stored references:] list", err)
	}
	p := &page{offset: r.Offset, cap: max(cfg.limit(placeholder.Tool), leastCap)}
	if r.Full {
		p.room = max(roomInContext(c.Request), 1)
	}
	selective := r.Query != "" || r.byLine()
	plain := stored.ContentType == placeholder.TextType || stored.ContentType == placeholder.JSONType
	if plain && !selective && r.Encoding == "" {
		return p.ofBody(c, stored)
	}

	freeEarlierAnswers(stored.Size)
	text, isText, err := readText(c, stored, r)
	switch {
	case err != nil:
		return pluginapi.Block{}, err
	case !isText && !placeholder.Binary(stored.ContentType) && stored.Size > placeholder.MaxText:
		if !selective {
			return p.ofBody(c, stored)
		}
		return pluginapi.Block{}, fmt.Errorf("this content has %s, and query, pattern and line_range take %d MiB at most; read it by offset", clip.Count(stored.Size, "byte"), placeholder.MaxText>>20)
	case !isText && selective:
		return pluginapi.Block{}, fmt.Errorf("this content is %s, not text; ask for it with full=true alone", stored.ContentType)
	case !isText:
		return media(stored, p)
	}

	if r.Query != "" {
		// The lines of a query's output can be searched in turn.
		wanted := p.wanted()
		if r.byLine() {
			wanted = placeholder.MaxText
		}
		if text, p.partial, err = runQuery(r.Query, text, wanted); err != nil {
			return pluginapi.Block{}, err
		}
	}
	if r.byLine() {
		if p.partial {
			return pluginapi.Block{}, fmt.Errorf("the query's output is over %d MiB, too much to search; narrow the query", placeholder.MaxText>>20)
		}
		if text, p.partial, err = selectLines(text, r, p.wanted()); err != nil {
			return pluginapi.Block{}, err
		}
	}
	return p.of(text)
}

// readText returns a body as UTF-8, or false if it is not text or is over MaxText.
func readText(c *pluginapi.Call, stored pluginapi.Artifact, r request) (text string, isText bool, err error) {
	if placeholder.Binary(stored.ContentType) || stored.Size > placeholder.MaxText {
		return "", false, nil
	}
	if r.Encoding == "" && (stored.ContentType == placeholder.TextType || stored.ContentType == placeholder.JSONType) {
		return placeholder.ReadText(c, stored)
	}
	readAs := ""
	if r.Encoding != "" {
		artifacts, err := c.ListArtifacts()
		if err != nil {
			return "", false, err
		}
		reference := strings.TrimSpace(r.Reference)
		reference = cmp.Or(contract.ArtifactOfFile(artifacts, reference), path.Base(reference))
		for _, artifact := range artifacts {
			if artifact.Reference == reference {
				readAs = tables.NoteOf(artifact).Encoding
			}
		}
	}
	data, err := placeholder.ReadAll(c, stored)
	if err == nil {
		text, _, err = tables.Decode(data, readAs, r.Encoding)
	}
	if errors.Is(err, textenc.ErrBinary) {
		return "", false, nil
	}
	return text, err == nil, err
}

// roomInContext is how large a result the next request can take, and still
// leave room for a reply.
func roomInContext(request *pluginapi.RequestSummary) int {
	if request == nil || request.ContextTokens == 0 {
		return 0
	}
	return rounds.Capacity(request)*4/5 - request.Tokens
}

// media returns an image or a binary document, which cannot be paged.
func media(stored pluginapi.Artifact, p *page) (pluginapi.Block, error) {
	kind, format, _ := strings.Cut(stored.ContentType, "/")
	block := pluginapi.Block{Type: pluginapi.DocumentBlock, Format: format, Name: "offloaded", Handle: stored.Handle}
	if kind == "image" {
		block.Type, block.Name = pluginapi.ImageBlock, ""
	} else if kind != "application" || !placeholder.Binary(stored.ContentType) {
		return block, fmt.Errorf("this content is binary (%s), of a kind that a model cannot read", stored.ContentType)
	}
	cost := tokens.Media(block, stored.Size)
	switch {
	case cost <= max(p.cap, p.room):
		return block, nil
	case p.room == 0:
		return block, fmt.Errorf("this %s takes ~%s and cannot be read in parts; ask for it with full=true", block.Type, clip.Count(cost, "token"))
	}
	return block, fmt.Errorf("this %s takes ~%s and cannot be read in parts; the context has room for ~%s", block.Type, clip.Count(cost, "token"), clip.Number(p.room))
}
