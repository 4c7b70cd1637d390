package sandbox

import (
	"slices"

	"github.com/tetratelabs/wazero/experimental"
)

// allocator gives one instance its linear memories: first that of the SDK's
// kernel, which stays unused, then the guest's.
type allocator struct {
	in       *instance
	limit    int64
	image    image
	memories []*linearMemory
	taken    int64 // by a component
	refused  bool  // whether the guest has asked for more than limit
}

func (a *allocator) Allocate(initial, maximum uint64) experimental.LinearMemory {
	m := &linearMemory{allocator: a, initial: initial, limit: max(initial, min(maximum, uint64(a.limit)))}
	m.reserved = reserve(m.limit)
	if a.memories = append(a.memories, m); len(a.memories) == 2 {
		a.image.load(m)
	}
	return m
}

// guest returns the guest's memory, which is nil if it has none.
func (a *allocator) guest() []byte {
	if len(a.memories) < 2 {
		return nil
	}
	return a.memories[1].data
}

func (a *allocator) free() {
	for _, m := range a.memories {
		if m.reserved != nil {
			release(m.reserved)
			a.in.budget.Mapped(-int64(len(m.data)))
		}
	}
	a.memories = nil
}

// linearMemory lies outside Go's heap where it can: it then grows without a
// copy, costs only the pages that are touched, and is returned at once.
type linearMemory struct {
	allocator *allocator
	initial   uint64 // which the budget has granted before the start
	limit     uint64
	reserved  []byte // nil if it is on the heap
	data      []byte
}

func (m *linearMemory) Reallocate(size uint64) []byte {
	switch {
	case size > m.limit, size > m.initial && !m.allocator.in.growTo(int64(size)), m.reserved != nil && !commit(m.reserved[len(m.data):size]):
		m.allocator.refused = true
		return nil
	case m.reserved != nil:
		m.allocator.in.budget.Mapped(int64(size) - int64(len(m.data)))
		m.data = m.reserved[:size:size]
	default:
		m.data = slices.Grow(m.data, int(size)-len(m.data))[:size]
	}
	return m.data
}

// Free leaves it to allocator.free: wazero does not call this when a module
// fails to start.
func (*linearMemory) Free() {}
