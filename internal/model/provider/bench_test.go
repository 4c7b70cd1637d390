//go:build unix

package provider

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agenthost/agenthost/test/modeltest"
)

// BenchmarkStream makes calls whose history grows from 181 to 219 messages. The
// server replays one recorded reply, so nearly all of cpu-µs/op is the client's.
func BenchmarkStream(b *testing.B) {
	record := strings.Repeat("      \"department\": \"Engineering\",\n", 12)
	history := []message{user(text("Generate one user, 100 times."))}
	for i := range 109 {
		id := fmt.Sprintf("tooluse_%022d", i)
		history = append(history, assistant(text("Here is one more."), call(id, "lookup", `{"count":1}`)), user(result(id, text(record))))
	}
	for _, cfg := range protocols {
		b.Run(cfg.Provider, func(b *testing.B) {
			strict := modeltest.New(b, protocolOf(cfg), reply{Text: "Here is one more.", Calls: []modeltest.Call{{Name: "lookup", Input: `{"count":1}`}}})
			recorded, once := httptest.NewRecorder(), sync.Once{}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				once.Do(func() { strict.ServeHTTP(recorded, r) })
				_, _ = io.Copy(io.Discard, r.Body)
				_, _ = io.Copy(w, bytes.NewReader(recorded.Body.Bytes()))
			}))
			defer server.Close()
			cfg.BaseURL = server.URL + map[string]string{"openai": "/v1"}[cfg.Provider]
			r := &rig{Client: open(b, cfg, strict.Env()...), t: b}
			r.ask()
			b.ReportAllocs()
			start := cpuTime()
			for i := 0; b.Loop(); i++ {
				r.ask(history[:181+i%20*2]...)
			}
			b.ReportMetric(float64((cpuTime()-start).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
