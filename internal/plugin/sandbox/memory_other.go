//go:build !unix

package sandbox

// Here a guest's memory is on Go's heap.

func reserve(uint64) []byte { return nil }
func commit([]byte) bool    { return false }
func release([]byte)        {}
