package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestThePaceFollowsTheHeapAndTheWork(t *testing.T) {
	await := func(want uint64) {
		t.Helper()
		gogc := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 1000 {
			runtime.GC()
			if metrics.Read(gogc); gogc[0].Value.Uint64() == want {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatalf("GOGC is %d, want %d", gogc[0].Value.Uint64(), want)
	}
	t.Setenv("GOGC", "")
	Pace()
	await(300)
	large := make([]byte, 64<<20)
	await(100)
	Serve()
	defer serving.Store(false)
	await(50)
	done := Frugal()
	await(25)
	done()
	await(50)
	runtime.KeepAlive(large)
	await(300)
}
