package tighten

import "encoding/binary"

const (
	opUnreachable  = 0x00
	opNop          = 0x01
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
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opFirstLoad    = 0x28
	opLoadByte     = 0x2d
	opFirstStore   = 0x36
	opI64Store     = 0x37
	opLastStore    = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF64Const     = 0x44
	opI32Eqz       = 0x45
	opI32LtS       = 0x48
	opI64Eqz       = 0x50
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32Or        = 0x72
	opI32Xor       = 0x73
	opI64Add       = 0x7c
	opI64ShrU      = 0x88
	opWrap         = 0xa7
	opExtend       = 0xad
	opLastNumeric  = 0xc4
	opMisc         = 0xfc

	miscCopy, miscFill = 10, 11
	noResult           = 0x40
)

// Idioms stand in a function's body under opcodes that Wasm does not use.
const (
	opStackAddress = 0xe0 + iota // SP + Value
	opMoveSP                     // by Value
	opPushPC                     // makes room for a return address
	opCheckSP                    // follows the call that takes it off again
	opJump                       // to the region Value
	opJumpIf                     // forwards only
)

// Go's registers.
const (
	localPC, localSP = 0, 1
	globalSP         = 0
)

// widths has the bytes that each load and store touches.
var widths = [...]int64{4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4}

func isAccess(op byte) bool { return op >= opFirstLoad && op <= opLastStore }

func endsPath(op byte) bool {
	return op == opBr || op == opJump || op == opReturn || op == opUnreachable
}

func leavesBlock(op byte) bool {
	return op == opIf || op == opEnd || op == opBr || op == opBrIf || op == opJump || op == opJumpIf
}

// effect says how many values an instruction takes and leaves, if Go is known to emit it.
func effect(in *instruction) (pops, pushes int, known bool) {
	switch op := in.Op; {
	case op == opLocalGet, op == opGlobalGet, op == opMemorySize, op >= opI32Const && op <= opF64Const, op == opStackAddress:
		return 0, 1, true
	case op == opLocalSet, op == opGlobalSet, op == opDrop, op == opBrIf, op == opJumpIf:
		return 1, 0, true
	case op >= opFirstStore && op <= opLastStore:
		return 2, 0, true
	case isAccess(op), isUnary(op), op == opLocalTee, op == opMemoryGrow, op == opCheckSP, op == opMisc && in.Value < 8:
		return 1, 1, true
	case op >= opI32Eqz && op <= opLastNumeric:
		return 2, 1, true
	case op == opSelect:
		return 3, 1, true
	case op == opMisc:
		return 3, 0, in.Value == miscCopy || in.Value == miscFill
	case op == opCall:
		return len(in.Callee.Params), len(in.Callee.Results), true
	case op == opCallIndirect:
		return len(in.Callee.Params) + 1, len(in.Callee.Results), true
	case op == opIf:
		return 1, 0, in.Value == noResult
	case op == opBlock, op == opLoop:
		return 0, 0, in.Value == noResult
	case op == opUnreachable, op == opEnd, op == opBr, op == opReturn, op == opMoveSP, op == opPushPC, op == opJump:
		return 0, 0, true
	}
	return 0, 0, false
}

func isUnary(op byte) bool {
	return op == opI32Eqz || op == opI64Eqz || op >= 0x67 && op <= 0x69 || op >= 0x79 && op <= 0x7b || // counts of bits
		op >= 0x8b && op <= 0x91 || op >= 0x99 && op <= 0x9f || op >= opWrap && op <= opLastNumeric // rounding, conversions
}

// labelsOf returns those of a br_table, with the default as the last.
func labelsOf(table []byte) (labels []int) {
	_, n := binary.Uvarint(table[1:])
	for rest := table[1+n:]; len(rest) > 0; rest = rest[n:] {
		var label uint64
		label, n = binary.Uvarint(rest)
		labels = append(labels, int(label))
	}
	return labels
}
