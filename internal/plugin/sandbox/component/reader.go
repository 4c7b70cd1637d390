package component

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// Limits on what a few bytes of component can make the host do.
const (
	maxWork      = 1 << 20 // definitions read, and parts of types compared or copied
	maxNesting   = 100     // of types, and of components
	maxName      = 100_000
	maxValueSize = 1<<28 - 1
)

var errDamaged = errors.New("it is cut short or damaged")

// failf abandons a decoding, a linking or a call. Its entry point catches that.
func failf(format string, args ...any) { panic(fmt.Errorf(format, args...)) }

// catch recovers an error, which may also be a host function's. A bug of ours is
// one too, a runtime.Error: no guest may bring the host down with it.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case error:
		*err = r
	default:
		panic(r)
	}
}

// ErrUnsupported marks a component that may be valid, and needs more than WASI 0.2 does.
var ErrUnsupported = errors.New("which is beyond WASI 0.2")

func unsupported(feature string) { failf("it uses %s, %w", feature, ErrUnsupported) }

// work counts towards maxWork.
type work int

func (w *work) spend(n int) {
	if *w += work(n); *w > maxWork {
		failf("it has more than %d definitions and parts of types", maxWork)
	}
}

type reader struct {
	rest []byte
	*work
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		panic(errDamaged)
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) byte() byte { return r.take(1)[0] }

func (r *reader) peek() byte { return (&reader{rest: r.rest}).byte() }

func (r *reader) expect(want byte) {
	if b := r.byte(); b != want {
		unknown("byte", b)
	}
}

func unknown(what string, code byte) { failf("it has an unknown %s, 0x%02x", what, code) }

func (r *reader) flag() bool {
	b := r.byte()
	if b > 1 {
		unknown("flag", b)
	}
	return b == 1
}

func (r *reader) leb(bytes int) (value uint64) {
	for i := range bytes {
		b := r.byte()
		if value |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			return value
		}
	}
	panic(errDamaged)
}

func (r *reader) u32() uint32 {
	n := r.leb(5)
	if n>>32 != 0 {
		panic(errDamaged)
	}
	return uint32(n)
}

func (r *reader) section() (id byte, content *reader) {
	return r.byte(), &reader{r.take(r.u32()), r.work}
}

func (r *reader) name() string {
	name := r.take(r.u32())
	if r.spend(len(name) / 64); len(name) > maxName || !utf8.Valid(name) {
		failf("a name is not UTF-8, or is longer than %d bytes", maxName)
	}
	return string(name)
}

// each calls f once per element of a vector.
func (r *reader) each(f func()) {
	for range r.u32() {
		r.spend(1)
		f()
	}
}

// all is each for a vector that fills its section.
func (r *reader) all(f func()) {
	if r.each(f); len(r.rest) > 0 {
		panic(errDamaged)
	}
}

func at[T any](space []T, index uint32, what string) T {
	if uint64(index) >= uint64(len(space)) {
		failf("%s %d does not exist", what, index)
	}
	return space[index]
}
