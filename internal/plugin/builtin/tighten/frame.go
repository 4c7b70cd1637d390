package tighten

import "math"

const (
	// maxFrame keeps a frame's base in memory when the stack has yet to grow: Go's data lies below every stack.
	maxFrame = 256 << 10
	unknown  = math.MinInt64
)

// label is an open block.
type label struct {
	sp     *int64 // what SP is on arrival; nil where it is not used again
	height int    // of the operand stack
}

// followStack works out SP at every instruction, and fails if that depends on the path.
// Afterwards an idiom's Value counts from SP at the function's start, and so does that
// of an access to the frame, whose address is then an opStackAddress of unknown.
func (f *function) followStack() bool {
	f.resting = unknown
	labels := make([]label, f.outer(), f.outer()+len(f.regions)+8)
	for range f.regions[1:] {
		labels = append(labels, label{sp: &f.resting})
	}
	var operands []*instruction // what has left each
	var sp int64
	reachable, agrees := true, true
	arrive := func(at *int64) {
		if at != nil && reachable && sp != unknown {
			agrees = agrees && (*at == unknown || *at == sp)
			*at = sp
		}
	}
	for i := range f.body {
		in := &f.body[i]
		pops, pushes, known := effect(in)
		if !known || reachable && pops > len(operands) || sp == unknown && in.Op >= opStackAddress && in.Op <= opJumpIf {
			return false
		}
		left := max(len(operands)-pops, 0)
		switch in.Op {
		case opStackAddress:
			in.Value += sp
		case opMoveSP:
			sp += in.Value
			in.Value = sp
		case opPushPC:
			sp -= 8
			in.Value = sp
		case opCheckSP:
			sp += 8
			in.Value = sp
		case opBlock, opLoop, opIf:
			labels = append(labels, label{new(sp), left})
		case opBr, opBrIf:
			arrive(labels[len(labels)-1-int(in.Value)].sp)
		case opJump, opJumpIf:
			arrive(&f.resting)
		case opEnd:
			closed := labels[len(labels)-1]
			arrive(closed.sp)
			labels, left, reachable, sp = labels[:len(labels)-1], min(left, closed.height), true, unknown
			if closed.sp != nil {
				sp = *closed.sp
			}
		default:
			if isAccess(in.Op) && reachable {
				f.absorb(operands[left], in)
			}
		}
		if sp != unknown {
			f.lowest = min(f.lowest, sp)
		}
		reachable = reachable && !endsPath(in.Op)
		for operands = operands[:left]; pushes > 0; pushes-- {
			operands = append(operands, in)
		}
	}
	return agrees && f.lowest > -maxFrame
}

// absorb moves the place in the frame from an address to the access that uses it.
func (f *function) absorb(address, access *instruction) {
	if address.Op == opStackAddress && access.Value < maxFrame {
		access.Value, access.Code, address.Value = access.Value+address.Value, nil, unknown
		f.highest = max(f.highest, access.Value+widths[access.Op-opFirstLoad])
	}
}
