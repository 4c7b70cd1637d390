package sandbox

import (
	"context"
	"encoding/binary"
	"testing"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/rewrite"
)

func TestAddressesAreReusedOnceTheyRunOut(t *testing.T) {
	m := blocks{room: 1 << 20}
	kept, _ := m.alloc(10)
	copy(kept.data, "still here")
	m.next = addressSpace - 16
	b, ok := m.alloc(100)
	if !ok || b.address != kept.end() || string(m.take(kept.address)) != "still here" || m.take(kept.address) != nil {
		t.Errorf("got a block at %d, %v", b.address, ok)
	}
}

// A script is a list of host calls with any arguments. Each may fail the guest's
// call, but none may panic otherwise or upset the bookkeeping.
func FuzzHostCalls(f *testing.F) {
	functions := []hostFunction{
		bulkFunction("copy_to_guest"), bulkFunction("copy_to_kernel"),
		{run: userFunction(rewrite.Import{Signature: &rewrite.Signature{Params: []byte(i64), Results: []byte(i64)}})},
	}
	for _, name := range []string{
		"alloc", "free", "length", "load_u8", "load_u64", "store_u8", "store_u64", "input_offset", "input_length",
		"input_load_u8", "input_load_u64", "output_set", "error_set", "config_get", "var_get", "var_set",
		"http_request", "http_status_code", "http_headers", "get_log_level", "log_warn",
	} {
		functions = append(functions, kernelFunction(name))
	}
	for i := range functions {
		for _, arguments := range [][3]int64{{firstAddress, firstAddress, 8}, {firstAddress - 12, -1, -1}, {-12, 3, 0}} {
			script := []byte{byte(i)}
			for _, argument := range arguments {
				script = binary.AppendVarint(script, argument)
			}
			f.Add([]byte(`{"url":"no host is granted"}`), append(script, script...))
		}
	}
	client, err := egress.NewClient(nil, nil)
	must(f, err)
	f.Fuzz(func(t *testing.T, input, script []byte) {
		const room = 1 << 16
		in := &instance{policy: &Policy{Memory: room, MaxOutput: 100}, client: client}
		in.vars, in.claim = map[string]string{}, budget.New(budget.Least).Claim(budget.Work)
		in.memory.memories = []*linearMemory{nil, {data: make([]byte, 200)}}
		r := &run{instance: in, ctx: t.Context(), blocks: blocks{room: room}, call: Call{
			Input: input, Log: func(_, _ string) {},
			Host: func(_ context.Context, _ string, input []byte) ([]byte, error) { return input, nil },
		}}
		r.input = r.give(input[:min(len(input), room/2)])
		for len(script) > 0 {
			function, stack := functions[int(script[0])%len(functions)], make([]uint64, 3)
			script = script[1:]
			for i := range stack {
				argument, n := binary.Varint(script)
				stack[i], script = uint64(argument), script[max(0, n):]
			}
			func() {
				defer func() {
					if p := recover(); p != nil && p != r.failure {
						panic(p)
					}
				}()
				function.run(r, stack)
			}()
			used, end := int64(0), uint64(firstAddress)
			for _, b := range r.blocks.live {
				if b.address < end {
					t.Fatal("blocks overlap")
				}
				used, end = used+int64(cap(b.data))+blockOverhead, b.end()
			}
			if used > room || used+r.blocks.room != room || len(r.output) > 100 {
				t.Fatalf("%d bytes used, %d free, %d of output", used, r.blocks.room, len(r.output))
			}
		}
	})
}
