package component

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// About what a value takes in Go, apart from its text or bytes.
const (
	slotBytes  = 24
	boxedBytes = 40
)

// utf16Tag marks the length of a compact string that is not Latin-1.
const utf16Tag = 1 << 31

// A codec moves the values of one call between Go and one side's memory.
type codec struct {
	in       *Instance
	frame    *frame
	encoding encoding
	memory   interface {
		Read(offset, size uint32) ([]byte, bool)
	}
	realloc func(align, size uint32) uint32

	room     int64     // lists may overlap, so a small memory can stand for any amount
	lent     []*handle // by the caller
	borrowed int       // by the callee, and not yet dropped
}

func (c *codec) charge(bytes uint64) {
	if c.room -= int64(bytes); c.room < 0 {
		panic(ErrTooLarge)
	}
	if limits := &c.in.limits; limits.OnLift != nil {
		limits.OnLift(limits.Values - c.room)
	}
}

// span is valid until the guest next runs.
func (c *codec) span(address uint32, size uint64) []byte {
	data, ok := c.memory.Read(address, uint32(size))
	if !ok || size > maxValueSize {
		failf("it passed %d bytes at %d, which is outside its memory", size, address)
	}
	return data
}

func (c *codec) check(address, align uint32, size uint64) uint32 {
	if address%align != 0 {
		failf("it passed the address %d, which is not aligned to %d", address, align)
	}
	c.span(address, size)
	return address
}

func (c *codec) loadBits(address, size uint32) uint64 {
	var word [8]byte
	copy(word[:], c.span(address, uint64(size)))
	return binary.LittleEndian.Uint64(word[:])
}

func next(flat *[]uint64) uint64 {
	word := (*flat)[0]
	*flat = (*flat)[1:]
	return word
}

// lift takes a value from the front of a core function's arguments or results.
func (c *codec) lift(t *Type, flat *[]uint64) any {
	switch {
	case t.Kind >= String && t.Kind <= Map:
		return c.loadRange(t, uint32(next(flat)), uint32(next(flat)))
	case t.hasParts():
		values := c.newList(t.parts())
		for i := range values {
			part, _ := t.part(i)
			values[i] = c.lift(part, flat)
		}
		return values
	case t.hasCases():
		payload := (*flat)[1:]
		value, part := c.liftCase(t, uint32((*flat)[0]))
		if *flat = (*flat)[len(t.flat):]; part != nil {
			value.Value = c.lift(part, &payload)
		}
		return value
	}
	return c.fromBits(t, next(flat))
}

func (c *codec) load(t *Type, address uint32) any {
	switch {
	case t.Kind >= String && t.Kind <= Map:
		return c.loadRange(t, uint32(c.loadBits(address, 4)), uint32(c.loadBits(address+4, 4)))
	case t.hasParts():
		values := c.newList(t.parts())
		for i := range values {
			part, offset := t.part(i)
			values[i] = c.load(part, address+offset)
		}
		return values
	case t.hasCases():
		value, part := c.liftCase(t, uint32(c.loadBits(address, t.tagSize())))
		if part != nil {
			value.Value = c.load(part, address+t.align)
		}
		return value
	}
	return c.fromBits(t, c.loadBits(address, t.size))
}

func (t *Type) hasParts() bool { return t.Kind >= Array && t.Kind <= Tuple || t.Kind == funcKind }

func (t *Type) parts() uint32 { return t.Len + uint32(len(t.Fields)) }

func (t *Type) part(i int) (part *Type, offset uint32) {
	if t.Kind == Array {
		return t.Elem, uint32(i) * t.Elem.size
	}
	return t.Fields[i].Type, t.Fields[i].offset
}

func (c *codec) newList(n uint32) []any {
	c.charge(boxedBytes + slotBytes*uint64(n))
	return make([]any, n)
}

func (c *codec) liftCase(t *Type, tag uint32) (Case, *Type) {
	if c.charge(boxedBytes); uint64(tag) >= uint64(len(t.Fields)) {
		failf("it passed case %d of a type that has %d", tag, len(t.Fields))
	}
	return Case{Name: t.Fields[tag].Name}, t.Fields[tag].Type
}

func (c *codec) fromBits(t *Type, bits uint64) any {
	unused := 64 - 8*t.size
	switch t.Kind {
	case Bool:
		return uint32(bits) != 0
	case S8, S16, S32, S64:
		return int64(bits<<unused) >> unused
	case F32:
		if f := math.Float32frombits(uint32(bits)); !math.IsNaN(float64(f)) {
			return f
		}
		return math.Float32frombits(0x7fc0 << 16)
	case F64:
		if f := math.Float64frombits(bits); !math.IsNaN(f) {
			return f
		}
		return math.Float64frombits(0x7ff8 << 48)
	case Char:
		if !utf8.ValidRune(rune(bits)) {
			failf("it passed 0x%x as a character", uint32(bits))
		}
		return rune(bits)
	case Flags:
		return bits & (1<<len(t.Fields) - 1)
	case Own, Borrow:
		return c.liftHandle(t, uint32(bits))
	}
	return bits << unused >> unused
}

func (c *codec) loadRange(t *Type, address, n uint32) any {
	if t.Kind == String {
		return c.loadString(address, n)
	}
	item := t.Elem
	c.check(address, item.align, uint64(n)*uint64(item.size))
	if t.IsBytes() {
		c.charge(boxedBytes + uint64(n))
		return bytes.Clone(c.span(address, uint64(n)))
	}
	values := c.newList(n)
	for i := range n {
		values[i] = c.load(item, address+i*item.size)
	}
	return values
}

func (c *codec) loadString(address, n uint32) string {
	if c.encoding == utf8Encoding {
		data := c.span(address, uint64(n))
		if c.charge(boxedBytes + uint64(n)); !utf8.Valid(data) {
			failf("it passed a string that is not UTF-8")
		}
		return string(data)
	}
	width := uint64(2)
	if c.encoding == compactEncoding {
		width, n = 1+uint64(n/utf16Tag), n%utf16Tag
	}
	data := c.span(c.check(address, 2, width*uint64(n)), width*uint64(n))
	c.charge(boxedBytes + 3*uint64(n))
	text := make([]byte, 0, n)
	for ; len(data) > 0; data = data[width:] {
		r := rune(data[0])
		if width == 2 {
			r |= rune(data[1]) << 8
		}
		if utf16.IsSurrogate(r) {
			var low rune
			if len(data) >= 4 {
				data = data[2:]
				low = rune(binary.LittleEndian.Uint16(data))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				failf("it passed a string that is not UTF-16")
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}
