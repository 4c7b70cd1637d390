package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wabin/wasm"

	ct "github.com/agenthost/agenthost/test/componenttest"
)

// doing is a component whose "do" runs body.
func doing(result string, body []byte, imports ...ct.Func) ct.Component {
	return ct.Component{Imports: imports, Exports: []ct.Func{{Name: "do", Signature: "(action:string)" + result, Body: body}}}
}

func TestAMisbehavingComponentCostsOneError(t *testing.T) {
	drop := []byte{wasm.OpcodeDrop}
	hour := []byte{wasm.OpcodeI64Const, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01}
	timer := ct.Func{Name: "wasi:clocks/monotonic-clock#subscribe-duration", Signature: "(u64) pollable"}
	block := ct.Func{Name: "wasi:io/poll#[method]pollable.block", Signature: "(&pollable)"}
	stdout := ct.Func{Name: "wasi:cli/stdout#get-stdout", Signature: "() output-stream"}
	grow := func(pages int) []byte { // it traps if it is refused, as a real guest does
		return slices.Concat(ct.I32(pages), []byte{wasm.OpcodeMemoryGrow, 0}, ct.I32(-1), []byte{wasm.OpcodeI32Eq, wasm.OpcodeIf, 0x40, wasm.OpcodeUnreachable, wasm.OpcodeEnd})
	}
	spare := func(c ct.Component, pages ...int) ct.Component {
		c.Spare = pages
		return c
	}
	// Each of its 1,000 strings is most of the memory.
	overlapping := doing("list<string>", ct.Return(ct.I32(ct.DataAt), ct.I32(1000)))
	overlapping.Data = strings.Repeat("\x00\x40\x00\x00\x00\x7f\x00\x00", 1000)
	notText := doing("string", ct.Return(ct.I32(ct.DataAt), ct.I32(1)))
	notText.Data = "\xff"

	for name, c := range map[string]struct {
		ct.Component
		kind ErrorKind
		text string
	}{
		"a loop":                {doing("", forever()), Timeout, "300ms"},
		"a sleep":               {doing("", ct.Call(1, ct.Call(0, hour)), timer, block), Timeout, "300ms"},
		"memories at the start": {spare(doing("", nil), 6, 6, 6), OutOfMemory, `to start (memory = "1MiB")`},
		"memories that grow":    {spare(doing("", grow(8)), 8), OutOfMemory, `memory = "1MiB"`},
		"handles":               {doing("", forever(ct.Call(0, hour), drop), timer), OutOfMemory, `memory = "1MiB"`},
		"lists that overlap":    {overlapping, OutOfMemory, `memory = "1MiB"`},
		"much output":           {doing("string", ct.Return(ct.I32(0x4000), ct.I32(1025))), TooLarge, `max_output = "1KiB"`},
		"a wild pointer":        {doing("string", ct.I32(-8)), Crashed, "outside its memory"},
		"a crooked pointer":     {doing("string", ct.I32(1)), Crashed, "not aligned"},
		"a wild length":         {doing("list<u64>", ct.Return(ct.I32(0), ct.I32(1<<29))), Crashed, "outside its memory"},
		"bytes for text":        {notText, Crashed, "not UTF-8"},
		"half a character":      {doing("char", ct.I32(0xd800)), Crashed, "as a character"},
		"an unknown case":       {doing("enum{a,b}", ct.I32(2)), Crashed, "case 2 of a type that has 2"},
		"an unknown handle":     {doing("", ct.Call(0, ct.I32(7)), block), Crashed, "handle 7, which it does not have"},
		"another type's handle": {doing("", ct.Call(1, ct.Call(0)), stdout, block), Crashed, "as one of another type"},
		"an empty poll":         {doing("", ct.Call(0, ct.I32(0), ct.I32(0), ct.I32(0)), ct.Func{Name: "wasi:io/poll#poll", Signature: "(list<&pollable>) list<u32>"}), Crashed, "empty list"},
		"much randomness":       {doing("", ct.Call(0, hour, ct.I32(0)), ct.Func{Name: "wasi:random/random#get-random-bytes", Signature: "(u64) list<u8>"}), Crashed, "random bytes"},
		"an exit":               {doing("", ct.Call(0, ct.I32(0)), ct.Func{Name: "wasi:cli/exit#exit", Signature: "(result<_,_>)"}), Crashed, "exit status 0, and no reply"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := Policy{Memory: 1 << 20, MaxOutput: 1024}
			if c.kind == Timeout {
				policy.Timeout = 300 * time.Millisecond
			}
			pool := newPool(t, c.Bytes(), policy, PoolOptions{})
			_, err := do(t, pool, "")
			if wantError(t, err, c.kind, c.text); pool.size() > 0 {
				t.Error("the instance was kept")
			}
		})
	}
	wantOutput(t, newPool(t, spare(doing("", grow(7)), 8).Bytes(), Policy{Memory: 1 << 20}, PoolOptions{}), "", "")
}

