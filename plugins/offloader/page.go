package main

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
)

// page is the part of an answer that the model gets.
type page struct {
	offset int
	cap    int // tokens
	room   int // tokens, for an answer that was asked for in full; else 0
	// partial says that the answer was not worked out to its end.
	partial bool
}

// span is more bytes than the page can hold.
func (p *page) span() int { return (max(p.cap, p.room) + 2) * clip.BytesPerToken }

// wanted is how much of the answer's start is enough to fill the page.
func (p *page) wanted() int { return min(p.offset, 1<<30) + p.span() }

// of returns the page of an answer.
func (p *page) of(answer string) (pluginapi.Block, error) { return p.cut(answer, 0, len(answer)) }

// ofBody returns the page of a stored body, and reads no more than that.
func (p *page) ofBody(c *pluginapi.Call, body pluginapi.Artifact) (pluginapi.Block, error) {
	from := max(min(p.offset, body.Size)-utf8.UTFMax, 0)
	data, err := c.Read(body.Handle, from, p.span()+utf8.UTFMax)
	if err != nil {
		return pluginapi.Block{}, err
	}
	return p.cut(string(data), from, body.Size)
}

// cut takes the page from known, the bytes of an answer of size from base on.
func (p *page) cut(known string, base, size int) (pluginapi.Block, error) {
	if p.offset >= size && p.offset > 0 {
		return pluginapi.Block{}, fmt.Errorf("offset %d is past the end: this answer has %s", p.offset, clip.Count(size, "byte"))
	}
	start := p.offset - base
	for start > 0 && !utf8.RuneStart(known[start]) {
		start--
	}
	rest := known[start:]
	if !p.partial && base+len(known) == size && clip.Fits(rest, max(p.cap, p.room)) {
		return pluginapi.Text(rest), nil
	}
	shown := clip.Head(rest, p.cap-tokens.Text(p.note(size, size)))
	return pluginapi.Text(shown + p.note(base+start+len(shown), size)), nil
}

func (p *page) note(next, size int) string {
	total, advice := clip.Number(size), "narrow the request"
	if p.partial {
		total = "over " + total
	}
	if p.room > 0 {
		advice += ": all of it would not fit the context"
	}
	return "\n[Cut at byte " + clip.Number(next) + " of " + total + ". Repeat with offset=" + strconv.Itoa(next) + " for more, or " + advice + ".]"
}
