// Package tighten rearranges what Go's compiler emits, so that wazero makes less
// machine code of it. It is a step of building the bundled plugins, and no part of
// the sandbox, which checks its output as it does any module.
//
// Most of that machine code is bounds checks, and most of those are for the Go stack.
// wazero leaves one out if it has made a wider one from the same value on every path.
// So each function gets one base for its frame, and checks the whole frame once.
// A function that is not laid out as expected stays as it is.
package tighten

import (
	"slices"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

type instruction = rewrite.Instruction

// Module returns the tightened form of a module that Go's toolchain has built.
func Module(wasm []byte) ([]byte, error) {
	module, err := rewrite.Parse(wasm)
	if err != nil {
		return nil, err
	}
	neverReturns, index := map[int64]bool{}, int64(len(module.Imports)) // Go imports only functions
	_, err = module.MapFunctions(func(code []instruction) []byte {
		// Those that switch stacks do come back to their caller, and fail to be read.
		if !slices.ContainsFunc(code, func(in instruction) bool { return in.Op == opReturn }) && new(function).read(code) {
			neverReturns[index] = true
		}
		index++
		return nil
	})
	if err != nil {
		return nil, err
	}
	return module.MapFunctions(func(code []instruction) []byte {
		if f := (&function{neverReturns: neverReturns}); f.read(code) {
			return f.emit()
		}
		return nil
	})
}

func (f *function) read(code []instruction) bool {
	return f.readHead(code) && f.foldIdioms() && f.followStack()
}

// A function, as Go lays it out:
//
//	SP = the global
//	block          to unwind Go's stack, if it has calls
//	loop           for jumps, if it has any
//	block … block  br_table PC  end  region 0  end  region 1 …
//
// A call starts at region 0, and a goroutine that is resumed at a later one.
type function struct {
	neverReturns map[int64]bool // of the module's functions

	unwinds, loops bool
	regions        []region
	// regionAt is the br_table.
	regionAt []int
	body     []instruction // from region 0 on

	// These count from SP at the function's start: where SP is between regions, the
	// lowest that it gets, and the end of the highest access.
	resting, lowest, highest int64
}

type region struct {
	firstPC int
	// resumed says that a goroutine may go on here, and loopedTo that a jump leads back here.
	resumed, loopedTo bool
}

// outer counts the labels around the regions' blocks, with the function's own.
func (f *function) outer() int {
	labels := 1
	for _, present := range []bool{f.unwinds, f.loops} {
		if present {
			labels++
		}
	}
	return labels
}

// regionOf is where the br_table leads.
func (f *function) regionOf(pc int64) int { return f.regionAt[min(int(uint32(pc)), len(f.regionAt)-1)] }
