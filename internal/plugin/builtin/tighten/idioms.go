package tighten

import (
	"math"
	"slices"
)

// A pattern is a run of instructions: opcodes, each with the value that it must have.
type pattern [][2]int64

const anything = math.MinInt64

var (
	reloadSP   = pattern{{opGlobalGet, globalSP}, {opLocalSet, localSP}}
	dispatch   = pattern{{opLocalGet, localPC}, {opBrTable, anything}, {opEnd, anything}}
	lowerSP    = pattern{{opLocalGet, localSP}, {opI32Const, anything}, {opI32Sub, anything}, {opLocalTee, localSP}, {opGlobalSet, globalSP}}
	raiseSP    = pattern{{opLocalGet, localSP}, {opI32Const, anything}, {opI32Add, anything}, {opLocalTee, localSP}, {opGlobalSet, globalSP}}
	storePC    = pattern{{opLocalGet, localSP}, {opI64Const, anything}, {opI64Store, 0}}
	callDirect = pattern{{opI32Const, 0}, {opCall, anything}, reloadSP[0], reloadSP[1]}
	callValue  = pattern{
		{opI64Const, 16}, {opI64ShrU, anything}, {opWrap, anything}, {opLocalSet, localPC},
		{opI32Const, 0}, {opLocalGet, localPC}, {opCallIndirect, anything}, reloadSP[0], reloadSP[1],
	}
	offsetSP = pattern{{opLocalGet, localSP}, {opExtend, anything}, {opI64Const, anything}, {opI64Add, anything}, {opWrap, anything}}
	jump     = pattern{{opI32Const, anything}, {opLocalSet, localPC}, {opBr, anything}}
	jumpIf   = slices.Concat(pattern{{opIf, noResult}}, jump, pattern{{opEnd, anything}})
)

func (p pattern) starts(code []instruction) bool {
	for i, want := range p {
		if i == len(code) || int64(code[i].Op) != want[0] || want[1] != anything && code[i].Value != want[1] {
			return false
		}
	}
	return true
}

// readHead reads all that comes before region 0.
func (f *function) readHead(code []instruction) bool {
	if !reloadSP.starts(code) {
		return false
	}
	code = code[len(reloadSP):]
	opened := slices.IndexFunc(code, func(in instruction) bool { return in.Op != opBlock && in.Op != opLoop || in.Value != noResult })
	if opened < 0 || !dispatch.starts(code[opened:]) {
		return false
	}
	f.regionAt, f.body = labelsOf(code[opened+1].Code), code[opened+len(dispatch):]
	for pc, index := range f.regionAt {
		if index == len(f.regions) {
			f.regions = append(f.regions, region{firstPC: pc})
		} else if index != len(f.regions)-1 {
			return false
		}
	}
	var ops []byte
	for _, in := range code[:opened] {
		ops = append(ops, in.Op)
	}
	around := ops[:max(opened-len(f.regions), 0)]
	f.unwinds, f.loops = len(around) > 0 && around[0] == opBlock, slices.Contains(around, opLoop)
	return len(f.regions) > 1 && opened == f.outer()-1+len(f.regions) && !slices.Contains(ops[len(around):], opLoop)
}

