//go:build !linux

package folder

import (
	"errors"
	"os"
)

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }
func writeError(*os.File) error     { return nil }
