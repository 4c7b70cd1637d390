package rewrite

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var errTruncated = errors.New("the module is cut short or damaged")

// reader decodes the Wasm binary format. Its first error sticks and empties
// it, so that callers check once and every loop ends.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *reader) failf(format string, args ...any) { r.fail(fmt.Errorf(format, args...)) }

func (r *reader) unsupported(feature string) {
	r.failf("the module uses %s, which is beyond WebAssembly 2.0; build it without that feature", feature)
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.fail(errTruncated)
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

// leb reads a LEB128 number of at most size bytes, and says how many it took.
func (r *reader) leb(size int) (value uint64, n int) {
	for i := 0; i < size && i < len(r.rest); i++ {
		value |= uint64(r.rest[i]&0x7f) << (7 * i)
		if r.rest[i] < 0x80 {
			r.rest = r.rest[i+1:]
			return value, i + 1
		}
	}
	r.fail(errTruncated)
	return 0, 1
}

func (r *reader) u32() uint32 {
	v, _ := r.leb(5)
	if v>>32 != 0 {
		r.fail(errTruncated)
		return 0
	}
	return uint32(v)
}

// signed reads an s32 or s33.
func (r *reader) signed() int64 {
	v, n := r.leb(5)
	shift := 64 - 7*n
	return int64(v<<shift) >> shift
}

// index reads an index that must be below limit. One that was out of range in
// the original could name something that the rewrite adds.
func (r *reader) index(kind string, limit int) uint32 {
	i := r.u32()
	if int64(i) >= int64(limit) {
		r.failf("the module is invalid: %s %d does not exist", kind, i)
		return 0
	}
	return i
}

// count reads a vector's length. The runtime allocates by such counts before
// it reads, so one that the remaining bytes cannot back is refused here.
func (r *reader) count() int {
	n := r.u32()
	if uint64(n) > uint64(len(r.rest)) {
		r.fail(errTruncated)
		return 0
	}
	return int(n)
}

// each calls f once per element of a vector, until the first error.
func (r *reader) each(f func()) {
	for n := r.count(); n > 0 && r.err == nil; n-- {
		f()
	}
}

func (r *reader) sized() []byte { return r.take(r.u32()) }

// since returns what was read after r.rest was mark.
func (r *reader) since(mark []byte) []byte { return mark[:len(mark)-len(r.rest)] }

func (r *reader) valueType() byte {
	t := r.byte()
	if !isValueType(t) {
		r.unsupported(fmt.Sprintf("value type 0x%02x", t))
	}
	return t
}

func isValueType(t byte) bool { return t >= 0x7b && t <= 0x7f || t == 0x70 || t == 0x6f }

func (r *reader) valueTypes() []byte {
	var types []byte
	r.each(func() { types = append(types, r.valueType()) })
	return types
}

type limits struct{ min, max uint32 }

func (r *reader) limits() limits {
	switch r.byte() {
	case 0:
		return limits{r.u32(), 1<<32 - 1}
	case 1:
		return limits{r.u32(), r.u32()}
	}
	r.unsupported("shared or 64-bit memory")
	return limits{}
}

// finish reports the first error, or bytes left over.
func (r *reader) finish() error {
	if r.err == nil && len(r.rest) > 0 {
		return errTruncated
	}
	return r.err
}

func appendU32[N int | uint32](b []byte, n N) []byte { return binary.AppendUvarint(b, uint64(n)) }

// AppendSigned appends n in signed LEB128.
func AppendSigned(b []byte, n int64) []byte {
	for n < -64 || n > 63 {
		b = append(b, byte(n)|0x80)
		n >>= 7
	}
	return append(b, byte(n)&0x7f)
}

func appendSized[T string | []byte](b []byte, content T) []byte {
	return append(appendU32(b, len(content)), content...)
}
