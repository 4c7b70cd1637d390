// Package atomicfile replaces files so that no reader sees part of one.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// private is the mode that a temporary file begins with.
const private = 0o600

// Write is Replace for a cache: the file, and any folder that it needs, is
// private to the user.
func Write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return Replace(name, data, private)
}

// Replace writes a file at once, in a folder that exists.
func Replace(name string, data []byte, mode os.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(name), ".tmp-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if mode != private { // not every file system has modes
		err = errors.Join(err, temp.Chmod(mode))
	}
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}
