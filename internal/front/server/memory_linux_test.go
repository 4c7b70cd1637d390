package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
)

// BenchmarkMemory puts loads that each want several GB on the real binary, under --max-memory 1GiB.
func BenchmarkMemory(b *testing.B) {
	const target = 1.3e9
	for _, load := range []struct {
		name, config, body string
		turns, calls       int
		oneByOne           bool
		result             string // of each call
	}{
		{name: "endless", config: plugins("largedata"), body: promptBody(`1 generate_large_data {"count":100000000}`), turns: 8, calls: 1, result: `memory = "512MiB"`},
		{name: "parallel", config: agenttest.Puppet(b, "puppet", "", agenttest.Rule{Tool: "hoard", Do: "hoard", Reply: agenttest.Says}),
			body: promptBody(`8 hoard {"text":"450"}`), turns: 1, calls: 8, result: "held 450"},
		{name: "idle", config: toucher(b, 200), body: promptBody("1 touch {}"), turns: 16, calls: 1, oneByOne: true},
		{name: "results", config: plugins("offloader", "largedata"), body: promptBody(`1 generate_large_data {"count":70000}`), turns: 64, calls: 1, result: "ffloaded"},
		{name: "bodies", body: attachmentBody("a.txt", bytes.Repeat([]byte("some words\n"), 1e6)), turns: 80},
	} {
		b.Run(load.name, func(b *testing.B) {
			dir := agenttest.Project(b, newCaller(b), load.config)
			if output, err := agenttest.Command(b, dir, "check").CombinedOutput(); err != nil { // fills the cache
				b.Fatalf("%v: %s", err, output)
			}
			s, client := launch(b, dir, "--max-memory", "1GiB"), newLoadClient(load.turns)
			s.awaitReady()
			var sessions, answered atomic.Int64
			turn := func() {
				status, data, err := client.do(b.Context(), "POST", fmt.Sprint(s.url, "/v1/sessions/s", sessions.Add(1), "/turns"), load.body)
				if status == http.StatusServiceUnavailable && load.calls == 0 {
					return
				}
				var result host.Result
				_, last, _ := strings.Cut(string(data), "event: result\ndata: ")
				if err != nil || json.Unmarshal([]byte(last), &result) != nil || !result.Answered() || len(result.ToolCalls) != load.calls {
					b.Errorf("status %d, %v: %.500s", status, err, data[max(0, len(data)-500):])
				}
				for _, call := range result.ToolCalls {
					if !strings.Contains(call.Result, load.result) || call.Outcome != "ok" && load.name != "endless" {
						b.Errorf("a call gave %.300s", call.Result)
					}
				}
				answered.Add(1)
			}
			for b.Loop() {
				var clients sync.WaitGroup
				for range load.turns {
					if clients.Go(turn); load.oneByOne {
						clients.Wait()
					}
				}
				clients.Wait()
			}
			peak := s.memory("VmHWM")
			b.ReportMetric(float64(answered.Load())/float64(b.N), "answered")
			if b.ReportMetric(peak/1e6, "peak-MB"); peak > target {
				b.Errorf("the server took %.0f MB", peak/1e6)
			}
		})
	}
}
