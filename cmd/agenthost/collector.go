package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// headroom is the garbage that a small heap may gather. It spares a short run all collections.
	headroom         = 12 << 20
	mostGCPercent    = 300 // Go's least heap is 4 MiB for each 100
	defaultGCPercent = 100
)

// leastGCPercent is GOGC for a heap that is not small.
var leastGCPercent atomic.Uint64

// paceCollector leaves the matter to a user who has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		leastGCPercent.Store(defaultGCPercent)
		paceUntilNextCollection(mostGCPercent)
	}
}

func paceUntilNextCollection(percent uint64) {
	debug.SetGCPercent(int(percent))
	runtime.AddCleanup(new(*int), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		paceUntilNextCollection(gcPercent(live[0].Value.Uint64(), leastGCPercent.Load()))
	}, struct{}{})
}

func gcPercent(live, least uint64) uint64 {
	return max(least, min(mostGCPercent, 100*headroom/max(live, 1)))
}
