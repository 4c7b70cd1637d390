package jsonscan

import "unsafe"

// wordAt reads eight bytes, which the caller has checked are there, the first as the
// lowest. For Wasm, the compiler does not make one load of the portable form.
func wordAt(text string, i int) uint64 {
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))
}
