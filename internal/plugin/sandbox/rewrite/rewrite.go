package rewrite

import "fmt"

// The added import, of type ()->i32. It returns the next countdown, or aborts
// the guest.
const (
	TickModule = "agenthost:sandbox"
	TickName   = "tick"
)

// Countdown is what the tick should return: roughly how many function calls
// and loop iterations pass before the next one.
const Countdown = 1 << 14

// Limits on what a few bytes of module can make the runtime allocate.
const (
	maxTableEntries   = 1 << 20 // in all tables together
	maxTables         = 1000
	maxFunctionLocals = 50_000
	spareLocals       = 1 << 20 // in all functions, on top of one per byte of module
	maxSignature      = 1000    // parameters, and results
)

// Output is a rewritten module.
type Output struct {
	Wasm []byte
	// Skeleton is Wasm with every function body replaced by a trap.
	Skeleton []byte
	// Image must be copied into the memory of each instance before it starts.
	Image Image
}

// rewriter lays out the function index space as: the module's imports, the
// tick, the module's functions, and one thunk per import.
type rewriter struct {
	*Module
	out    [sectionKinds][]byte
	locals int
	image  Image

	tables   int    // that share the limit
	extended bool   // whether a constant may have several instructions
	cheap    []bool // by imported function
}

// Rewrite returns the interruptible form of m. repoint gives the module name
// that each import is to come from.
func (m *Module) Rewrite(repoint func(Import) string) (Output, error) {
	return (&rewriter{Module: m, out: m.sections, tables: m.entries(sectionTable)}).rewrite(repoint)
}

func (w *rewriter) rewrite(repoint func(Import) string) (Output, error) {
	w.writeImports(repoint)
	w.writeFunctions()
	w.writeExports()
	for _, step := range []func() error{
		w.writeTypes, w.writeTables, w.writeGlobals, w.writeStart, w.writeElements, w.writeCode, w.writeData,
	} {
		if err := step(); err != nil {
			return Output{}, err
		}
	}
	wasm := w.assemble()
	w.out[sectionCode] = appendU32(nil, w.Functions())
	for range w.Functions() {
		w.out[sectionCode] = append(w.out[sectionCode], 3, 0, opUnreachable, opEnd)
	}
	return Output{Wasm: wasm, Skeleton: w.assemble(), Image: w.image}, nil
}

func (w *rewriter) assemble() []byte {
	wasm := []byte(header)
	for _, id := range sectionOrder {
		if w.out[id] != nil {
			wasm = appendSized(append(wasm, id), w.out[id])
		}
	}
	return wasm
}

// renumber maps a function index of the original. Every reference to an import
// becomes one to its thunk, so indirect calls are counted too.
func (w *rewriter) renumber(function uint32) uint32 {
	if int(function) < w.imported {
		return uint32(w.Functions()) + 1 + function
	}
	return function + 1
}

func (w *rewriter) copyFunctionIndex(out []byte, r *reader) []byte {
	return appendU32(out, w.renumber(r.index("function", w.Functions())))
}

// mapEntries rewrites a section entry by entry, leaving room in its count for
// extra entries that the caller appends.
func (w *rewriter) mapEntries(section, extra int, f func(out []byte, r *reader) []byte) error {
	out := appendU32(make([]byte, 0, len(w.sections[section])*5/4), w.entries(section)+extra)
	err := w.eachEntry(section, func(r *reader) { out = f(out, r) })
	w.out[section] = out
	return err
}

func (w *rewriter) writeTypes() error {
	out := appendU32(nil, len(w.types)+1)
	for _, t := range w.types {
		if max(len(t.Params), len(t.Results)) > maxSignature {
			return fmt.Errorf("a function of the module has more than %d parameters or results", maxSignature)
		}
		out = appendSized(appendSized(append(out, 0x60), t.Params), t.Results)
	}
	w.out[sectionType] = append(out, 0x60, 0, 1, typeI32)
	return nil
}

