// Package names has the rules for the names that both settings and storage check.
package names

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxIDBytes  = 200
	maxKeyBytes = 256
	// MaxDocument is the length of a document's name.
	MaxDocument = 100
)

// ErrInvalidID marks the errors of CheckID.
var ErrInvalidID = errors.New("invalid id")

// CheckID refuses an id that cannot be part of a file name. kind ("session",
// "agent" or "user") names it in the error.
func CheckID(kind, id string) error {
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

// CheckKey refuses a state key that cannot be written.
func CheckKey(key string) error {
	switch {
	case len(key) > maxKeyBytes:
		return fmt.Errorf("state key %.40q… is longer than %d bytes", key, maxKeyBytes)
	case slices.Contains(ScopePrefixes[:], key):
		return fmt.Errorf("state key %q has no name", key)
	case !utf8.ValidString(key) || strings.ContainsFunc(key, unicode.IsControl):
		return fmt.Errorf("state key %q must be UTF-8 text without control characters", key)
	}
	return nil
}

// ScopePrefixes begin the state keys of each scope.
var ScopePrefixes = [...]string{"", "temp:", "user:", "app:"}

// Document keeps to what Bedrock allows in a document's name.
func Document(name string) string {
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !strings.ContainsRune("0123456789-()[]", r)
	}), " ")
	return cmp.Or(strings.TrimSpace(name[:min(len(name), MaxDocument)]), "document")
}
