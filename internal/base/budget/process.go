package budget

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Least is the smallest budget that a user may set.
const Least = 128 << 20

var shared sync.Map

// Shared returns the process's one budget of that size. With 0, that is two thirds
// of the memory of the container or the machine.
func Shared(limit int64) *Budget {
	b, found := shared.Load(limit)
	if !found {
		size := limit
		if size == 0 {
			size = defaultLimit(memlimit.FromCgroup, memlimit.FromSystem)
		}
		b, _ = shared.LoadOrStore(limit, New(size))
	}
	return b.(*Budget)
}

func defaultLimit(sources ...func() (uint64, error)) int64 {
	const assumed = 6 << 30
	var least uint64
	for _, source := range sources {
		if size, err := source(); err == nil && size > 0 && (least == 0 || size < least) {
			least = size
		}
	}
	if least == 0 {
		least = assumed
	}
	return max(int64(least/3*2), Least)
}

// steering keeps Go's garbage within what the memory outside its heap leaves over.
type steering struct {
	on      atomic.Bool
	outside atomic.Int64
	// step is outside, in sixteenths of the budget, when the collector was last told.
	step atomic.Int64
	mu   sync.Mutex
}

// SteerCollector has the budget set Go's memory limit from now on. It is for the
// owner of the process to call.
func (b *Budget) SteerCollector() {
	b.steering.on.Store(true)
	debug.SetMemoryLimit(b.heapLimit())
}

// Mapped notes bytes that were taken, or given back, outside Go's heap.
func (b *Budget) Mapped(bytes int64) {
	s, sixteenth := &b.steering, b.limit/16
	outside, told := s.outside.Add(bytes), s.step.Load()
	// It goes down a step late, so that an instance which comes and goes stops no world.
	if step := outside / sixteenth; s.on.Load() && (step > told || step < told-1) && s.step.CompareAndSwap(told, step) {
		go b.steer()
	}
}

func (b *Budget) heapLimit() int64 {
	return max(b.limit-b.steering.step.Load()*(b.limit/16), b.limit/4) - b.limit/16
}

func (b *Budget) steer() {
	b.steering.mu.Lock()
	defer b.steering.mu.Unlock()
	limit := b.heapLimit()
	debug.SetMemoryLimit(limit)
	// The limit acts only when Go allocates, which it need not while a guest grows.
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	if metrics.Read(samples); int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) > limit {
		debug.FreeOSMemory()
	}
}