func (w *rewriter) writeImports(repoint func(Import) string) {
	out := appendU32(nil, len(w.Imports)+1)
	for _, imp := range w.Imports {
		out = append(appendSized(appendSized(out, repoint(imp)), imp.Name), imp.description...)
	}
	out = appendSized(appendSized(out, TickModule), TickName)
	w.out[sectionImport] = appendU32(append(out, kindFunction), len(w.types))
}

func (w *rewriter) writeFunctions() {
	out := appendU32(nil, w.Functions())
	for i := range w.functionTypes {
		out = appendU32(out, w.functionTypes[(i+w.imported)%w.Functions()])
	}
	w.out[sectionFunction] = out
}

func (w *rewriter) writeExports() {
	out := appendU32(nil, len(w.Exports))
	for _, e := range w.Exports {
		if e.kind == kindFunction {
			e.index = w.renumber(e.index)
		}
		out = appendU32(append(appendSized(out, e.Name), e.kind), e.index)
	}
	w.out[sectionExport] = out
}

// writeTables gives every table a maximum: an equal share of the limit.
func (w *rewriter) writeTables() error {
	if w.tables > maxTables {
		return fmt.Errorf("the module has more than %d tables", maxTables)
	}
	return w.mapEntries(sectionTable, 0, func(out []byte, r *reader) []byte {
		share := uint32(maxTableEntries / max(w.tables, w.entries(sectionTable)))
		element, size := r.valueType(), r.limits()
		if size.min > share {
			r.failf("the module has a table of %d entries, and the limit is %d", size.min, share)
		}
		return appendU32(appendU32(append(out, element, 1), size.min), min(size.max, share))
	})
}

// writeGlobals adds the countdown, and a scratch value for bulk operations.
func (w *rewriter) writeGlobals() error {
	err := w.mapEntries(sectionGlobal, 2, func(out []byte, r *reader) []byte {
		return w.copyConstant(append(out, r.valueType(), r.byte()), r)
	})
	for range 2 {
		w.out[sectionGlobal] = append(w.out[sectionGlobal], typeI32, 1, opI32Const, 0, opEnd)
	}
	return err
}

func (w *rewriter) writeStart() error {
	if w.sections[sectionStart] == nil {
		return nil
	}
	r := &reader{rest: w.sections[sectionStart]}
	w.out[sectionStart] = w.copyFunctionIndex(nil, r)
	return r.finish()
}

func (w *rewriter) writeElements() error {
	const notActive, explicitTable, expressions = 1, 2, 4
	return w.mapEntries(sectionElement, 0, func(out []byte, r *reader) []byte {
		flags := r.index("element segment kind", 8)
		out = appendU32(out, flags)
		if flags&notActive == 0 {
			if flags&explicitTable != 0 {
				out = appendU32(out, r.u32())
			}
			out = w.copyConstant(out, r)
		}
		copyElement, readKind := w.copyFunctionIndex, r.byte
		if flags&expressions != 0 {
			copyElement, readKind = w.copyConstant, r.valueType
		}
		if flags&(notActive|explicitTable) != 0 {
			out = append(out, readKind())
		}
		n := r.count()
		out = appendU32(out, n)
		for range n {
			out = copyElement(out, r)
		}
		return out
	})
}

// copyConstant copies a constant expression and its end.
func (w *rewriter) copyConstant(out []byte, r *reader) []byte {
	for r.err == nil {
		mark := r.rest
		if op := r.byte(); op == opRefFunc {
			out = w.copyFunctionIndex(append(out, op), r)
		} else {
			w.skipImmediates(op, r)
			out = append(out, r.since(mark)...)
		}
		if len(r.rest) > 0 && r.rest[0] == opEnd {
			return append(out, r.byte())
		} else if !w.extended {
			r.unsupported("extended constant expressions")
		}
	}
	return out
}
