package main

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/excerpt"
	"github.com/agenthost/agenthost/internal/base/gunzip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// cacheBytes is what tables may take before those not in use are dropped.
const cacheBytes = 200 << 20

// content is the tables of a source, by the names that they are read with.
type content struct {
	version, encoding string
	set               tables.Set
	names             []string
	stores            []*store
	textBytes         int
	// readAs names the encoding, if the text was not Unicode.
	readAs string
}

func (c *content) bytes() int {
	total := c.textBytes
	for _, s := range c.stores {
		total += s.bytes
	}
	return total
}

// cache holds what earlier calls have read, the least recently used first. An instance
// serves many sessions, but each finds only the versions that it can list.
var cache []*content

// load reads a source, unless it is in the cache. The contents in use stay there.
func load(s *source, encoding string, inUse []*content) (*content, error) {
	if i := slices.IndexFunc(cache, func(c *content) bool { return c.version == s.version && c.encoding == encoding }); i >= 0 {
		found := cache[i]
		cache = append(slices.Delete(cache, i, i+1), found)
		return found, nil
	}
	if s.size > tables.MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB, the limit for a table", tables.MaxBytes>>20)
	}
	makeRoom(s, inUse)
	data, err := s.read()
	if err != nil {
		return nil, err
	}
	c, err := parse(s.file, data, s.readAs, encoding)
	if err != nil {
		return nil, err
	}
	c.version, cache = s.version, append(cache, c)
	return c, nil
}

// heapAfterCollection is what was in use after the last one.
var heapAfterCollection uint64

// collectGarbage keeps many small calls from growing the guest, whose memory never shrinks.
func collectGarbage(atLeast uint64) {
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.HeapAlloc >= heapAfterCollection+atLeast {
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heapAfterCollection = stats.HeapAlloc
	}
}

func makeRoom(s *source, inUse []*content) {
	needed := 2 * s.size
	if ending := strings.ToLower(path.Ext(s.file)); s.granted() && ending == ".gz" || ending == ".xlsx" {
		needed *= 10
	}
	for _, c := range cache {
		needed += c.bytes()
	}
	if needed <= cacheBytes {
		return
	}
	cache = slices.DeleteFunc(cache, func(c *content) bool {
		drop := needed > cacheBytes && !slices.Contains(inUse, c)
		if drop {
			needed -= c.bytes()
		}
		return drop
	})
	heapAfterCollection = 0
	collectGarbage(0)
}

func parse(file string, data []byte, readAs, encoding string) (*content, error) {
	c := &content{encoding: encoding}
	data, err := gunzip.IfPacked(data, tables.MaxBytes)
	if err != nil {
		return nil, err
	}
	_, format := tables.SplitName(file)
	if _, isWorkbook := excerpt.Workbook(data, ""); isWorkbook || format == "xlsx" {
		c.set, c.textBytes, err = readWorkbook(data)
	} else {
		text, used, unreadable := tables.Decode(data, readAs, encoding)
		if unreadable != nil {
			return nil, unreadable
		}
		if c.textBytes = len(text); used.Note() != "" {
			c.readAs = used.Name
		}
		c.set, err = tables.Read(file, text)
	}
	for _, t := range c.set.Tables {
		c.names, c.stores = append(c.names, t.Name), append(c.stores, &store{Table: t})
	}
	return c, err
}
