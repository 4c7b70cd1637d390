package sandbox

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wabin/wasm"

	"github.com/agenthost/agenthost/internal/base/budget"
	ct "github.com/agenthost/agenthost/test/componenttest"
)

// poolWithin returns a pool whose instances have a budget of their own.
func poolWithin(t *testing.T, mib int64, module []byte, policy Policy) (*Pool, *budget.Budget) {
	pool := newPool(t, module, policy, PoolOptions{Sticky: true})
	pool.budget = budget.New(mib << 20)
	t.Cleanup(func() {
		pool.Close()
		if busy, idle, _ := pool.budget.Usage(); busy != 0 || idle != 0 {
			t.Errorf("%d bytes are left, and %d idle", busy, idle)
		}
	})
	return pool, pool.budget
}

func TestEveryWayToTakeMemoryMeetsTheBudget(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(bytes.Repeat([]byte("x"), 20<<20))
	}))
	defer server.Close()
	growing := forever(i32Const(16), []byte{wasm.OpcodeMemoryGrow, 0, wasm.OpcodeDrop}) // whatever the answer
	overlapping := doing("list<string>", ct.Return(ct.I32(ct.DataAt), ct.I32(1000)))
	overlapping.Data = strings.Repeat("\x00\x40\x00\x00\x00\x7f\x00\x00", 1000)
	for name, c := range map[string]struct {
		module []byte
		action string
	}{
		"at the start":         {handmade(func(m *wasm.Module) { m.MemorySection.Min = 1000 }, nil), ""},
		"by growing":           {handmade(nil, growing), ""},
		"in the kernel":        {guest(t), "alloc 1000000"},
		"in a response":        {guest(t), "get " + server.URL},
		"a component's memory": {doing("", growing).Bytes(), ""},
		"a component's values": {overlapping.Bytes(), ""},
	} {
		t.Run(name, func(t *testing.T) {
			pool, _ := poolWithin(t, 32, c.module, Policy{Hosts: []string{strings.TrimPrefix(server.URL, "http://")}})
			_, err := do(t, pool, c.action)
			wantError(t, err, Busy, "--max-memory is 32MiB")
		})
	}
}

func TestWaitingForMemoryStopsTheClock(t *testing.T) {
	const timeout = 300 * time.Millisecond
	pool, memory := poolWithin(t, 128, handmade(nil, slices.Concat(i32Const(800), []byte{wasm.OpcodeMemoryGrow, 0, wasm.OpcodeDrop})), Policy{Timeout: timeout})
	leader := memory.Claim(budget.Work)
	must(t, leader.Grow(t.Context(), 60<<20))
	time.AfterFunc(2*timeout, leader.Close)
	wantOutput(t, pool, "", "")
	if busy, idle, _ := memory.Usage(); busy != 0 || idle>>20 != 66 {
		t.Errorf("%d bytes are busy, and %d idle", busy, idle)
	}
}
