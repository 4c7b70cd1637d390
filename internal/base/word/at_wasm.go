package word

import "unsafe"

// At returns the eight bytes from i, the first as the lowest. They must be there.
func At(text string, i int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))
}
