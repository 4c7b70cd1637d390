package legal

import (
	"fmt"
	"strings"
	"unicode"
	"unsafe"

	"github.com/agenthost/agenthost/internal/model/catalog"
)

const (
	maxName = 64
	maxID   = 40 // OpenAI's limit; Bedrock's is 64
	shortID = 9
)

// uniqueID depends only on the ids before it, so that a growing history keeps
// its prefix, and with it the prompt cache and its signatures.
func (b *builder) uniqueID(id, tool string) string {
	fits, form := id != "" && len(id) <= maxID && !strings.ContainsFunc(id, illegalInName), "call_%d"
	switch {
	case b.target.Has(catalog.IndexedIDs):
		fits, form = false, "functions."+tool+":%d"
	case b.target.Has(catalog.ShortIDs):
		fits, form = fits && len(id) == shortID && !strings.ContainsAny(id, "_-"), "call%05d"
	}
	for n := len(b.ids); !fits || b.ids[id]; n++ {
		id, fits = fmt.Sprintf(form, n), true
	}
	b.ids[id] = true
	return id
}

// legalName repairs a name that a model made up.
func legalName(name string) string {
	if name == "" {
		return "unnamed"
	}
	name = strings.Map(func(r rune) rune {
		if illegalInName(r) {
			return '_'
		}
		return r
	}, name)
	return name[:min(len(name), maxName)]
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func illegalInName(r rune) bool { return !alphanumeric(r) && r != '_' && r != '-' }

// invisible is wider than Go's whitespace, because the servers' languages trim
// control characters and byte order marks too.
func invisible(r rune) bool { return r <= ' ' || r == '\ufeff' || unicode.IsSpace(r) }

// view avoids copying a large body for every call. Bodies are never written to.
func view(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) }
