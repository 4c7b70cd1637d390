//go:build !wasm

package word

import "encoding/binary"

// At returns the eight bytes from i, the first as the lowest. They must be there.
func At(text string, i int) uint64 { return binary.LittleEndian.Uint64([]byte(text[i : i+8])) }
