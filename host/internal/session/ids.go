package session

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	defaultID  = "default"
	maxIDBytes = 200
)

// ErrInvalidID marks the errors of ValidateID.
var ErrInvalidID = errors.New("invalid id")

// ValidateID refuses an id that cannot be part of a file name. kind ("session",
// "agent" or "user") names it in the error.
func ValidateID(kind, id string) error {
	var flaw string
	switch {
	case strings.Trim(id, ". ") == "":
		flaw = "is empty, or only dots and spaces"
	case len(id) > maxIDBytes:
		flaw = fmt.Sprintf("is longer than %d bytes", maxIDBytes)
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		flaw = "has a control character, or is not UTF-8"
	case strings.ContainsAny(id, `/\`):
		flaw = "has a slash"
	case runtime.GOOS == "windows" && kind != "user" && (strings.ContainsAny(id, `<>:"|?*`) || strings.TrimRight(id, ". ") != id):
		flaw = "cannot be a file name on Windows"
	default:
		return nil
	}
	return fmt.Errorf(`%w: %s %.60q %s; use letters, digits, "-" and "_"`, ErrInvalidID, kind, id, flaw)
}
