package tighten

import (
	"encoding/binary"
	"slices"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

// code is a function being written. The local that was SP holds the frame's base.
type code []byte

// wazero forgets its checks after an if that has no else.
var endIf = code{opElse, opEnd}

func (c code) op(op byte, immediate int) code {
	return binary.AppendUvarint(append(c, op), uint64(immediate))
}

func (c code) constant(n int64) code { return rewrite.AppendSigned(append(c, opI32Const), n) }

// base stores what it reads. Where paths have met, wazero gives only the first read the
// value that it has checked, and later ones an alias, unless the local is set again.
func (c code) base(plus int64) code {
	if c = c.op(opLocalGet, localSP).op(opLocalTee, localSP); plus == 0 {
		return c
	}
	return append(c.constant(plus), opI32Add)
}

func (c code) access(op byte, offset int64) code {
	return binary.AppendUvarint(append(c, op, 0), uint64(offset))
}

func (c code) pcBelow(limit int) code {
	return append(c.op(opLocalGet, localPC).constant(int64(limit)), opI32LtS)
}

func (f *function) emit() []byte {
	c := f.emitHead(make(code, 0, 3*len(f.body)))
	var open []byte // the blocks within the current region
	current := 0
	for i, in := range f.body {
		nested := len(open)
		if leavesBlock(in.Op) && i > 0 && !endsPath(f.body[i-1].Op) {
			c = c.op(opLocalGet, localSP).op(opLocalSet, localSP) // as base does
		}
		switch ahead := int(in.Value) - current - 1; {
		case in.Op == opStackAddress && in.Value == unknown:
			c = c.base(0)
		case in.Op == opStackAddress:
			c = c.base(in.Value - f.lowest)
		case in.Op == opMoveSP, in.Op == opPushPC:
			c = c.base(in.Value-f.lowest).op(opGlobalSet, globalSP)
		case in.Op == opCheckSP:
			// If the stack has moved, unwind: the function is then resumed, with a new base.
			c = append(c.op(opGlobalGet, globalSP).base(in.Value-f.lowest), opI32Xor, opI32Or)
		case in.Op == opJumpIf:
			c = c.op(opBrIf, nested+ahead)
		case in.Op == opJump && ahead >= 0:
			c = c.op(opBr, nested+ahead)
		case in.Op == opJump:
			c = c.constant(in.Value-int64(len(f.regions))).op(opLocalSet, localPC).op(opBr, nested+len(f.regions)-1-current)
		case in.Op == opEnd && nested > 0 && open[nested-1] == opIf:
			c = append(c, endIf...)
		case in.Op == opMisc && in.Value == miscFill: // a loop, to wazero
			c = f.checkFrame(append(c, in.Code...))
		case in.Code == nil:
			c = c.access(in.Op, in.Value-f.lowest)
		default:
			c = append(c, in.Code...)
		}
		switch {
		case in.Op == opBlock, in.Op == opLoop, in.Op == opIf:
			open = append(open, in.Op)
		case in.Op == opEnd && nested > 0:
			open = open[:nested-1]
		case in.Op == opEnd:
			current++
		}
	}
	return c
}

// way is a region, and the lowest PC that leads to it. A jump back has a negative one.
type way struct{ pc, region int }

func (f *function) emitHead(c code) code {
	var back, resumed []way
	for i, r := range f.regions {
		if r.loopedTo {
			back = append(back, way{i - len(f.regions), i})
		}
		if r.resumed && i > 0 && f.resting != unknown {
			resumed = append(resumed, way{r.firstPC, i})
		}
	}
	c = c.op(opGlobalGet, globalSP).constant(f.lowest)
	if resumed != nil {
		c = append(c.constant(f.lowest-f.resting).pcBelow(f.regions[1].firstPC), opSelect)
	}
	c = append(c, opI32Add).op(opLocalSet, localSP)
	if f.unwinds {
		c = append(c, opBlock, noResult)
	}
	switch {
	case back != nil:
		c = append(c, opLoop, noResult)
	case f.loops:
		c = append(c, opBlock, noResult) // so that labels keep their numbers
		fallthrough
	default:
		c = append(c, opLoop, noResult, opEnd) // draws the sandbox's count of the call to before the check
	}
	c = f.checkFrame(c) // inside the loop, where to wazero the base is another value than before it
	c = append(c, slices.Repeat([]byte{opBlock, noResult}, len(f.regions))...)

	// wazero forgets its checks at a br_table, so comparisons take its place.
	if back != nil {
		c = c.choose(0, back, 0)
	}
	if resumed != nil {
		c = c.choose(f.regions[1].firstPC, []way{{}}, 0).search(resumed, 0)
	}
	return append(c, opEnd)
}

// checkFrame reads the frame's last byte.
func (f *function) checkFrame(c code) code {
	if f.highest <= f.lowest {
		return c
	}
	return append(c.base(0).access(opLoadByte, f.highest-f.lowest-1), opDrop)
}

// choose takes one of the ways if PC is below a limit.
func (c code) choose(limit int, ways []way, nested int) code {
	if c = c.pcBelow(limit); len(ways) == 1 {
		return c.op(opBrIf, nested+ways[0].region)
	}
	return append(append(c, opIf, noResult).search(ways, nested+1), endIf...)
}

func (c code) search(ways []way, nested int) code {
	if half := len(ways) / 2; half > 0 {
		return c.choose(ways[half].pc, ways[:half], nested).search(ways[half:], nested)
	}
	return c.op(opBr, nested+ways[0].region)
}
