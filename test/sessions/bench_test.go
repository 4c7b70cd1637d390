package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// BenchmarkLongSession compares the turns from 2,000 on with those from 50 on,
// in folders. They alternate, so that the machine's load weighs on both.
func BenchmarkLongSession(b *testing.B) {
	const young, old, youngFor = 50, 2000, 30
	answer := modeltest.Reply{Text: strings.Repeat("An answer. ", 20)}
	server := modeltest.Config{Protocol: modeltest.Bedrock, Forget: true, Script: func(*modeltest.Request) modeltest.Reply { return answer }}
	config := "[agent]\noutput_key = 'last'\n" + builtin("offloader", "") + builtin("window", "window_size = 40") + builtin("printer", "")
	type subject struct {
		*project
		agent *host.Agent
	}
	turn := host.Turn{SessionID: "s", Prompt: "A prompt."}
	aged := func(b *testing.B, next int) subject {
		p := newProjectWith(b, server, config)
		agent := p.open(host.Options{})
		for range next - 1 {
			agenttest.Run(b, agent, turn)
		}
		return subject{p, agent}
	}
	long := aged(b, old)

	compare := func(b *testing.B, run func(subject) (cpu time.Duration)) {
		subjects := [2]subject{1: long}
		var walls [2][]time.Duration
		var cpus [2]time.Duration
		for n := 0; b.Loop(); n++ {
			if n%youngFor == 0 {
				subjects[0] = aged(b, young)
			}
			for _, i := range [2]int{n % 2, 1 - n%2} {
				started := time.Now()
				cpus[i] += run(subjects[i])
				walls[i] = append(walls[i], time.Since(started))
			}
		}
		var medians [2]float64
		for i, number := range []int{young, old} {
			medians[i] = slices.Sorted(slices.Values(walls[i]))[len(walls[i])/2].Seconds()
			b.ReportMetric(1000*medians[i], fmt.Sprint("ms/turn-", number))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(medians[1]/medians[0], "time-ratio")
		if cpus[0] > 0 {
			b.ReportMetric(cpus[1].Seconds()/cpus[0].Seconds(), "cpu-ratio")
		}
	}
	b.Run("running", func(b *testing.B) {
		compare(b, func(s subject) time.Duration {
			agenttest.Run(b, s.agent, turn)
			return 0
		})
	})
	b.Run("new", func(b *testing.B) {
		compare(b, func(s subject) time.Duration {
			exited := s.run(turn.Prompt).ProcessState
			return exited.UserTime() + exited.SystemTime()
		})
	})
}
