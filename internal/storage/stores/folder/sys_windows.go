package folder

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"

	"github.com/agenthost/agenthost/host/store"
)

const readFlags = os.O_RDONLY

// lockFile takes an exclusive lock that lasts until the file is closed. Locks
// here keep readers out too, so it covers one byte far beyond any data.
func lockFile(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return store.ErrLocked
	}
	return os.NewSyscallError("LockFileEx", err)
}

// syncDir does nothing: Windows cannot sync a directory.
func syncDir(func(string) (*os.File, error), string, func(*os.File) error) error { return nil }
