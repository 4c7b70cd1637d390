package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncFileSystem works only where syncfs is known to promise what fsync does.
func syncFileSystem(file *os.File) error {
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &system); err != nil {
		return err
	}
	if system.Type != unix.EXT4_SUPER_MAGIC && system.Type != unix.XFS_SUPER_MAGIC {
		return errors.ErrUnsupported
	}
	if err := unix.Syncfs(int(file.Fd())); err != nil {
		return err
	}
	return file.Sync() // with no journal, syncfs writes some blocks after it has flushed the disk's cache
}

// writeError reports a failure to write the file out, of which syncfs may have told someone else.
func writeError(file *os.File) error {
	return os.NewSyscallError("sync_file_range", unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE))
}
