package witjson

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
	"github.com/agenthost/agenthost/test/componenttest"
)

func function(t *testing.T, signature string) *component.Type {
	t.Helper()
	c, err := component.Decode(componenttest.Component{Exports: []componenttest.Func{{Name: "f", Signature: signature}}}.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	p, err := c.Link(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Exports[0].Type
}

func TestTheSchemaAndTheDecoderAgree(t *testing.T) {
	for _, c := range []struct{ wit, good, bad string }{
		{"bool", "true", `"true" 1 null`},
		{"s8", "-128 127", "-129 128 1.5"},
		{"u16", "0 65535", "-1 65536"},
		{"u32", "4294967295", "4294967296"},
		{"s64", "-9223372036854775808 9007199254740993", "1e30"},
		{"u64", "18446744073709551615", "-1"},
		{"f32", "0.1 -2", `"1"`},
		{"char", `"🦀"`, `"" "ab"`},
		{"string", `"<é>"`, "1"},
		{"list<u8>", "[] [0,255]", "[256] {}"},
		{"tuple<u8,string>", `[1,"a"]`, `[1] [1,"a",2] ["a",1]`},
		{"record{a:u8,b:option<u8>}", `{"a":1,"b":null} {"a":1,"b":2}`, `{} {"a":1,"c":2}`},
		{"variant{a,b:u8}", `{"tag":"a"} {"tag":"b","val":1}`, `{"tag":"b"} {"tag":"c"} {"tag":"a","val":1} "a"`},
		{"enum{a,b}", `"b"`, `"c" 0`},
		{"flags{a,b}", `[] ["a","b"]`, `["c"] [[]] {"a":true}`},
		{"list<option<option<u8>>>", `[null,{"some":null},{"some":1}]`, "[1]"},
		{"result<u8,_>", `{"ok":1} {"err":null}`, `{} {"ok":1,"err":null} 1`},
	} {
		f := function(t, "(v:"+c.wit+") tuple<"+c.wit+">")
		described, _ := Schema(f, map[string]string{"v": `A "value".`})
		compiled, err := schema.Compile(described)
		if err != nil {
			t.Fatalf("%s: %v", described, err)
		}
		for i, value := range strings.Fields(c.good + " " + c.bad) {
			good, input := i < len(strings.Fields(c.good)), []byte(`{"v":`+value+"}")
			args, err := Handles{}.Arguments(f, input)
			if invalid := compiled.Validate(input); (err == nil) != good || (invalid == nil) != good {
				t.Errorf("%s as %s: the decoder says %v, and the schema %v", value, c.wit, err, invalid)
			} else if good {
				if output, _, _ := (Handles{}).Result(f, args, 100); string(output) != "["+value+"]" {
					t.Errorf("%s as %s came back as %s", value, c.wit, output)
				}
			}
		}
	}
}

func TestWhatIsPlainlyMeantIsTaken(t *testing.T) {
	args, err := Handles{}.Arguments(function(t, "(n:u16,data:list<u8>,more:option<u8>)"), []byte(`{"n":1e3,"data":"hi"}`))
	if got := fmt.Sprint(args, err); got != "[1000 [104 105] {none <nil>}] <nil>" {
		t.Error(got)
	}
}

func TestResultsAreWrittenForAReader(t *testing.T) {
	for _, c := range []struct {
		wit   string
		value any
		want  string
	}{
		{"string", `a "b"`, `a "b" false <nil>`},
		{"list<u8>", []byte("text"), "text false <nil>"},
		{"list<u8>", []byte{0, 200}, "[0,200] false <nil>"},
		{"f64", math.Inf(-1), `"-Inf" false <nil>`},
		{"result<_,enum{late}>", component.Case{Name: "ok"}, " false <nil>"},
		{"result<_,enum{late}>", component.Case{Name: "err", Value: component.Case{Name: "late"}}, `"late" true <nil>`},
		{"list<u8>", make([]byte, 11), " false the result is too large"},
	} {
		output, failed, err := Handles{}.Result(function(t, "()"+c.wit), c.value, 20)
		if got := fmt.Sprintf("%s %v %v", output, failed, err); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAHandleLastsUntilItIsGivenAway(t *testing.T) {
	f, h := function(t, "(lent:option<&file>,given:option<file>,other:option<&pipe>,n:option<u8>) file"), Handles{}
	if described, _ := Schema(f, map[string]string{"lent": "More."}); !strings.Contains(string(described), `earlier result. More."}`) {
		t.Errorf("%s", described)
	}
	name, _, _ := h.Result(f, "rep", 100)
	for _, c := range [][2]string{
		{`{"lent":H}`, "[{some rep}"}, {`{"other":H}`, "there is no pipe"}, {`{"lent":H,"given":H}`, "twice"},
		{`{"given":H,"n":-1}`, "n: want an integer"}, {`{"given":H}`, "{some rep}"}, {`{"lent":H}`, "or no longer"},
	} {
		if got := fmt.Sprint(h.Arguments(f, []byte(strings.ReplaceAll(c[0], "H", string(name))))); !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %s", c[0], got)
		}
	}
}