func TestAComponentStopsWhereNoOneModuleCountsFarEnough(t *testing.T) {
	// The host calls realloc once for each item of a list, and a function with no branch counts nothing.
	t.Run("calls from the host", func(t *testing.T) {
		pool := newPool(t, doing("", nil).Bytes(), Policy{}, PoolOptions{})
		wantOutput(t, pool, "", "")
		ctx, cancel := context.WithCancel(t.Context())
		_, err := pool.Call(ctx, Call{Export: "do", Input: inputFor(pool, ""), OnStart: func(context.Context) { cancel() }})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	// Each could otherwise use up a whole countdown of its own.
	t.Run("many core instances", func(t *testing.T) {
		const set, tee = wasm.OpcodeLocalSet, wasm.OpcodeLocalTee
		c := doing("", slices.Concat(
			ct.Call(0, ct.I32(0), ct.I32(0), ct.I32(0)), ct.I32(5000),
			[]byte{set, 0, wasm.OpcodeLoop, 0x40}, ct.Arg(0), ct.I32(1), []byte{wasm.OpcodeI32Sub, tee, 0, wasm.OpcodeBrIf, 0, wasm.OpcodeEnd},
		), ct.Func{Name: ironClawHost + "#log", Signature: "(enum{trace,debug,info,warn,error},string)"})
		c.Spare = make([]int, 40)
		pool := newPool(t, c.Bytes(), Policy{}, PoolOptions{})
		ctx, cancel := context.WithCancel(t.Context())
		_, err := pool.Call(ctx, Call{Export: "do", Input: inputFor(pool, ""), Log: func(_, _ string) { cancel() }})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAComponentIsRefusedWithAllThatItLacks(t *testing.T) {
	_, err := Inspect(doing("", nil,
		ct.Func{Name: "wasi:keyvalue/store@0.2.0-draft#open", Signature: "()"},
		ct.Func{Name: "wasi:random/random@0.3.0#get-random-u64", Signature: "() u64"},
		ct.Func{Name: "wasi:random/random@0.2.1#get-random-u64", Signature: "() u32"},
		ct.Func{Name: "wasi:random/random@0.2.99#get-random-u64", Signature: "() u64"},
		ct.Func{Name: "wasi:io/poll@0.2.0#poll", Signature: "(list<&error>) list<u32>"},
	).Bytes())
	const want = "imports wasi:keyvalue/store@0.2.0-draft#open, wasi:random/random@0.3.0#get-random-u64, wasi:random/random@0.2.1#get-random-u64, wasi:io/poll@0.2.0#poll, which"
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestAComponentsCodeIsCached(t *testing.T) {
	c := doing("string", ct.Return(ct.Arg(0), ct.Arg(1)))
	c.Spare = []int{1, 1} // modules that are alike
	dir, source := t.TempDir(), sourceOf(c.Bytes())
	compiles := func(dir string) (compiled bool) {
		source.OnCompile = func() func() { return func() { compiled = true } }
		module, err := NewEngine(dir).Load(t.Context(), source)
		must(t, err)
		defer module.Close()
		pool := module.NewPool(Policy{}, PoolOptions{})
		defer pool.Close()
		wantOutput(t, pool, "hello", "hello")
		return compiled
	}
	if !compiles("") || !compiles(dir) || compiles(dir) {
		t.Fatal("it is not compiled once")
	}
	entries, _ := filepath.Glob(filepath.Join(dir, "code", "*"))
	for _, file := range append(codeFiles(entries[0]), filepath.Join(entries[0], skeletonFile)) {
		data, err := os.ReadFile(file)
		must(t, err)
		data[len(data)/2] ^= 0x55
		if must(t, os.WriteFile(file, data, 0o600)); !compiles(dir) || compiles(dir) {
			t.Errorf("with %s damaged, the entry was not rebuilt once", file)
		}
	}
	for _, file := range codeFiles(entries[0]) { // as on another processor
		must(t, os.Rename(file, file+"0"))
	}
	if !compiles(dir) {
		t.Error("a skeleton was compiled")
	}
}

func TestAComponentIsNoInterpreter(t *testing.T) {
	_, err := do(t, newPool(t, doing("", nil).Bytes(), Policy{}, PoolOptions{Resident: &Resident{}}), "")
	if err == nil || !strings.Contains(err.Error(), "must be a WASI preview 1 program") {
		t.Errorf("got %v", err)
	}
}
