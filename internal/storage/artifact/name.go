package artifact

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// These keep a name within the 255 bytes that a file system allows.
const (
	maxKeyBytes       = 128
	maxExtensionBytes = 80
)

// namer makes names of Strands' form, <unix ms>_<counter>_<stem>, that sort in
// the order they were made. Our counter has a leading zero and Strands' never
// has, so a name alone shows who wrote it. Each millisecond it starts at
// random, which keeps processes apart.
type namer struct {
	mu      sync.Mutex
	millis  int64
	counter int
}

func (n *namer) next(stem string) (string, time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if now := time.Now().UnixMilli(); now > n.millis {
		n.millis, n.counter = now, rand.N(90_000)
	}
	n.counter++
	return fmt.Sprintf("%d_0%05d_%s", n.millis, n.counter, stem), time.UnixMilli(n.millis).UTC()
}

type nameParts struct {
	created   time.Time
	byStrands bool
	stem      string // the key and the extension
}

// parseName reports whether name has the form of an artifact's. No other
// object in a store does, so no reference can reach one.
func parseName(name string) (nameParts, bool) {
	fields := strings.SplitN(name, "_", 3)
	if len(fields) < 3 || keys.Check(name) != nil {
		return nameParts{}, false
	}
	millis, badMillis := strconv.ParseUint(fields[0], 10, 47)
	_, badCounter := strconv.ParseUint(fields[1], 10, 64)
	if badMillis != nil || badCounter != nil {
		return nameParts{}, false
	}
	return nameParts{time.UnixMilli(int64(millis)).UTC(), fields[1][0] != '0', fields[2]}, true
}

// baseName drops a reference's folder or bucket. Nothing is ever read from
// there, and ignoring it keeps references good when a store is moved.
func baseName(reference string) string {
	return strings.TrimSpace(reference[strings.LastIndexAny(reference, `/\`)+1:])
}

// sanitize makes a key fit for a file name, by Strands' rule.
func sanitize(key string) string {
	return truncate(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, strings.ReplaceAll(key, "..", "_")), maxKeyBytes)
}

func truncate(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

func extension(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	mediaType = strings.TrimSpace(mediaType)
	if mediaType == "text/plain" {
		return ".txt"
	}
	return "." + truncate(sanitize(baseName(mediaType)), maxExtensionBytes)
}

// typeOfExtension undoes extension for the types that Strands' offloader stores.
func typeOfExtension(ext string) string {
	switch ext {
	case "":
		return unknownType
	case ".txt":
		return "text/plain"
	case ".png", ".jpeg", ".gif", ".webp":
		return "image/" + ext[1:]
	}
	return "application/" + ext[1:]
}
