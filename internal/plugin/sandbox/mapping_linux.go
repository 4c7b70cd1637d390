package sandbox

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const mapsCode = true

func mapFile(file *os.File, protection int) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), protection, unix.MAP_PRIVATE)
}

func mapCode(file *os.File) ([]byte, error) {
	if code, err := mapFile(file, unix.PROT_READ|unix.PROT_EXEC); err == nil {
		return code, nil
	}
	return copyCode(file)
}

// copyCode is for a file system that is mounted noexec.
func copyCode(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	code, err := unix.Mmap(-1, 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	if _, err = file.ReadAt(code, 0); err == nil {
		err = unix.Mprotect(code, unix.PROT_READ|unix.PROT_EXEC)
	}
	if err != nil {
		release(code)
		return nil, err
	}
	return code, nil
}

// viewOf returns nil if the file cannot be mapped.
func viewOf(file *os.File) []byte {
	view, _ := mapFile(file, unix.PROT_READ)
	return view
}

// overlay puts a file's pages in the place of part, to be copied as they are written to.
func overlay(part []byte, file *os.File) bool {
	_, err := unix.MmapPtr(int(file.Fd()), 0, unsafe.Pointer(&part[0]), uintptr(len(part)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err == nil
}