// foldIdioms puts one instruction in place of each idiom. It fails if anything else
// changes SP, or leads to the loop.
func (f *function) foldIdioms() bool {
	out, code := f.body[:0], f.body
	current, nested := 0, 0 // the region, and the blocks that are open in it
	opened := 0             // where that region begins in out
	toLoop := func(label int64) bool { return f.loops && int(label) == nested+len(f.regions)-1-current }
	for len(code) > 0 {
		in, taken := code[0], 1
		switch {
		case in.Op == opNop:
			code = code[1:]
			continue
		case lowerSP.starts(code) && code[1].Value == 8 && storePC.starts(code[len(lowerSP):]) && callLength(code[len(lowerSP)+len(storePC):]) > 0:
			// After a panic, a goroutine goes on at the call that runs what was deferred, which opens a region.
			if len(out) == opened {
				f.regions[current].resumed = true
			}
			rest := code[len(lowerSP):]
			taken = len(storePC) + callLength(rest[len(storePC):])
			out = append(append(out, instruction{Op: opPushPC}, instruction{Op: opStackAddress}), rest[1:taken-len(reloadSP)]...)
			in, taken = instruction{Op: opCheckSP}, len(lowerSP)+taken
		case lowerSP.starts(code):
			in, taken = instruction{Op: opMoveSP, Value: -code[1].Value}, len(lowerSP)
		case raiseSP.starts(code):
			in, taken = instruction{Op: opMoveSP, Value: code[1].Value}, len(raiseSP)
		case offsetSP.starts(code) && code[2].Value >= 0 && code[2].Value < maxFrame:
			in, taken = instruction{Op: opStackAddress, Value: code[2].Value}, len(offsetSP)
		case in.Op == opLocalGet && in.Value == localSP:
			in = instruction{Op: opStackAddress}
		case in.Callee != nil && reloadSP.starts(code[1:]):
			// Helpers and imports leave SP alone. One with the type of a Go function must be a tail call.
			if taken += len(reloadSP); string(in.Callee.Params)+string(in.Callee.Results) == "\x7f\x7f" && code[taken].Op != opReturn {
				return false
			}
		case jumpIf.starts(code) && toLoop(code[3].Value-1) && f.regionOf(code[1].Value) > current:
			in, taken = instruction{Op: opJumpIf, Value: int64(f.regionOf(code[1].Value))}, len(jumpIf)
		case jump.starts(code) && toLoop(code[2].Value):
			to := f.regionOf(in.Value)
			if to == 0 {
				return false
			}
			f.regions[to].loopedTo = f.regions[to].loopedTo || to <= current
			in, taken = instruction{Op: opJump, Value: int64(to)}, len(jump)
		case (in.Op == opLocalSet || in.Op == opLocalTee) && in.Value == localSP, in.Op == opGlobalSet && in.Value == globalSP,
			(in.Op == opBr || in.Op == opBrIf) && toLoop(in.Value):
			return false
		case in.Op == opBlock, in.Op == opLoop, in.Op == opIf:
			nested++
		case in.Op == opEnd && nested > 0:
			nested--
		case in.Op == opEnd && current < len(f.regions)-1:
			current, opened = current+1, len(out)+1
			f.regions[current].resumed = f.resumesAfter(out)
		}
		out, code = appendSimplified(out, in), code[taken:]
	}
	f.body = out
	return true
}

// resumesAfter reports whether a region ends in a call that may return. One that
// cannot, such as a panic, then no longer leads into the next region.
func (f *function) resumesAfter(code []instruction) bool {
	end := code[max(len(code)-3, 0):]
	if len(end) < 3 || end[1].Op != opCheckSP || end[2].Op != opBrIf {
		return false
	}
	if end[0].Op != opCall || !f.neverReturns[end[0].Value] {
		return true
	}
	end[1] = instruction{Op: opDrop, Code: []byte{opDrop}}
	end[2].Op, end[2].Code = opBr, append([]byte{opBr}, end[2].Code[1:]...)
	return false
}

// callLength is 0 unless code calls a Go function, and tests whether to unwind.
func callLength(code []instruction) int {
	for _, call := range []pattern{callDirect, callValue} {
		if call.starts(code) && (code[len(call)].Op == opBrIf || code[len(call)].Op == opIf) {
			return len(call)
		}
	}
	return 0
}

var isZero = instruction{Op: opI32Eqz, Code: []byte{opI32Eqz}}

// appendSimplified undoes the widening of conditions, which wazero would compute as written.
func appendSimplified(code []instruction, in instruction) []instruction {
	last := len(code) - 1
	switch {
	case last < 1:
	case code[last].Op == opExtend && in.Op == opWrap:
		return code[:last]
	case code[last].Op == opExtend && in.Op == opI64Eqz:
		return append(code[:last], isZero)
	case code[last].Op == opI32Eqz && code[last-1].Op == opI32Eqz && (in.Op == opIf || in.Op == opBrIf || in.Op == opJumpIf):
		return append(code[:last-1], in)
	}
	return append(code, in)
}
