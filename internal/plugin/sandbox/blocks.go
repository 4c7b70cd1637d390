package sandbox

import (
	"slices"
	"sort"
)

const (
	// Some PDKs keep a handle in a signed 32-bit number.
	addressSpace = 1 << 31
	firstAddress = 64
	// Blocks are padded to a word: some PDKs move a whole one at a block's end.
	wordSize = 8
	// blockOverhead is charged per block, so that tiny ones are not free.
	blockOverhead = 64
)

// blocks is the Extism kernel's memory for one call. The SDK's kernel keeps its
// bookkeeping where a guest can overwrite it; here an address only ever leads
// to the bytes of a block.
type blocks struct {
	live   []block // by address
	next   uint64  // the address after the newest block
	room   int64   // bytes that may still be allocated
	size   int64   // of all that are
	recent block   // the last one found: guests walk a block word by word
}

type block struct {
	address uint64
	data    []byte // its capacity is the padded size
}

func (b block) end() uint64 { return b.address + uint64(cap(b.data)) }

// alloc returns a handle and its zeroed bytes, or false if there is no room.
func (m *blocks) alloc(size uint64) (block, bool) {
	if size == 0 {
		return block{}, true
	}
	if size >= addressSpace {
		return block{}, false
	}
	padded := size/wordSize*wordSize + wordSize
	if int64(padded)+blockOverhead > m.room {
		return block{}, false
	}
	// Addresses are reused as late as possible, so a second free hits nothing.
	address, index := m.gap(max(m.next, firstAddress), padded)
	if address+padded > addressSpace {
		if address, index = m.gap(firstAddress, padded); address+padded > addressSpace {
			return block{}, false
		}
	}
	b := block{address, make([]byte, size, padded)}
	m.live, m.next = slices.Insert(m.live, index, b), b.end()
	m.room -= int64(padded) + blockOverhead
	m.size += int64(padded) + blockOverhead
	return b, true
}

// gap finds the first free range from address on, and its place in live.
func (m *blocks) gap(address, size uint64) (uint64, int) {
	i := m.search(address)
	for ; i < len(m.live) && m.live[i].address < address+size; i++ {
		address = m.live[i].end()
	}
	return address, i
}

// search returns the index of the first block that ends after address.
func (m *blocks) search(address uint64) int {
	return sort.Search(len(m.live), func(i int) bool { return m.live[i].end() > address })
}

// span returns the bytes at address, or nil unless they lie in one block.
func (m *blocks) span(address, size uint64) []byte {
	if address < m.recent.address || address >= m.recent.end() {
		i := m.search(address)
		if i == len(m.live) || m.live[i].address > address {
			return nil
		}
		m.recent = m.live[i]
	}
	if size > m.recent.end()-address {
		return nil
	}
	start := address - m.recent.address
	return m.recent.data[start : start+size : start+size]
}

// get returns a block's bytes, or nil if handle is not one.
func (m *blocks) get(handle uint64) []byte {
	if m.span(handle, 0) == nil || m.recent.address != handle {
		return nil
	}
	return m.recent.data
}

// take is get, and frees the block.
func (m *blocks) take(handle uint64) []byte {
	data := m.get(handle)
	if data != nil {
		i := m.search(handle)
		m.live, m.recent = slices.Delete(m.live, i, i+1), block{}
		m.room += int64(cap(data)) + blockOverhead
		m.size -= int64(cap(data)) + blockOverhead
	}
	return data
}
