package sandbox

import (
	"os"
	"slices"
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
	if isLocal(file) {
		if code, err := mapFile(file, unix.PROT_READ|unix.PROT_EXEC); err == nil {
			return code, nil
		}
	}
	return copyCode(file)
}

// isLocal reports whether a file is sure to outlast its deletion, which on a network it need not.
func isLocal(file *os.File) bool {
	const zfs = 0x2fc12fc1
	var system unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &system) == nil && slices.Contains([]uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.TMPFS_MAGIC, zfs,
	}, uint32(system.Type))
}

// copyCode is for a file system that is shared, or mounted noexec.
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

const privateName = "agenthost-image"

// privateCopy takes a file, and returns one in memory with its content, or else the same.
// Pages of the cache's own would go back to their first state if anyone wrote over it.
func privateCopy(file *os.File) *os.File {
	fd, err := unix.MemfdCreate(privateName, unix.MFD_CLOEXEC)
	if err != nil {
		return file
	}
	private := os.NewFile(uintptr(fd), privateName)
	for at, sent := int64(0), 1; sent > 0; {
		if sent, err = unix.Sendfile(fd, int(file.Fd()), &at, 1<<30); err != nil {
			private.Close()
			return file
		}
	}
	file.Close()
	return private
}

// viewOf returns nil for any file but a private copy.
func viewOf(file *os.File) []byte {
	if file.Name() != privateName {
		return nil
	}
	view, _ := mapFile(file, unix.PROT_READ)
	return view
}

// overlay puts a file's pages in the place of part, to be copied as they are written to.
func overlay(part []byte, file *os.File) bool {
	_, err := unix.MmapPtr(int(file.Fd()), 0, unsafe.Pointer(&part[0]), uintptr(len(part)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err == nil
}
