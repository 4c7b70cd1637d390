package schema

import (
	"fmt"
	"strings"
	"testing"
)

const order = `{"type":"object","additionalProperties":false,"required":["city"],"properties":{
	"city":{"type":"string","minLength":2,"maxLength":70},
	"count":{"type":"integer","minimum":1,"maximum":100},
	"unit":{"enum":["C","F"]},
	"zip":{"type":"string","pattern":"^[0-9]{5}$"},
	"note":{"anyOf":[{"type":"string"},{"type":"null"}]},
	"lines":{"type":"array","maxItems":3,"uniqueItems":true,"items":{"$ref":"#/$defs/line"}}},
	"$defs":{"line":{"type":"object","required":["sku"],"properties":{"sku":{"type":"string"},"parts":{"items":{"$ref":"#/$defs/line"}}}}}}`

func TestValidate(t *testing.T) {
	for _, c := range []struct{ name, schema, input, want string }{
		{"fits", order, `{"city":"Oslo","count":3.0,"note":null,"lines":[{"sku":"a","parts":[{"sku":"b"}]}]}`, ""},
		{"missing", order, `{}`, `missing the required key "city"`},
		{"mistyped key", order, `{"city":"Oslo","cuont":1}`, `unknown key "cuont" (did you mean "count"?)`},
		{"unknown key", order, `{"city":"Oslo","weather":1}`, `unknown key "weather" (the keys are city, count, lines, note, unit, zip)`},
		{"all faults at once", order, `{"city":"O","count":"3","unit":"K"}`,
			`city: want a length of at least 2, got "O"; count: want type integer, got the string "3"; unit: want one of ["C","F"], got "K"`},
		{"bound", order, `{"city":"Oslo","count":101}`, "count: want 100 or less, got 101"},
		{"pattern", order, `{"city":"Oslo","zip":"12"}`, `zip: want a match of the pattern ^[0-9]{5}$, got "12"`},
		{"optional", order, `{"city":"Oslo","note":1}`, "note: want type string or null, got 1"},
		{"through references", order, `{"city":"Oslo","lines":[{"sku":"a"},{"sku":"b","parts":[{"sku":7}]}]}`, "lines[1].parts[0].sku: want type string, got 7"},
		{"twice", order, `{"city":"Oslo","lines":[{"sku":"a"},{"sku":"a"}]}`, `lines: want no item twice, got [{"sku":"a"},{"sku":"a"}]`},
		{"long value", order, `{"city":"` + strings.Repeat("é", 5000) + `"}`, `city: want a length of at most 70, got "` + strings.Repeat("é", 29) + "… (5000 characters)"},
		{"not an object", order, `[1]`, "want type object, got [1]"},
		{"cut JSON", order, `{"city":`, "the input is not valid JSON: unexpected EOF"},
		{"two values", order, `{} {}`, "the input is not valid JSON: text follows the value"},
		{"too deep", `{}`, strings.Repeat("[", 200) + strings.Repeat("]", 200), "the input is nested more than 100 deep"},
		{"closest alternative", `{"oneOf":[{"type":"null"},{"required":["a","b"]},{"required":["c"]}]}`, `{}`, `missing the required key "c"`},
		{"choice of constants", `{"oneOf":[{"const":"a"},{"const":"b"}]}`, `"c"`, `want one of ["a","b"], got "c"`},
		{"false", `{"properties":{"a":false}}`, `{"a":1}`, "a: not allowed; leave it out"},
		{"null constant", `{"const":null}`, `0`, "want null, got 0"},
		{"anchor", `{"items":{"$ref":"#n"},"$defs":{"x":{"$anchor":"n","type":"number"}}}`, `[1,true]`, "[1]: want type number, got true"},
		{"escaped pointer", `{"$ref":"#/definitions/a~1b%20c","definitions":{"a/b c":{"type":"null"}}}`, `1`, "want type null, got 1"},

		{"big integers differ", `{"uniqueItems":true,"items":{"type":"integer"}}`, `[9007199254740992,9007199254740993,18446744073709551615]`, ""},
		{"big enum", `{"enum":[9007199254740993]}`, `9007199254740993`, ""},
		{"big enum missed", `{"enum":[9007199254740993]}`, `9007199254740992`, "want one of [9007199254740993], got 9007199254740992"},
		{"big bound", `{"maximum":9007199254740993}`, `9007199254740993`, ""},
		{"huge", `{"items":{"type":"integer","minimum":0}}`, `[123456789012345678901234567890,1e999999999]`, ""},
		{"cents", `{"multipleOf":0.01}`, `19.99`, ""},
		{"halves", `{"multipleOf":0.5}`, `0.75`, "want a multiple of 0.5, got 0.75"},

		{"draft 4 bound", `{"$schema":"http://json-schema.org/draft-04/schema#","minimum":0,"exclusiveMinimum":true}`, `0`, "want more than 0, got 0"},
		{"draft 7 tuple", `{"items":[{"type":"string"}],"additionalItems":false}`, `["a",1]`, "[1]: not allowed; leave it out"},
		{"lookahead goes unchecked", `{"type":"string","pattern":"^(?!x)"}`, `"x"`, ""},
		{"lookahead for keys", `{"patternProperties":{"^(?!x)":{}},"additionalProperties":false}`, `{"a":1}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := ""
			if err := mustCompile(t, c.schema).Validate([]byte(c.input)); err != nil {
				got = err.Error()
			}
			if got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestKeywordsThatOnlyTheLibraryChecks(t *testing.T) {
	for _, c := range []struct{ schema, good, bad string }{
		{`{"not":{"type":"string"}}`, `1`, `"a"`},
		{`{"oneOf":[{"type":"number"},{"type":"integer"}]}`, `1.5`, `1`},
		{`{"if":{"required":["a"]},"then":{"required":["b"]}}`, `{}`, `{"a":1}`},
		{`{"dependencies":{"a":["b"]}}`, `{"a":1,"b":1}`, `{"a":1}`},
		{`{"contains":{"const":1}}`, `[2,1]`, `[2]`},
		{`{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`, `{"a":1}`, `{"b":1}`},
	} {
		s := mustCompile(t, c.schema)
		if good, bad := s.Validate([]byte(c.good)), s.Validate([]byte(c.bad)); good != nil || bad == nil {
			t.Errorf("%s: good input gives %v, bad input %v", c.schema, good, bad)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	var doubling []string
	for i := range 60 {
		doubling = append(doubling, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	for schema, want := range map[string]string{
		`{"type":`:                          "is not valid JSON",
		`null`:                              "want a schema",
		`{"type":"str"}`:                    `at #/type: "str" is not a type`,
		`{"properties":{"required":["a"]}}`: `at #/properties/required: want a schema, which is an object; got ["a"]`,
		`{"required":true}`:                 "at #/required: true is not a valid value",
		`{"anyOf":{}}`:                      "want a list of schemas",
		`{"$ref":"other.json#/a"}`:          "nothing is fetched",
		`{"$ref":"#/$defs/gone"}`:           "points at no schema",
		`{"$dynamicRef":"#a"}`:              "not supported",
		`{"$ref":"#"}`:                      "would never end",
		`{"$defs":{"a":{"not":{"$ref":"#/$defs/b"}},"b":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`: "would never end",
		`{"$defs":{` + strings.Join(doubling, ",") + `,"d60":{}}}`:                          "expand to more than",
		strings.Repeat(`{"not":`, 500) + "{}" + strings.Repeat("}", 500):                    "nested more than",
		`{"allOf":[` + strings.Repeat("{},", maxSubschemas) + `{}]}`:                        "parts",
		`{"pattern":"` + strings.Repeat("a{1000}", 200) + `"}`:                              "patterns are too large",
		`{"title":"` + strings.Repeat("a", maxSchemaBytes) + `"}`:                           "the limit is",
	} {
		if _, err := Compile([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", schema, err, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	doubling := mustCompile(t, `{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`)
	if err := doubling.Validate([]byte("[[[[]]]]")); err != nil {
		t.Error(err)
	}
	err := doubling.Validate([]byte(strings.Repeat("[", 90) + strings.Repeat("]", 90)))
	if err == nil || !strings.Contains(err.Error(), "too long to check") {
		t.Errorf("2^90 steps: got %v", err)
	}
	large := `{"city":"Oslo","lines":[{"sku":"a","parts":[` + strings.Repeat(`{"sku":"b"},`, 20_000) + `{"sku":"c"}]}]}`
	if err := mustCompile(t, order).Validate([]byte(large)); err != nil {
		t.Errorf("a large, plain input: %v", err)
	}
}

func mustCompile(t testing.TB, schema string) *Schema {
	t.Helper()
	s, err := Compile([]byte(schema))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func FuzzValidate(f *testing.F) {
	f.Add(order, `{"city":1,"lines":[{}]}`)
	f.Add(`{"items":[{"$ref":"#"}],"dependencies":{"a":["b"]},"patternProperties":{"^a":{"enum":[[1],{}]}},"contains":true}`, `[{"a":[1]}]`)
	f.Fuzz(func(t *testing.T, schema, input string) {
		s, err := Compile([]byte(schema))
		if err == nil {
			if _, err := s.resolve(); err != nil {
				t.Fatalf("the library refuses what Compile accepts: %v", err)
			}
			err = s.Validate([]byte(input))
		}
		if err != nil && len(err.Error()) > 8000 {
			t.Errorf("a message of %d bytes", len(err.Error()))
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		mustCompile(b, order)
	}
}

func BenchmarkValidate(b *testing.B) {
	s := mustCompile(b, order)
	for b.Loop() {
		if err := s.Validate([]byte(`{"city":"Oslo","count":3}`)); err != nil {
			b.Fatal(err)
		}
	}
}
