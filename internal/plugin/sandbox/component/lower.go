package component

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// lower appends a value to a core function's arguments or results.
func (c *codec) lower(t *Type, value any, flat []uint64) []uint64 {
	switch {
	case t.Kind >= String && t.Kind <= Map:
		address, n := c.storeRange(t, value)
		return append(flat, uint64(address), uint64(n))
	case t.hasParts():
		for i, item := range value.([]any) {
			part, _ := t.part(i)
			flat = c.lower(part, item, flat)
		}
		return flat
	case t.hasCases():
		end, tag := len(flat)+len(t.flat), t.tagOf(value)
		if flat = append(flat, uint64(tag)); t.Fields[tag].Type != nil {
			flat = c.lower(t.Fields[tag].Type, value.(Case).Value, flat)
		}
		return append(flat, make([]uint64, end-len(flat))...)
	}
	return append(flat, c.toBits(t, value))
}

func (c *codec) store(t *Type, value any, address uint32) {
	switch {
	case t.Kind >= String && t.Kind <= Map:
		start, n := c.storeRange(t, value)
		c.storeBits(address, 8, uint64(start)|uint64(n)<<32)
	case t.hasParts():
		for i, item := range value.([]any) {
			part, offset := t.part(i)
			c.store(part, item, address+offset)
		}
	case t.hasCases():
		tag := t.tagOf(value)
		if c.storeBits(address, t.tagSize(), uint64(tag)); t.Fields[tag].Type != nil {
			c.store(t.Fields[tag].Type, value.(Case).Value, address+t.align)
		}
	default:
		c.storeBits(address, t.size, c.toBits(t, value))
	}
}

func (t *Type) tagOf(value any) int {
	tag, found := t.index[value.(Case).Name]
	if !found {
		failf("its type has no case %q", value.(Case).Name)
	}
	return tag
}

func (c *codec) storeBits(address, size uint32, bits uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(c.span(address, uint64(size)), word[:])
}

func (c *codec) toBits(t *Type, value any) uint64 {
	switch t.Kind {
	case Bool:
		if value.(bool) {
			return 1
		}
		return 0
	case S8, S16, S32:
		return uint64(uint32(value.(int64)))
	case S64:
		return uint64(value.(int64))
	case F32:
		return uint64(math.Float32bits(value.(float32)))
	case F64:
		return math.Float64bits(value.(float64))
	case Char:
		return uint64(value.(rune))
	case Own, Borrow:
		return uint64(c.lowerHandle(t, value))
	}
	return value.(uint64)
}

func (c *codec) allocate(align uint32, size uint64) uint32 {
	if size > maxValueSize {
		panic(ErrTooLarge)
	}
	return c.check(c.realloc(align, uint32(size)), align, size)
}

func storeBytes[T string | []byte](c *codec, align uint32, data T) uint32 {
	address := c.allocate(align, uint64(len(data)))
	copy(c.span(address, uint64(len(data))), data)
	return address
}

func (c *codec) storeRange(t *Type, value any) (address, n uint32) {
	switch value := value.(type) {
	case string:
		return c.storeString(value)
	case []byte:
		return storeBytes(c, 1, value), uint32(len(value))
	}
	items, item := value.([]any), t.Elem
	address = c.allocate(item.align, uint64(len(items))*uint64(item.size))
	for i, value := range items {
		c.store(item, value, address+uint32(i)*item.size)
	}
	return address, uint32(len(items))
}

func (c *codec) storeString(text string) (address, n uint32) {
	if !utf8.ValidString(text) { // the host's may be a file's name or a variable
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	if c.encoding == utf8Encoding {
		return storeBytes(c, 1, text), uint32(len(text))
	}
	var data []byte
	if c.encoding == compactEncoding && !strings.ContainsFunc(text, func(r rune) bool { return r > 0xff }) {
		for _, r := range text {
			data = append(data, byte(r))
		}
		return storeBytes(c, 2, data), uint32(len(data))
	}
	var units [2]uint16
	for _, r := range text {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			data = binary.LittleEndian.AppendUint16(data, unit)
		}
	}
	if n = uint32(len(data) / 2); c.encoding == compactEncoding {
		n |= utf16Tag
	}
	return storeBytes(c, 2, data), n
}
