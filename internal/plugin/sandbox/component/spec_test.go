//go:build components

package component

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

// departures are the components that fail, with their calls, apart from those that need async.
var departures = map[string]string{
	"binary/binary.wast:892":            "garbage-collected types are beyond the sandbox",
	"linking/tags.wast:7":               "exceptions are beyond the sandbox",
	"linking/tags.wast:36":              "the same",
	"linking/tags.wast:64":              "the same",
	"linking/tags.wast:93":              "the same",
	"linking/unit.wast:261":             "wazero has no module with several memories",
	"linking/unit.wast:308":             "the same",
	"linking/unit.wast:355":             "the same",
	"validation/core-modules.wast:25":   "a module that is never instantiated is not compiled, so its code goes unchecked",
	"validation/max-value-size.wast:64": "sizes are worked out for 32-bit memories, the only ones here",
}

type specCommand struct {
	Type, Name, Filename, Module, Instance, Text string
	Line                                         int
	Action                                       struct {
		Field string
		Args  []specValue
	}
	Expected []specValue
}

type specValue struct{ Value json.RawMessage }

func decoded[T any](data []byte) (value T) {
	if err := json.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}

func (v *specValue) as(t *Type) any {
	if v == nil || t == nil {
		return nil
	}
	text := func() string { return decoded[string](v.Value) }
	number := func() uint64 { return decoded[uint64]([]byte(text())) }
	choice := func(name string, value *specValue) any { return Case{name, value.as(t.Fields[t.index[name]].Type)} }
	switch t.Kind {
	case Bool:
		return decoded[bool](v.Value)
	case S8, S16, S32, S64:
		return decoded[int64]([]byte(text()))
	case F32:
		return math.Float32frombits(uint32(number()))
	case F64:
		return math.Float64frombits(number())
	case Char:
		return []rune(text())[0]
	case String:
		return text()
	case Enum:
		return choice(text(), nil)
	case Variant:
		c := decoded[struct {
			Case    string
			Payload *specValue
		}](v.Value)
		return choice(c.Case, c.Payload)
	case Option:
		if value := decoded[*specValue](v.Value); value != nil {
			return choice("some", value)
		}
		return choice("none", nil)
	case Result:
		for name, value := range decoded[map[string]*specValue](v.Value) {
			return choice(strings.ToLower(name), value)
		}
	case Flags:
		var bits uint64
		for _, name := range decoded[[]string](v.Value) {
			bits |= 1 << t.index[name]
		}
		return bits
	case List, Map, Array, Tuple, Record:
		return v.items(t)
	}
	return number()
}

func (v *specValue) items(t *Type) any {
	values, data := []any{}, []byte{}
	for i, item := range decoded[[]json.RawMessage](v.Value) {
		part := t.Elem
		if part == nil {
			part = t.Fields[i].Type
		}
		if t.Kind == Record {
			item = decoded[[]json.RawMessage](item)[1]
		}
		if values = append(values, decoded[*specValue](item).as(part)); t.IsBytes() {
			data = append(data, byte(values[i].(uint64)))
		}
	}
	if t.IsBytes() {
		return data
	}
	return values
}

// script is the state of one .wast file.
type script struct {
	*testing.T
	dir         string
	definitions map[string][]byte
	current     running
	broken      error // why there is no current instance
}

func (s *script) do(c specCommand) (err error) {
	wasm, _ := os.ReadFile(filepath.Join(s.dir, c.Filename)) // not every command has one
	switch c.Type {
	case "module_definition":
		s.definitions[c.Name] = wasm
		_, err = Decode(wasm)
		return err
	case "module_instance":
		wasm = s.definitions[c.Module]
		fallthrough
	case "module":
		s.current, s.broken = run(s, wasm, noHost)
		return s.broken
	case "assert_invalid", "assert_malformed":
		_, err = Decode(wasm)
		if noBug(s.T, err); err == nil {
			return fmt.Errorf("it was accepted, despite %q", c.Text)
		} else if needsAsync(err) {
			return err
		}
		return nil
	case "assert_return", "assert_trap":
		if s.broken != nil {
			return s.broken
		}
		export := s.current.exports[c.Action.Field]
		var args []any
		for i, arg := range c.Action.Args {
			args = append(args, arg.as(export.Type.Fields[i].Type))
		}
		got, err := s.current.Call(s.Context(), export, args)
		if c.Type == "assert_trap" {
			return trapsAs(err, c.Text)
		} else if err != nil || len(c.Expected) == 0 {
			return err
		} else if want := c.Expected[0].as(export.Type.Elem); !reflect.DeepEqual(got, want) {
			return fmt.Errorf("got %#v, want %#v", got, want)
		}
		return nil
	}
	return errors.New("the command is unknown")
}

func needsAsync(err error) bool {
	return errors.Is(err, ErrUnsupported) && strings.Contains(err.Error(), "async")
}

// trapsAs compares our words with wasmtime's, which the tests have.
func trapsAs(err error, theirs string) error {
	for part, ours := range map[string]string{
		"unknown handle": "does not have", "wrong type": "another type", "while borrowed": "was lent", "aligned": "not aligned",
		"bounds": "outside its memory", "beyond end": "outside its memory", "`char`": "as a character", "utf-8": "not UTF-8",
		"discriminant": "passed case", "cannot leave": "from realloc or post-return",
	} {
		if err != nil && strings.Contains(theirs, part) && strings.Contains(err.Error(), ours) {
			return nil
		}
	}
	return fmt.Errorf("want the trap %q, got %w", theirs, err)
}

// COMPONENT_SPEC is a checkout of WebAssembly/component-model.
func TestComponentsSpecification(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("COMPONENT_SPEC"), "test/*/*.wast"))
	var passed, async, listed, text int
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)
		if strings.HasPrefix(name, "async/") {
			continue
		}
		s := &script{T: t, dir: t.TempDir(), definitions: map[string][]byte{}}
		commands, err := exec.Command(checkout.Path(".tools/components/bin/wasm-tools"), "json-from-wast", file, "--wasm-dir", s.dir).Output()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, c := range decoded[struct{ Commands []specCommand }](commands).Commands {
			if strings.HasSuffix(c.Filename, ".wat") { // a test of the text format
				text++
				continue
			}
			place := name + ":" + strconv.Itoa(c.Line)
			switch err := s.do(c); {
			case err == nil && departures[place] != "":
				t.Errorf("%s passes, and is listed", place)
			case err == nil:
				passed++
			case needsAsync(err):
				async++
			case departures[place] != "", c.Action.Field != "" && errors.Is(err, s.broken): // which has been judged
				listed++
			default:
				t.Errorf("%s: %s: %v", place, c.Type, err)
			}
		}
	}
	if t.Logf("%d commands pass, %d need async, %d are listed, %d are of the text format", passed, async, listed, text); passed < 950 {
		t.Error("part of the suite is missing; set COMPONENT_SPEC to a checkout of WebAssembly/component-model")
	}
}
