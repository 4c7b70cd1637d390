package wasi

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

const (
	pairList       = "list<tuple<string,string>>"
	datetime       = "record{seconds:u64,nanoseconds:u32}"
	maxRandomBytes = 16 << 20
	// longestWait keeps a sum of times within their type.
	longestWait = 100 * 365 * 24 * time.Hour
)

func pairs(values map[string]string) any {
	list := []any{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, []any{name, values[name]})
	}
	return list
}

func addCLI(all map[string]functions) {
	all["wasi:cli/environment"] = functions{
		"get-environment": {"()" + pairList, func(s *System, _ args) any { return pairs(s.Env) }},
		"initial-cwd":     {"() option<string>", constant(none)},
		"get-arguments": {"() list<string>", func(s *System, _ args) any {
			list := []any{}
			for _, arg := range s.Args {
				list = append(list, arg)
			}
			return list
		}},
	}
	all["wasi:cli/exit"] = functions{
		"exit":           {"(result<_,_>)", func(s *System, a args) any { s.Exit(Status(a[0])); return nil }},
		"exit-with-code": {"(u8)", func(s *System, a args) any { s.Exit(int(a.number(0))); return nil }},
	}
	all["wasi:cli/stdin"] = functions{"get-stdin": {"() input-stream", func(s *System, _ args) any { return &input{Reader: s.Stdin} }}}
	all["wasi:cli/stdout"] = functions{"get-stdout": {"() output-stream", func(s *System, _ args) any { return &output{Writer: s.Stdout} }}}
	all["wasi:cli/stderr"] = functions{"get-stderr": {"() output-stream", func(s *System, _ args) any { return &output{Writer: s.Stderr} }}}
	for stream, resource := range map[string]string{"stdin": "terminal-input", "stdout": "terminal-output", "stderr": "terminal-output"} {
		all["wasi:cli/terminal-"+stream] = functions{"get-terminal-" + stream: {"() option<" + resource + ">", constant(none)}}
	}
}

// Status is the exit status that the result of run, or the argument of exit, stands for.
func Status(result any) int {
	if result.(component.Case).Name == "ok" {
		return 0
	}
	return 1
}

func addConfig(all map[string]functions) {
	all["wasi:config/store"] = functions{
		"get-all": {"() result<" + pairList + ",variant{}>", func(s *System, _ args) any { return ok(pairs(s.Config)) }},
		"get": {"(string) result<option<string>,variant{}>", func(s *System, a args) any {
			if value, set := s.Config[a[0].(string)]; set {
				return ok(some(value))
			}
			return ok(none)
		}},
	}
	all["wasi:config/runtime"] = all["wasi:config/store"] // its name in an earlier draft
}

func duration(nanoseconds uint64) time.Duration {
	return time.Duration(min(nanoseconds, uint64(longestWait)))
}

func toDatetime(nanoseconds int64) any {
	n := uint64(max(0, nanoseconds))
	return []any{n / 1e9, n % 1e9}
}

// epoch is the monotonic clock's zero. Go's runtime refuses to start at that very time.
func (s *System) epoch() time.Time {
	if s.started.IsZero() {
		s.started = time.Now().Add(-time.Second)
	}
	return s.started
}

func addClocks(all map[string]functions) {
	all["wasi:clocks/monotonic-clock"] = functions{
		"now":                {"() u64", func(s *System, _ args) any { return uint64(time.Since(s.epoch())) }},
		"resolution":         {"() u64", constant(uint64(1))},
		"subscribe-instant":  {"(u64) pollable", func(s *System, a args) any { return &pollable{at: s.epoch().Add(duration(a.number(0)))} }},
		"subscribe-duration": {"(u64) pollable", func(_ *System, a args) any { return &pollable{at: time.Now().Add(duration(a.number(0)))} }},
	}
	all["wasi:clocks/wall-clock"] = functions{
		"now":        {"()" + datetime, func(*System, args) any { return toDatetime(time.Now().UnixNano()) }},
		"resolution": {"()" + datetime, constant(toDatetime(1))},
	}
}

func randomBytes(n uint64) []byte {
	if n > maxRandomBytes {
		panic(fmt.Errorf("it asked for %d random bytes at once, and the limit is %d", n, maxRandomBytes))
	}
	data := make([]byte, n)
	rand.Read(data)
	return data
}

func addRandom(all map[string]functions) {
	word := func() any { return binary.LittleEndian.Uint64(randomBytes(8)) }
	bytes := function{"(u64) list<u8>", func(_ *System, a args) any { return randomBytes(a.number(0)) }}
	number := function{"() u64", func(*System, args) any { return word() }}
	all["wasi:random/random"] = functions{"get-random-bytes": bytes, "get-random-u64": number}
	all["wasi:random/insecure"] = functions{"get-insecure-random-bytes": bytes, "get-insecure-random-u64": number}
	all["wasi:random/insecure-seed"] = functions{"insecure-seed": {"() tuple<u64,u64>", func(*System, args) any { return []any{word(), word()} }}}
}
