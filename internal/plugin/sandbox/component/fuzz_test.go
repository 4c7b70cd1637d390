package component

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/componenttest"
)

// within fails the test if run allocates more than limit.
func within(t *testing.T, limit uint64, run func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > limit {
		t.Errorf("it allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func noBug(t *testing.T, err error) {
	if _, isBug := errors.AsType[runtime.Error](err); isBug {
		t.Fatal(err)
	}
}

func section(id byte, content string) string {
	return string(binary.AppendUvarint([]byte{id}, uint64(len(content)))) + content
}

// doubling is a type section, in which each type has the one before it twice.
func doubling(n byte) string {
	types := string([]byte{2*n + 1}) + "\x7d"
	for i := range n {
		types += string([]byte{0x70, 2 * i, 0x6f, 2, 2*i + 1, 2*i + 1})
	}
	return section(7, types)
}

func anyHost(_, _, _ string, t Wanted) HostFunc {
	t.Fits("(&a,list<u8>,option<record{b:u8}>,flags{c}) result<a,variant{d:string,e}>")
	return func(context.Context, []any) any { return nil }
}

func TestASmallComponentCannotCostMuch(t *testing.T) {
	nested, twice := header, header
	for range maxNesting + 1 {
		nested = header + section(4, nested)
	}
	for range 40 {
		twice = header + section(4, twice) + section(5, "\x02\x00\x00\x00\x00\x00\x00")
	}
	// An instance with a long name, and 10,000 functions under it.
	functions := "\x91\x4e\x01\x40\x00\x01\x00"
	for i := range 10_000 {
		functions += fmt.Sprintf("\x04\x00\x05f%04d\x01\x00", i)
	}
	longNames := section(7, "\x01\x42"+functions) + section(10, "\x01"+section(0, strings.Repeat("a", maxName))+"\x05\x00")
	// A module that imports, under 200 short names, one global with a long name.
	const core = "\x00asm\x01\x00\x00\x00"
	long, bundle, imports := section(0, strings.Repeat("a", maxName))[1:], "", ""
	for i := range 200 {
		bundle, imports = bundle+fmt.Sprintf("\x03%03d\x03\x00", i), imports+fmt.Sprintf("\x00\x03%03d\x03\x7f\x00", i)
	}
	renamed := section(1, core+section(6, "\x01\x7f\x00\x41\x00\x0b")+section(7, "\x01"+long+"\x03\x00")) + section(1, core+section(2, "\xc8\x01"+imports)) +
		section(2, "\x01\x00\x00\x00") + section(6, "\x01\x00\x03\x01\x00"+long) + section(2, "\x02\x01\xc8\x01"+bundle+"\x00\x01\x01\x00\x12\x01")
	for want, wasm := range map[string]string{
		"8 times its size":              header + renamed,
		"nested more than 100 deep":     nested,
		"more than 1000 inner":          twice,
		"definitions and parts":         header + doubling(30) + section(11, "\x01\x00\x01t\x03\x3c\x00"),
		"more than 1048576":             header + longNames,
		"cut short":                     header + section(7, "\xff\xff\xff\xff\x0f\x7d"),
		"more than 268435455 bytes":     header + section(7, "\x01\x67\x77\xff\xff\xff\xff\x0f"),
		"uses async, which is beyond":   header + section(7, "\x01\x66\x00"),
		"more than 1000 core instances": header + section(1, "\x00asm\x01\x00\x00\x00") + section(2, "\xe9\x07"+strings.Repeat("\x00\x00\x00", 1001)),
	} {
		within(t, 64<<20, func() {
			c, err := Decode([]byte(wasm))
			if err == nil {
				_, err = c.Link(noHost)
			}
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestOnlyTheSameNamesAndTypesFit(t *testing.T) {
	const wanted = "(&file,enum{a,b}) result<record{n:u8},enum{x,y}>"
	wasm := componenttest.Component{Imports: []componenttest.Func{{Name: "a:b/c#f", Signature: wanted}}}.Bytes()
	for signature, fits := range map[string]bool{
		wanted: true,
		"(&file,enum{a,b}) result<record{n:u8},enum{y}>":   true,
		"(&file,enum{a,b}) result<record{n:u8},enum{z}>":   false,
		"(&file,enum{a}) result<record{n:u8},enum{x}>":     false,
		"(file,enum{a,b}) result<record{n:u8},enum{x}>":    false,
		"(&socket,enum{a,b}) result<record{n:u8},enum{x}>": false,
		"(&file,enum{a,b}) result<record{m:u8},enum{x}>":   false,
		"(&file,enum{a,b}) result<_,enum{x}>":              false,
		"(&file,enum{a,b})":                                false,
	} {
		_, err := run(t, wasm, func(iface, version, name string, w Wanted) HostFunc {
			if !w.Fits(signature) {
				return nil
			}
			return anyHost(iface, version, name, w)
		})
		if _, missing := errors.AsType[*MissingError](err); missing == fits || fits && err != nil {
			t.Errorf("%s: got %v", signature, err)
		}
	}
}

// COMPONENT_SEEDS may name a folder with more components to start from.
func FuzzDecode(f *testing.F) {
	f.Add(componenttest.Component{
		Imports: []componenttest.Func{{Name: "a:b/c#[method]a.b", Signature: "(&a,list<u8>,option<record{b:u8}>,flags{c}) result<a,variant{d:string,e}>"}},
		Exports: []componenttest.Func{{Name: "a:b/d@1.0.0#f", Signature: "(tuple<char,f32>) enum{a}"}, {Name: "g", Signature: "()"}},
		Docs:    `{"worlds":{"w":{"func_exports":{"g":{"docs":"G."}}}}}`,
	}.Bytes())
	f.Add([]byte(header + doubling(5) + section(4, header+section(7, "\x01\x3f\x7f\x00")+section(11, "\x01\x00\x01r\x03\x00\x00")) + section(5, "\x01\x00\x00\x00")))
	if dir := os.Getenv("COMPONENT_SEEDS"); dir != "" {
		files, _ := filepath.Glob(filepath.Join(dir, "*.wasm"))
		for _, file := range files {
			wasm, _ := os.ReadFile(file) // an empty seed does no harm
			f.Add(wasm)
		}
	}
	f.Fuzz(func(t *testing.T, wasm []byte) {
		within(t, 512<<20, func() {
			c, err := Decode(wasm)
			if err == nil {
				_, err = c.Link(anyHost)
			}
			noBug(t, err)
		})
	})
}

type plainMemory []byte

func (m plainMemory) Read(offset, size uint32) ([]byte, bool) {
	if uint64(offset)+uint64(size) > uint64(len(m)) {
		return nil, false
	}
	return m[offset:][:size], true
}

// A guest's words and memory are lifted as the last of some types, of which the first is a
// resource. That must fail, or give a value that is the same after it has been passed on.
func FuzzABI(f *testing.F) {
	const memory = "\x08\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00h\x00i\x00\x3e\xd8\x80\xdd\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, types := range []string{
		"\x73", "\x74", "\x70\x73", "\x70\x7d", "\x69\x00\x70\x01", "\x68\x00\x70\x01", "\x63\x73\x78", "\x67\x7c\x03", "\x6b\x76\x6a\x01\x01\x01\x75",
		"\x6e\x02\x01a\x01b\x6d\x02\x01a\x01b\x72\x03\x01a\x01\x01b\x02\x01c\x7f", "\x71\x03\x01a\x00\x00\x01b\x01\x73\x00\x01c\x01\x77\x00\x6f\x02\x01\x7e",
	} {
		for mode := range byte(6) {
			f.Add([]byte(types), []byte(memory), []byte{16, 4, 1}, mode)
			f.Add([]byte(types), []byte(memory), []byte{0, 1, 1}, mode)
		}
	}
	f.Fuzz(func(t *testing.T, types, memory, words []byte, mode byte) {
		var last *Type
		var err error
		r := &reader{types, new(work)}
		s := newScope(r, nil, componentKind, true)
		s.add(typeSort, newResource(s), nil)
		func() {
			defer catch(&err)
			for len(r.rest) > 0 {
				last = s.readValueType(r)
				s.add(typeSort, last, nil)
			}
		}()
		if noBug(t, err); last == nil {
			return
		}
		const room = 1 << 16
		handles := &resource{}
		side := func(memory []byte, mode byte) *codec {
			in, next := &Instance{states: make([]state, 1), limits: Limits{Reserve: func(int64) {}}}, uint64(0)
			c := &codec{in: in, encoding: encoding(mode % 3), memory: plainMemory(memory), room: room}
			c.frame = &frame{resources: map[*Identity]*resource{s.spaces[typeSort][0].identity: handles}}
			c.realloc = func(align, size uint32) uint32 {
				next = alignTo(next, align) + uint64(size)
				return uint32(next) - size
			}
			return c
		}
		var flat []uint64
		for range maxFlatParams {
			word, n := binary.Uvarint(words)
			flat, words = append(flat, word), words[max(0, n):]
		}
		inMemory := mode/3%2 == 1 || len(last.flat) > maxFlatParams
		lift := func(c *codec, flat []uint64) any {
			if inMemory {
				return c.load(last, c.check(uint32(flat[0]), last.align, uint64(last.size)))
			}
			return c.lift(last, &flat)
		}
		var value any
		within(t, 16*room, func() {
			defer catch(&err)
			from := side(memory, mode)
			for i := range uint32(3) {
				from.in.addHandle(from.frame, &handle{resource: handles, rep: i})
			}
			value = lift(from, flat)
		})
		if noBug(t, err); value == nil {
			return
		}
		to := side(make([]byte, 4*room), mode/6)
		to.room, err = 4*room, nil
		defer func() {
			if err != nil && !strings.Contains(err.Error(), "outside its memory") { // a variant's padding can be vast
				t.Fatal(err)
			}
		}()
		defer catch(&err)
		if flat = nil; inMemory {
			flat = []uint64{uint64(to.allocate(last.align, uint64(last.size)))}
			to.store(last, value, uint32(flat[0]))
		} else if flat = to.lower(last, value, nil); len(flat) != len(last.flat) {
			t.Fatalf("%d words, for %d", len(flat), len(last.flat))
		}
		if got, want := fmt.Sprintf("%#v", lift(to, flat)), fmt.Sprintf("%#v", value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
