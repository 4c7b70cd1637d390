// Package collector paces Go's garbage collector by the size of the heap and the work at hand.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// headroom is the garbage that any heap may gather. It spares a short run all collections.
	headroom      = 12 << 20
	mostPercent   = 300 // Go's least heap is 4 MiB for each 100
	usualPercent  = 100
	serverPercent = 50
	frugalPercent = 25
)

var (
	serving atomic.Bool
	frugal  atomic.Int64
)

// Pace is for the owner of the process to call. Without it, or if the user has set
// GOGC, this package does nothing.
func Pace() {
	if os.Getenv("GOGC") == "" {
		paceUntilNextCollection(mostPercent)
	}
}

// Serve says that most of the heap is turns that wait, so that collecting is cheap.
func Serve() { serving.Store(true) }

// Frugal keeps garbage low until done, for work that sets the process's peak of memory.
func Frugal() (done func()) {
	frugal.Add(1)
	return func() { frugal.Add(-1) }
}

func paceUntilNextCollection(gogc uint64) {
	debug.SetGCPercent(int(gogc))
	runtime.AddCleanup(new(*int), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		paceUntilNextCollection(percent(live[0].Value.Uint64()))
	}, struct{}{})
}

func percent(live uint64) uint64 {
	least := uint64(usualPercent)
	if frugal.Load() > 0 {
		least = frugalPercent
	} else if serving.Load() {
		least = serverPercent
	}
	return max(least, min(mostPercent, 100*headroom/max(live, 1)))
}
