// Package word reads text eight bytes at a time. For Wasm, Go's compiler makes
// eight loads of the portable form, and package bytes looks at one byte at a time.
package word

import "unsafe"

// Of is At for a slice.
func Of(data []byte, i int) uint64 { return At(unsafe.String(unsafe.SliceData(data), len(data)), i) }
