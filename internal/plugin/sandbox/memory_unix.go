//go:build unix

package sandbox

import "golang.org/x/sys/unix"

// reserve sets aside address space, or returns nil.
func reserve(size uint64) []byte {
	region, _ := unix.Mmap(-1, 0, int(size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return region
}

func commit(part []byte) bool {
	return len(part) == 0 || unix.Mprotect(part, unix.PROT_READ|unix.PROT_WRITE) == nil
}

func release(region []byte) { _ = unix.Munmap(region) }
