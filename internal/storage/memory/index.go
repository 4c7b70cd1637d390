package memory

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"time"
)

// formatVersion covers the layout, and also how text becomes passages and terms.
const formatVersion = 1

var (
	errDamaged = errors.New("damaged")
	errNewer   = errors.New("a newer agenthost wrote it; upgrade, or delete the file to have it rebuilt")
)

// index is stored as a line of JSON, each log's passages in the order of that
// line, and a CRC-32. A search scans the passages as they are, so loading costs
// little more than the read.
type index struct {
	header
	sessions map[string]*indexed
}

type header struct {
	Version int `json:"version"`
	// Checked is when every session was last compared with the store.
	Checked time.Time `json:"checked"`
	// Crowded says that the store has too many sessions to list at each search.
	Crowded  bool       `json:"crowded,omitempty"`
	Sessions []*indexed `json:"sessions"`
}

// indexed is what the index has of one session.
type indexed struct {
	ID      string    `json:"id"`
	App     string    `json:"app,omitempty"`
	Created time.Time `json:"created"`
	// Updated is the time of its last text, in Unix milliseconds.
	Updated int64 `json:"updated"`
	Logs    []log `json:"logs"`
}

// log is one agent's messages below Next.
type log struct {
	Agent string `json:"agent"`
	Next  int    `json:"next"`
	Size  int    `json:"size"`
	// passages is little-endian words: for each passage its message, its number
	// there, a count, and that many sorted entries.
	passages []byte
}

// passage is a piece of a message.
type passage struct {
	message, part int
	entries       []byte
}

const (
	word = 4
	// An entry is a term's hash, with the term's count in its low bits.
	countMask = 7
)

func (l *log) add(message int, text string) {
	for part, text := range split(text) {
		counts := map[uint32]uint32{}
		for _, term := range indexTerms(text) {
			counts[hash(term)]++
		}
		if len(counts) == 0 {
			continue
		}
		for _, n := range []int{message, part, len(counts)} {
			l.passages = binary.LittleEndian.AppendUint32(l.passages, uint32(n))
		}
		for _, term := range slices.Sorted(maps.Keys(counts)) {
			l.passages = binary.LittleEndian.AppendUint32(l.passages, term|min(counts[term], countMask))
		}
	}
	l.Size = len(l.passages)
}

func (l *log) all() iter.Seq[passage] {
	return func(yield func(passage) bool) {
		for rest := l.passages; len(rest) >= 3*word; {
			message, part, count := wordAt(rest, 0), wordAt(rest, 1), wordAt(rest, 2)
			rest = rest[3*word:]
			size := min(uint64(count)*word, uint64(len(rest)))
			if !yield(passage{int(message), int(part), rest[:size]}) {
				return
			}
			rest = rest[size:]
		}
	}
}

func wordAt(data []byte, i int) uint32 { return binary.LittleEndian.Uint32(data[i*word:]) }

// hash is FNV-1a, with room left for a count.
func hash(term string) uint32 {
	h := uint32(2166136261)
	for i := range len(term) {
		h = (h ^ uint32(term[i])) * 16777619
	}
	return (h ^ h<<29) &^ countMask
}

func (x *index) encode() ([]byte, error) {
	h := x.header
	h.Version, h.Sessions = formatVersion, slices.SortedFunc(maps.Values(x.sessions), newestFirst)
	data, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	parts := [][]byte{data, {'\n'}}
	for _, s := range h.Sessions {
		for _, l := range s.Logs {
			parts = append(parts, l.passages)
		}
	}
	data = slices.Concat(parts...)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// decode shares data with the index that it returns.
func decode(data []byte) (*index, error) {
	x := &index{sessions: map[string]*indexed{}}
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	err := json.Unmarshal(line, &x.header)
	if x.Version > formatVersion {
		return nil, fmt.Errorf("it has format version %d: %w", x.Version, errNewer)
	}
	end := len(data) - word
	if err != nil || x.Version != formatVersion || len(rest) < word || crc32.ChecksumIEEE(data[:end]) != wordAt(data[end:], 0) {
		return nil, errDamaged
	}
	for _, s := range x.Sessions {
		if s == nil {
			return nil, errDamaged
		}
		for i, l := range s.Logs {
			if l.Size < 0 || l.Size > len(rest) {
				return nil, errDamaged
			}
			s.Logs[i].passages, rest = slices.Clip(rest[:l.Size]), rest[l.Size:]
		}
		x.sessions[s.ID] = s
	}
	x.Sessions = nil
	return x, nil
}

func newestFirst(a, b *indexed) int {
	return cmp.Or(cmp.Compare(b.Updated, a.Updated), b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
}
