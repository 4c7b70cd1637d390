//go:build !wasm

package jsonscan

import "encoding/binary"

func wordAt(text string, i int) uint64 { return binary.LittleEndian.Uint64([]byte(text[i : i+8])) }
