package rewrite

const (
	// maxRun is the most instructions on any path through a function between
	// two counts.
	maxRun = 2000
	// importCost makes every fourth call to an import tick: each may be slow.
	importCost = Countdown / 4
	// A bulk operation costs one count per 1<<bulkShift bytes or entries, and
	// is an ordinary instruction up to a constant length of smallBulk.
	bulkShift = 6
	smallBulk = 512
)

func (w *rewriter) writeCode() error {
	b := &body{rewriter: w, count: w.appendCharge(nil, opI32Const, 1)}
	err := w.mapEntries(sectionCode, w.imported, func(out []byte, r *reader) []byte {
		code := &reader{rest: r.sized()}
		b.rewrite(code)
		if err := code.finish(); err != nil {
			r.fail(err)
		}
		return appendSized(out, b.code)
	})
	for i := range w.imported {
		w.out[sectionCode] = appendSized(w.out[sectionCode], w.thunk(i))
	}
	return err
}

// appendCharge appends code that subtracts what amount computes from the
// countdown, and ticks if that runs out.
func (w *rewriter) appendCharge(out []byte, amount ...byte) []byte {
	get, set := appendU32([]byte{opGlobalGet}, w.globals), appendU32([]byte{opGlobalSet}, w.globals)
	out = append(append(append(out, get...), amount...), opI32Sub)
	out = append(append(out, set...), get...)
	out = appendU32(append(out, opI32Const, 0, opI32LtS, opIf, typeEmpty, opCall), w.imported)
	return append(append(out, set...), opElse, opEnd) // with no else, wazero would repeat its bounds checks
}

func (w *rewriter) appendBulkCharge(out []byte) []byte {
	getLength := appendU32([]byte{opGlobalGet}, w.globals+1)
	out = appendU32(append(out, opGlobalSet), w.globals+1)
	out = w.appendCharge(out, append(getLength, opI32Const, bulkShift, opI32ShrU)...)
	return append(out, getLength...)
}

func (w *rewriter) thunk(function int) []byte {
	out := w.appendCharge([]byte{0}, AppendSigned([]byte{opI32Const}, w.costOf(function))...)
	for i := range w.signature(function).Params {
		out = appendU32(append(out, opLocalGet), i)
	}
	return append(appendU32(append(out, opCall), function), opEnd)
}

// body rewrites one function at a time.
type body struct {
	*rewriter
	count []byte // the code of one count
	code  []byte

	// entered is whether the call itself has been counted. That waits for the
	// first branch or call, because a loop header before then counts for both.
	entered bool
	run     int // most instructions since a count, over all paths to here
	labels  []label

	recent   recent
	dispatch dispatch
}

// label is an open block, with the longest run that reaches its else and its end.
type label struct{ atStart, atEnd int }

func (b *body) rewrite(r *reader) {
	b.code, b.entered, b.run, b.labels = b.code[:0], false, 0, append(b.labels[:0], label{})
	b.recent, b.dispatch.open = recent{blocks: -1}, 0
	b.copyLocals(r)
	small := false // whether the last instruction pushed a small constant
	for len(b.labels) > 0 && r.err == nil {
		mark := r.rest
		op := r.byte()
		if b.run++; b.run > maxRun || !b.entered && op >= opIf && op <= opCallIndirect {
			b.addCount()
		}
		switch op {
		case opCall, opRefFunc:
			b.code = b.copyFunctionIndex(append(b.code, op), r)
			small, b.recent = false, recent{blocks: -1}
			continue
		case opBr:
			target := b.branchTo(b.shortcut(b.readLabel(r)))
			b.code = appendU32(append(b.code, op), len(b.labels)-1-target)
			small, b.recent = false, recent{blocks: -1}
			continue
		case opBrIf:
			b.branchTo(b.readLabel(r))
		case opBrTable:
			b.readTable(r)
		default:
			if bulk := b.skipImmediates(op, r); bulk && !small {
				b.code = b.appendBulkCharge(b.code)
			}
		}
		instruction := r.since(mark)
		small = op == opI32Const && uint32((&reader{rest: instruction[1:]}).signed()) <= smallBulk
		b.code = append(b.code, instruction...)
		b.followBlocks(op)
		b.remember(op, instruction)
	}
}

func (b *body) copyLocals(r *reader) {
	mark := r.rest
	var locals int64
	r.each(func() {
		locals += int64(r.u32())
		r.valueType()
	})
	b.locals += int(min(locals, maxFunctionLocals))
	if locals > maxFunctionLocals || b.locals > b.size+spareLocals {
		r.failf("the module declares too many local variables (at most %d in a function)", maxFunctionLocals)
	}
	b.code = append(b.code, r.since(mark)...)
}

func (b *body) addCount() {
	b.code, b.entered, b.run = append(b.code, b.count...), true, 0
}

// readLabel returns the place among the labels of the one that a branch names.
func (b *body) readLabel(r *reader) int {
	return len(b.labels) - 1 - int(r.index("label", len(b.labels)))
}

func (b *body) branchTo(target int) int {
	b.labels[target].atEnd = max(b.labels[target].atEnd, b.run)
	return target
}

func (b *body) followBlocks(op byte) {
	top := &b.labels[len(b.labels)-1]
	switch op {
	case opLoop:
		b.addCount()
		b.labels = append(b.labels, label{})
	case opBlock:
		b.labels = append(b.labels, label{})
	case opIf:
		b.labels = append(b.labels, label{atStart: b.run})
	case opElse:
		top.atEnd, b.run = max(top.atEnd, b.run), top.atStart
	case opEnd:
		b.run = max(b.run, top.atStart, top.atEnd)
		b.labels = b.labels[:len(b.labels)-1]
	}
}
