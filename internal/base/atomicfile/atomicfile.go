// Package atomicfile writes cache files that several processes share.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces a file so that no reader sees part of it. The file, and any
// folder that it needs, is private to the user.
func Write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), ".tmp-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}
