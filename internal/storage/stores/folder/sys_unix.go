//go:build unix

package folder

import (
	"errors"
	"os"
	"syscall"

	"github.com/agenthost/agenthost/host/store"
)

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// lockFile takes an exclusive lock that lasts until the file is closed.
func lockFile(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return store.ErrLocked
	}
	return os.NewSyscallError("flock", err)
}

func syncDir(open func(string) (*os.File, error), dir string, sync func(*os.File) error) error {
	file, err := open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	// Some network and container file systems cannot sync a directory.
	if err := sync(file); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
