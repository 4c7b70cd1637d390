package rewrite

// Instruction is one instruction of a function.
type Instruction struct {
	Op byte
	// Value is the first immediate, or the offset of a load or store.
	Value int64
	// Callee is the type that a call has.
	Callee *Signature
	Code   []byte
}

// MapFunctions returns m without its custom sections, and with the instructions of
// each function replaced by the code that edit returns for them, unless that is nil.
// edit may change its argument, and must not keep it.
func (m *Module) MapFunctions(edit func([]Instruction) []byte) ([]byte, error) {
	w := &rewriter{Module: m, out: m.sections}
	var instructions []Instruction
	err := w.mapEntries(sectionCode, 0, func(out []byte, r *reader) []byte {
		original := r.sized()
		code := &reader{rest: original}
		code.each(func() { _, _ = code.u32(), code.valueType() })
		locals := code.since(original)
		for instructions = instructions[:0]; len(code.rest) > 0; {
			instructions = append(instructions, w.readInstruction(code))
		}
		if code.err != nil {
			r.fail(code.err)
		} else if edited := edit(instructions); edited != nil {
			return append(append(appendU32(out, len(locals)+len(edited)), locals...), edited...)
		}
		return appendSized(out, original)
	})
	return w.assemble(), err
}

func (w *rewriter) readInstruction(r *reader) Instruction {
	mark := r.rest
	in := Instruction{Op: r.byte()}
	immediates := *r
	switch op := in.Op; op {
	case opCall:
		if function := r.index("function", w.Functions()); r.err == nil {
			in.Value, in.Callee = int64(function), w.signature(int(function))
		}
	case opBr, opBrIf, opRefFunc:
		in.Value = int64(r.u32())
	case opBrTable:
		r.each(func() { r.u32() })
		r.u32()
	default:
		if w.skipImmediates(op, r); r.err != nil || len(r.rest) == len(immediates.rest) {
			break
		}
		if op >= opFirstMemory && op <= opLastMemory {
			immediates.u32() // the alignment
		}
		value, n := immediates.leb(10)
		if in.Value = int64(value); (op == opI32Const || op == opI64Const) && n < 10 {
			in.Value = in.Value << (64 - 7*n) >> (64 - 7*n)
		} else if op == opCallIndirect {
			in.Callee = &w.types[value]
		}
	}
	in.Code = r.since(mark)
	return in
}
