// Package keys holds the rules that every back end applies to keys and
// queries, so that what one accepts the others accept too.
package keys

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agenthost/agenthost/host/store"
)

// Private is the top-level name under which a back end keeps its own locks
// and temporary files. No key starts with it.
const Private = ".agenthost-store"

// PageSize is the length of a page when a query sets no limit.
const PageSize = 1000

const (
	maxKey     = 1024 // S3's limit
	maxSegment = 255  // that of most file systems
)

// ErrInvalid marks a key that no back end accepts.
var ErrInvalid = errors.New("invalid key")

// Check refuses a key that could lead outside a store on any system.
func Check(key string) error {
	if flaw := flawOf(key); flaw != "" {
		return fmt.Errorf("%w %.300q: %s", ErrInvalid, key, flaw)
	}
	return nil
}

func flawOf(key string) string {
	switch {
	case len(key) > maxKey:
		return fmt.Sprintf("it is longer than %d bytes", maxKey)
	case !utf8.ValidString(key):
		return "it is not UTF-8"
	case strings.ContainsFunc(key, unicode.IsControl):
		return "it has a control character"
	case strings.Contains(key, `\`):
		return "it has a backslash"
	case strings.HasPrefix(key, "/"), len(key) > 2 && key[1:3] == ":/":
		return "it is an absolute path"
	}
	if first, _, _ := strings.Cut(key, "/"); strings.EqualFold(first, Private) {
		return "that name is the store's own"
	}
	for segment := range strings.SplitSeq(key, "/") {
		switch {
		case strings.Trim(segment, ". ") == "":
			return "a part of it is empty, or only dots and spaces"
		case len(segment) > maxSegment:
			return fmt.Sprintf("a part of it is longer than %d bytes", maxSegment)
		case IsDevice(segment):
			return fmt.Sprintf("%q is a device on Windows", segment)
		}
	}
	return ""
}

// IsDevice reports whether Windows takes a file name for a device.
func IsDevice(name string) bool {
	if end := strings.IndexAny(name, ".:"); end >= 0 {
		name = name[:end]
	}
	name = strings.ToUpper(strings.TrimRight(name, " "))
	switch name {
	case "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$":
		return true
	}
	if !strings.HasPrefix(name, "COM") && !strings.HasPrefix(name, "LPT") {
		return false
	}
	digit := name[3:]
	return utf8.RuneCountInString(digit) == 1 && strings.Contains("123456789¹²³", digit)
}

// CheckPut refuses a bad key, and conditions that exclude each other.
func CheckPut(key string, options store.PutOptions) error {
	if options.IfAbsent && options.IfVersion != "" {
		return fmt.Errorf("write %s: set IfAbsent or IfVersion, not both", key)
	}
	return Check(key)
}

// CheckQuery refuses a query that breaks the rules of store.Query.
func CheckQuery(query store.Query) error {
	if query.Limit < 0 {
		return fmt.Errorf("list %q: the limit %d is negative", query.Prefix, query.Limit)
	}
	if query.Prefix == "" {
		return nil
	}
	folder, ok := strings.CutSuffix(query.Prefix, "/")
	if !ok {
		return fmt.Errorf("%w %q: a prefix ends with a slash", ErrInvalid, query.Prefix)
	}
	return Check(folder)
}

// Holds reports whether a write's condition is met by the current version,
// which is empty for a missing object.
func Holds(options store.PutOptions, current string) bool {
	if options.IfAbsent {
		return current == ""
	}
	return options.IfVersion == "" || options.IfVersion == current
}

// Digest is a short, collision-free name for data.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// Limit is the length of a query's page.
func Limit(query store.Query) int {
	if query.Limit == 0 {
		return PageSize
	}
	return query.Limit
}

// Paginate makes a page of sorted entries. One more than the limit is enough
// to show that another page follows; its cursor is this page's last key.
func Paginate(entries []store.Entry, limit int) store.Page {
	if len(entries) <= limit {
		return store.Page{Entries: entries}
	}
	return store.Page{Entries: entries[:limit], Next: entries[limit-1].Key}
}

// Fail says which operation on which key met err. It passes nil through.
func Fail(operation, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", operation, key, err)
}
