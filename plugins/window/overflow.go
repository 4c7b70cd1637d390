package main

import (
	"cmp"
	"slices"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/placeholder"
	"github.com/agenthost/agenthost/plugins/internal/rounds"
)

const (
	// The reply needs room too.
	targetFill = 0.8
	// The host takes 1,000 edits in a reply.
	maxShrunk = 500
)

// makeRoom answers an overflow: it shrinks the largest results, and then drops
// old rounds. It cuts a prompt only if no amount of dropping would do.
func (cfg config) makeRoom(c *pluginapi.Call) (pluginapi.Reply, error) {
	all, err := rounds.Read(c, cfg.PinFirst)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	_, size := rounds.Size(all, kept)
	fixed := c.Request.Tokens - size
	limit, target := goals(c, size, fixed)
	large := largeBlocks(all)
	var chosen []largeBlock
	shrinkWhile := func(over func() bool, wanted func(largeBlock) bool) {
		large = slices.DeleteFunc(large, func(b largeBlock) bool {
			if !over() || len(chosen) == maxShrunk || !wanted(b) {
				return false
			}
			chosen = append(chosen, b)
			b.round.Tokens -= b.Tokens - shrunkTokens
			size -= b.Tokens - shrunkTokens
			return true
		})
	}
	cannotFit := func() bool {
		_, required := rounds.Size(all, (*rounds.Round).Required)
		return required > limit
	}
	shrinkWhile(cannotFit, func(b largeBlock) bool { return b.round.Required() && b.Type == pluginapi.ToolResultBlock })
	shrinkWhile(cannotFit, func(b largeBlock) bool { return b.round.Required() })
	if c.Request.Fill > 1 && cannotFit() {
		return refuse(all, fixed), nil
	}
	shrinkWhile(func() bool { return size > target }, func(b largeBlock) bool {
		// The model has yet to read the newest results: spare those of modest size.
		return b.Type == pluginapi.ToolResultBlock && !b.round.Pinned && (!b.round.Newest || b.Tokens > target/4)
	})
	steps := dropOrder(all)
	if summary := summaryOf(all); summary != nil {
		steps = append(steps, []*rounds.Round{summary})
	}
	for _, step := range steps {
		if size <= target {
			break
		}
		for _, r := range step {
			r.Dropped, size = true, size-r.Tokens
		}
	}

	// Replacing a block with several moves those after it, so go from the end.
	slices.SortFunc(chosen, func(a, b largeBlock) int { return cmp.Compare(b.index, a.index) })
	var edits []pluginapi.Edit
	for _, b := range chosen {
		if b.round.Dropped {
			continue
		}
		keep := excerptTokens
		if c.Request.Fill > 1 && (b.round.Task || b.round.Newest) {
			// The limit is known, so what the model has yet to read can have half the room left.
			keep = max(keep, min((target-size)/2/len(chosen), b.Tokens/2))
		}
		content, err := b.shrink(c, keep)
		if err != nil {
			return pluginapi.Reply{}, err
		}
		edits = append(edits, pluginapi.Edit{Op: pluginapi.EditReplace, ID: b.messageID, Index: b.index, Content: content, Lasting: true})
	}
	left, _ := rounds.Size(all, kept)
	reason := "shrank " + clip.Count(len(edits), "block") + " and dropped " + clip.Count(c.Request.Messages-left, "message")
	if edits = append(edits, rounds.Hide(all)...); len(edits) == 0 {
		return refuse(all, fixed), nil
	}
	return pluginapi.Reply{Decision: pluginapi.Retry, Reason: reason, Edits: edits}, nil
}

// goals returns the tokens that the messages must not pass, and those to aim for.
// Fixed is what the instruction and tools take.
func goals(c *pluginapi.Call, size, fixed int) (limit, target int) {
	if c.Request.Fill > 1 {
		capacity := rounds.Capacity(c.Request)
		return capacity - fixed, int(targetFill*float64(capacity)) - fixed
	}
	// The provider refused what seemed to fit, so the real limit is unknown.
	// Five ever deeper cuts reach a fiftieth of the size.
	percent := []int{70, 50, 50, 40, 30}
	target = size * percent[min(c.Retries, len(percent)-1)] / 100
	return target, target
}

func kept(r *rounds.Round) bool { return !r.Dropped }

func refuse(all []*rounds.Round, fixed int) pluginapi.Reply {
	reason := "what is left cannot shrink further: the instruction and tools take ~" + clip.Count(fixed, "token")
	_, task := rounds.Size(all, func(r *rounds.Round) bool { return r.Task })
	_, pinned := rounds.Size(all, func(r *rounds.Round) bool { return r.Pinned && !r.Task })
	_, newest := rounds.Size(all, func(r *rounds.Round) bool { return r.Newest && !r.Pinned && !r.Task })
	reason += ", the prompt ~" + clip.Number(task)
	if pinned > 0 {
		reason += ", the pinned messages ~" + clip.Number(pinned)
	}
	if newest > 0 {
		reason += ", the newest calls and results ~" + clip.Number(newest)
	}
	return pluginapi.Reply{Decision: pluginapi.Cancel, Reason: reason}
}

// largeBlocks lists the results and other blocks that are worth shrinking,
// largest first. Calls and reasoning are the model's own, and go back unchanged.
func largeBlocks(all []*rounds.Round) []largeBlock {
	var large []largeBlock
	for _, r := range all {
		for _, m := range r.Messages {
			for i, b := range m.Content {
				if b.Tokens > 2*shrunkTokens && (b.Type == pluginapi.ToolResultBlock || b.Format != "" || placeholder.IsText(b)) {
					large = append(large, largeBlock{Block: b, round: r, messageID: m.ID, index: i})
				}
			}
		}
	}
	slices.SortStableFunc(large, func(a, b largeBlock) int { return cmp.Compare(b.Tokens, a.Tokens) })
	return large
}
