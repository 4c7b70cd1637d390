package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// loadConfig has a window so small that it trims from a session's third turn on.
var loadConfig = plugins("offloader", "largedata", "window") + "config = { window_size = 4 }\n"

// usersCall has a result large enough to be offloaded.
var usersCall = []modeltest.Call{{Name: "generate_large_data", Input: `{"count":40}`}}

func isToolResult(request *modeltest.Request) bool {
	return request.Messages[len(request.Messages)-1].Content[0].Type == pluginapi.ToolResultBlock
}

// BenchmarkServe has 1,000 sessions each run b.N turns, one after another,
// through the real binary. Added latency is a turn's time less the model's.
func BenchmarkServe(b *testing.B) {
	const sessions, modelTime, memoryTarget = 1000, time.Second, 500e6
	for _, workload := range []string{"chat", "offload"} {
		b.Run(workload, func(b *testing.B) {
			model := modeltest.Serve(b, modeltest.Config{Protocol: modeltest.OpenAI, Forget: true, Script: func(request *modeltest.Request) modeltest.Reply {
				reply := modeltest.Reply{Delay: modelTime, Text: strings.Repeat("A short answer. ", 20)}
				if request.Last() == "offload" {
					reply.Calls = usersCall
				}
				return reply
			}})
			s, client := launch(b, agenttest.Project(b, model, loadConfig)), newLoadClient(sessions)
			for range 3 {
				s.turn("warm-up", "offload")
			}
			turns := 0
			for b.Loop() { // only counts, as sessions must not wait for each other
				turns++
			}

			added := make([][]time.Duration, sessions)
			started, cpuBefore := time.Now(), s.cpuTime()
			var clients sync.WaitGroup
			for i := range sessions {
				clients.Go(func() {
					for range turns {
						began := time.Now()
						result, err := client.turn(b.Context(), s.url, fmt.Sprint("s", i), workload)
						if err != nil || !result.Answered() {
							b.Errorf("session %d: %v %+v", i, err, result)
							return
						}
						added[i] = append(added[i], time.Since(began)-time.Duration(len(result.Cycles))*modelTime)
					}
				})
			}
			clients.Wait()
			if b.Failed() {
				return
			}
			took, all, peak := time.Since(started), slices.Sorted(slices.Values(slices.Concat(added...))), s.memory("VmHWM")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(all))/took.Seconds(), "turns/s")
			b.ReportMetric(all[len(all)/2].Seconds()*1e3, "p50-added-ms")
			b.ReportMetric(all[len(all)*99/100].Seconds()*1e3, "p99-added-ms")
			b.ReportMetric((s.cpuTime()-cpuBefore).Seconds()*1e3/float64(len(all)), "cpu-ms/turn")
			b.ReportMetric(peak/1e6, "peak-MB")
			if peak > memoryTarget {
				b.Errorf("the server took %.0f MB", peak/1e6)
			}
		})
	}
}

// BenchmarkHeldSessions leaves 10,000 sessions on one server, every other one paused.
func BenchmarkHeldSessions(b *testing.B) {
	const sessions, clients, memoryTarget = 10_000, 100, 1e9
	model := modeltest.Serve(b, modeltest.Config{Protocol: modeltest.OpenAI, Forget: true, Script: func(request *modeltest.Request) modeltest.Reply {
		if request.Last() == string(pluginapi.StopPaused) {
			return modeltest.Reply{Calls: usersCall}
		}
		return modeltest.Reply{Text: strings.Repeat("A short answer. ", 20)}
	}})
	s, client := launch(b, agenttest.Project(b, model, loadConfig+plugins("approval"))), newLoadClient(clients)
	for round := 0; b.Loop(); round++ {
		var running sync.WaitGroup
		for first := range clients {
			running.Go(func() {
				for i := first; i < sessions && !b.Failed(); i += clients {
					want := []pluginapi.StopReason{pluginapi.StopEndTurn, pluginapi.StopPaused}[i%2]
					result, err := client.result(b.Context(), fmt.Sprintf("%s/v1/sessions/s%d-%d/turns", s.url, round, i), fmt.Sprintf(`{"prompt": %q, "pause": true}`, want))
					if err != nil || result.StopReason != want {
						b.Errorf("session %d: %v %+v", i, err, result)
					}
				}
			})
		}
		running.Wait()
	}
	peak := s.memory("VmHWM")
	b.ReportMetric(s.memory("VmRSS")/1e6, "held-MB")
	b.ReportMetric(peak/1e6, "peak-MB")
	if peak > memoryTarget {
		b.Errorf("the server took %.0f MB", peak/1e6)
	}
}

// loadClient leaves out the checks against openapi.yaml, which would take the server's cores.
type loadClient struct{ http.Client }

func newLoadClient(connections int) *loadClient {
	return &loadClient{http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}}
}

func (c *loadClient) do(ctx context.Context, method, url, body string) (status int, data []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Accept", eventStream)
	response, err := c.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return response.StatusCode, data, err
}

// turn streams a turn, and returns its result.
func (c *loadClient) turn(ctx context.Context, server, session, prompt string) (host.Result, error) {
	return c.result(ctx, server+"/v1/sessions/"+session+"/turns", promptBody(prompt))
}

func (c *loadClient) result(ctx context.Context, url, body string) (result host.Result, err error) {
	status, data, err := c.do(ctx, "POST", url, body)
	if err != nil {
		return result, err
	}
	_, last, found := strings.Cut(string(data), "event: result\ndata: ")
	if !found {
		return result, fmt.Errorf("status %d, and no result in %.200s", status, data)
	}
	return result, json.Unmarshal([]byte(last), &result)
}

func (s *site) proc(name string) string {
	return fmt.Sprintf("/proc/%d/%s", s.process.Process.Pid, name)
}

// fieldsAfter returns the words that follow a mark in one of the server's files in /proc.
func (s *site) fieldsAfter(name, mark string) []string {
	data, err := os.ReadFile(s.proc(name))
	check(s.t, err)
	_, rest, _ := strings.Cut(string(data), mark)
	return strings.Fields(rest)
}

func (s *site) number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	check(s.t, err)
	return value
}

// memory returns VmRSS or VmHWM in bytes.
func (s *site) memory(field string) float64 {
	return 1024 * s.number(s.fieldsAfter("status", field+":")[0])
}

func (s *site) cpuTime() time.Duration {
	const user, system, tick = 11, 12, 10 * time.Millisecond
	fields := s.fieldsAfter("stat", ") ")
	return time.Duration(s.number(fields[user])+s.number(fields[system])) * tick
}
