package template

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func lookup(key string) (json.RawMessage, bool) {
	value, ok := map[string]string{
		"a": `"X"`, "動物": `"犬"`, "नाम": `"n"`, "user:name": `"Ada"`, "app:v": `2`, "temp:t": `true`,
		"object": `{"k":[1,null]}`, "nothing": `null`, "nested": `"{a}"`, "quoted": `"say \"hi\"\n"`,
	}[key]
	return json.RawMessage(value), ok
}

var errStore = errors.New("the store is down")

func artifact(name string) (string, bool, error) {
	if name == "broken" {
		return "", false, errStore
	}
	return "notes on {a}", name == "notes.txt", nil
}

func TestRender(t *testing.T) {
	for text, want := range map[string]string{
		"{a}":                          "X",
		"{a}{a} {a?}":                  "XX X",
		"{動物}のような口調":                   "犬のような口調",
		"{नाम}":                        "n",
		"{user:name} {app:v} {temp:t}": "Ada 2 true",
		"{object} {nothing}":           `{"k":[1,null]} null`,
		"{quoted}":                     "say \"hi\"\n",
		"[{missing?}{user:missing?}]":  "[]",
		"{nested}":                     "{a}",
		"{artifact.notes.txt}":         "notes on {a}",
		"[{artifact.missing?}]":        "[]",
		"{{a}} {{missing}} {{a?}}":     "{a} {missing} {a?}",
		"{{{a}}} {{{{a}}}}":            "{X} {{a}}",
		"{{a} {a}}":                    "{X X}",
		`{"k": {a}}`:                   `{"k": X}`,
		`{"k":{"j":{a}}}`:              `{"k":{"j":X}}`,
		`\{a}`:                         `\X`,
	} {
		if got, err := Instruction.Render(text, lookup, artifact); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestJSONAndCodePassUnchanged(t *testing.T) {
	for _, text := range []string{
		"", "{", "}", "}{", "{}", "{{}}", "{?}", "{a", `{"k": 1}`, `{{"k": 1}}`, `{"a":{"b":{"c":[{}]}}}`,
		"${name}", "${a}", "${{ secrets.KEY }}", "enum E { A }", "{ a }", "func() {\n\treturn\n}", `\d{3}-\d{2,4}`,
		"{a-b}", "{a.b}", "{1a}", "{foo:a}", "{a ?}", "{user:}", "{artifact.}", "p {color:red}", "\xff{\xff}",
	} {
		if got, err := Instruction.Render(text, lookup, artifact); got != text || err != nil {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestErrorsGiveKeyPlaceAndRemedy(t *testing.T) {
	for text, parts := range map[string][]string{
		"{a}\r\nVisit {city}.": {"line 2", `"city"`, "--state city=VALUE", "{city?}", "{{city}}", "templating = false"},
		"{artifact.plan.md}":   {"line 1", `no artifact "plan.md"`, "{artifact.plan.md?}"},
		"{artifact.broken?}":   {"{artifact.broken?}", errStore.Error()},
	} {
		_, err := Instruction.Render(text, lookup, artifact)
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q: error %v lacks %q", text, err, part)
			}
		}
	}
	if _, err := Instruction.Render("{artifact.notes.txt}", lookup, nil); err == nil {
		t.Error("an artifact was found without a store")
	}
}

func FuzzRender(f *testing.F) {
	for _, seed := range []string{"{a}", "{{a}}{{{a?}}}", `{"k": {動物}}`, "${a} {artifact.x?}", "}{{{user:a}}"} {
		f.Add(seed)
	}
	withoutBraces := strings.NewReplacer("{", "", "}", "", "?", "", `"`, "")
	f.Fuzz(func(t *testing.T, text string) {
		// With every name standing for itself, only braces and marks may go.
		got, err := Instruction.Render(text,
			func(key string) (json.RawMessage, bool) { return json.RawMessage(`"` + key + `"`), true },
			func(name string) (string, bool, error) { return artifactPrefix + name, true, nil })
		if err != nil || withoutBraces.Replace(got) != withoutBraces.Replace(text) {
			t.Fatalf("%q gives %q, %v", text, got, err)
		}
		balance := func(s string) int { return strings.Count(s, "{") - strings.Count(s, "}") }
		if balance(got) != balance(text) {
			t.Fatalf("%q gives %q, which has lost a neighbouring brace", text, got)
		}
	})
}
