//go:build !linux

package sandbox

import (
	"errors"
	"os"
)

// Other systems want code signed, or cannot delete a file that is mapped.
const mapsCode = false

func mapCode(*os.File) ([]byte, error)   { return nil, errors.ErrUnsupported }
func privateCopy(file *os.File) *os.File { return file }
func viewOf(*os.File) []byte             { return nil }
func overlay([]byte, *os.File) bool      { return false }
