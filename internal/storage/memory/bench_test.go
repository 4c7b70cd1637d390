package memory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/storage/stores"
)

func BenchmarkFolder(b *testing.B) { benchmarkSearch(b, b.TempDir()) }

// benchmarkSearch has 10,000 messages of 50 words, in 500 sessions of one user.
func benchmarkSearch(b *testing.B, location string) {
	s, err := stores.Open(b.Context(), location, stores.Sessions, os.LookupEnv)
	must(b, err)
	defer s.Close()
	w := newWorld(b, s)
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 30_000)
	for i := range 500 {
		texts := make([]string, 20)
		for j := range texts {
			var text strings.Builder
			for range 50 {
				fmt.Fprintf(&text, "w%d ", words.Uint64())
			}
			texts[j] = text.String()
		}
		w.turn("u", fmt.Sprint(i), texts...)
	}
	measure := func(name string, prepare func() world) {
		b.Run(name, func(b *testing.B) {
			requests := 0
			for b.Loop() {
				b.StopTimer()
				w := prepare()
				w.store.requests = nil
				b.StartTimer()
				if found := w.search(Query{User: "u", Text: "w3 w40 w500 w6000"}); len(found) != 5 {
					b.Fatalf("found %v", found)
				}
				requests += len(w.store.requests)
			}
			b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
		})
	}
	measure("FirstSearch", func() world {
		must(b, s.Delete(b.Context(), indexOf("u")))
		return w.restarted()
	})
	w.search(Query{User: "u", Text: "w1"})
	measure("RunningProcess", func() world { return w })
	measure("NewProcess", w.restarted)
	measure("AfterATurn", func() world {
		w.turn("u", "0", "w1 w2", "w3 w4")
		return w
	})
	b.Run("TouchWithoutIndex", func(b *testing.B) {
		for b.Loop() {
			must(b, w.Touch(b.Context(), "other", "s"))
		}
	})
	object, err := s.Get(b.Context(), indexOf("u"))
	must(b, err)
	b.Logf("the index has %d bytes", len(object.Data))
}
