package rewrite

import "fmt"

const (
	opUnreachable  = 0x00
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstMemory  = 0x28
	opLastMemory   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32LtS       = 0x48
	opI32Sub       = 0x6b
	opI32ShrU      = 0x76
	opRefNull      = 0xd0
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd

	typeI32   = 0x7f
	typeEmpty = 0x40
)

// skipImmediates reads past the immediates of any instruction that names no
// label or function. It says whether the instruction is a bulk operation,
// whose cost is the length on top of the stack.
func (w *rewriter) skipImmediates(op byte, r *reader) (bulk bool) {
	switch {
	case op >= opLocalGet && op <= opLocalTee, op == opTableGet, op == opTableSet, op == opMemorySize, op == opMemoryGrow:
		r.u32()
	case op == opI32Const:
		r.signed()
	case op == opI64Const:
		r.leb(10)
	case op >= 0x45 && op <= 0xc4: // numeric
	case op >= opFirstMemory && op <= opLastMemory:
		skipMemoryArgument(r)
	case op == opGlobalGet, op == opGlobalSet:
		r.index("global", w.globals)
	case op == opBlock, op == opLoop, op == opIf:
		w.skipBlockType(r)
	case op <= 0x01, op == opElse, op == opEnd, op == opReturn, op == 0x1a, op == 0x1b, op == 0xd1: // also nop, drop, select, ref.is_null
	case op == opCallIndirect:
		r.index("type", len(w.types))
		r.u32()
	case op == opSelectTyped:
		if len(r.valueTypes()) != 1 {
			r.fail(errTruncated)
		}
	case op == opF32Const:
		r.take(4)
	case op == opF64Const:
		r.take(8)
	case op == opRefNull:
		r.valueType()
	case op == opMisc:
		return skipMisc(r)
	case op == opVector:
		skipVector(r)
	default:
		r.unsupported(featureOf(op))
	}
	return false
}

func featureOf(op byte) string {
	switch op {
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f:
		return "exception handling"
	case 0x12, 0x13:
		return "tail calls"
	case 0xfe:
		return "threads"
	}
	return fmt.Sprintf("instruction 0x%02x", op)
}

func (w *rewriter) skipBlockType(r *reader) {
	if len(r.rest) > 0 && (r.rest[0] == typeEmpty || isValueType(r.rest[0])) {
		r.byte()
	} else if t := r.signed(); t < 0 || t >= int64(len(w.types)) {
		r.failf("the module is invalid: block type %d does not exist", t)
	}
}

func skipMemoryArgument(r *reader) {
	if alignment := r.u32(); alignment >= 64 {
		r.unsupported("multiple memories")
	}
	r.u32()
}

func skipMisc(r *reader) (bulk bool) {
	switch op := r.u32(); op {
	case 0, 1, 2, 3, 4, 5, 6, 7: // saturating truncation
	case 9, 13, 15, 16: // data.drop, elem.drop, table.grow (which the table's cap bounds), table.size
		r.u32()
	case 8, 10, 12, 14: // memory.init, memory.copy, table.init, table.copy
		r.u32()
		r.u32()
		return true
	case 11, 17: // memory.fill, table.fill
		r.u32()
		return true
	default:
		r.unsupported(fmt.Sprintf("instruction 0xfc %d", op))
	}
	return false
}

func skipVector(r *reader) {
	mark := r.rest
	op := r.u32()
	// wazero takes the first byte for the opcode. A padded encoding would make
	// it see other instructions than we do.
	if r.err == nil && len(r.since(mark)) != 1+int(op>>7) {
		r.unsupported("a padded or relaxed vector instruction")
	}
	switch {
	case op <= 11, op == 92, op == 93: // loads and stores
		skipMemoryArgument(r)
	case op == 12, op == 13: // v128.const, shuffle
		r.take(16)
	case op >= 21 && op <= 34: // lanes
		r.byte()
	case op >= 84 && op <= 91: // lane loads and stores
		skipMemoryArgument(r)
		r.byte()
	case op > 255:
		r.unsupported("relaxed vector instructions")
	}
}
