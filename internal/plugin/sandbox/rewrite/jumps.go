package rewrite

// dispatch is how Go's compiler gets a goto out of Wasm:
//
//	loop  block … block  local.get PC  br_table …  end … end  end
//
// Every jump sets PC to a constant and goes back to the loop, which costs a count, an
// indirect branch, and a merge of all locals. One to a block that is still open can go
// there directly, with the same effect in any module.
type dispatch struct {
	loop    int // its place among the labels
	local   uint32
	targets []int // as places among the labels; the last is the default
	// open is how many labels have stayed open since the table.
	open int
}

// recent is what the last instructions were, as far as a dispatch or a jump begins so.
type recent struct {
	// blocks counts those with no type since a loop with none, or is -1.
	blocks int
	// ops and values are of the last two instructions, the newest first.
	ops    [2]byte
	values [2]uint32
}

func (b *body) remember(op byte, instruction []byte) {
	if len(instruction) == 0 { // the module ends here
		return
	}
	plain := len(instruction) == 2 && instruction[1] == typeEmpty
	switch last := &b.recent; {
	case op == opLoop && plain:
		last.blocks = 0
	case op == opBlock && plain && last.blocks >= 0 && last.ops[0] != opLocalGet:
		last.blocks++
	case op != opLocalGet || last.ops[0] == opLocalGet:
		last.blocks = -1
	}
	var value uint32
	if immediates := (reader{rest: instruction[1:]}); op == opI32Const {
		value = uint32(immediates.signed())
	} else if op == opLocalGet || op == opLocalSet {
		value = immediates.u32()
	}
	b.recent.ops, b.recent.values = [2]byte{op, b.recent.ops[0]}, [2]uint32{value, b.recent.values[0]}
	b.dispatch.open = min(b.dispatch.open, len(b.labels))
}

// readTable reads a br_table, and keeps it if it is a dispatch.
func (b *body) readTable(r *reader) {
	isDispatch := b.recent.blocks > 0 && b.recent.ops[0] == opLocalGet && b.dispatch.open == 0
	if isDispatch {
		b.dispatch = dispatch{loop: len(b.labels) - 1 - b.recent.blocks, local: b.recent.values[0], targets: b.dispatch.targets[:0], open: len(b.labels)}
	}
	read := func() {
		if target := b.branchTo(b.readLabel(r)); isDispatch {
			b.dispatch.targets = append(b.dispatch.targets, target)
		}
	}
	r.each(read)
	read()
}

// shortcut returns the label at which a branch to target would arrive.
func (b *body) shortcut(target int) int {
	d := &b.dispatch
	if target != d.loop || d.open <= d.loop || b.recent.ops != [2]byte{opLocalSet, opI32Const} || b.recent.values[0] != d.local {
		return target
	}
	if direct := d.targets[min(b.recent.values[1], uint32(len(d.targets)-1))]; direct > d.loop && direct < d.open {
		return direct
	}
	return target
}
