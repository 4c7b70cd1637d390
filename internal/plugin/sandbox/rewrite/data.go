package rewrite

// Image is the initial content of a memory: Bytes at Offset, and zero elsewhere.
type Image struct {
	Offset uint32
	Bytes  []byte
}

type segment struct {
	offset int64 // -1 unless it is active at a constant address
	bytes  []byte
}

// writeData turns the data section into an image where it can. Go's linker
// writes tens of thousands of segments, and the runtime evaluates the address
// of each twice per load and once per instance.
func (w *rewriter) writeData() error {
	const passive, explicitMemory = 1, 2
	var segments []segment
	err := w.mapEntries(sectionData, 0, func(out []byte, r *reader) []byte {
		flags := r.index("data segment kind", 3)
		out = appendU32(out, flags)
		s := segment{offset: -1}
		if flags == explicitMemory {
			out = appendU32(out, r.u32())
		}
		if flags == 0 && len(r.rest) > 0 && r.rest[0] == opI32Const {
			constant := &reader{rest: r.rest[1:]}
			if offset := constant.signed(); constant.byte() == opEnd {
				s.offset = offset
			}
		}
		if flags != passive {
			out = w.copyConstant(out, r)
		}
		s.bytes = r.sized()
		segments = append(segments, s)
		return appendSized(out, s.bytes)
	})
	// Code can name a segment only if there is a data count.
	if err == nil && w.sections[sectionDataCount] == nil && w.entries(sectionMemory) == 1 && w.flatten(segments) {
		w.out[sectionData] = nil
	}
	return err
}

func (w *rewriter) flatten(segments []segment) bool {
	const maxPadding = 1 << 20
	start, end := w.MinMemory, int64(0)
	for _, s := range segments {
		start, end = min(start, s.offset), max(end, s.offset+int64(len(s.bytes)))
	}
	if start < 0 || start > end || end > min(w.MinMemory, 1<<31) || end-start > int64(2*len(w.sections[sectionData])+maxPadding) {
		return false
	}
	w.image = Image{Offset: uint32(start), Bytes: make([]byte, end-start)}
	for _, s := range segments {
		copy(w.image.Bytes[s.offset-start:], s.bytes)
	}
	return true
}
