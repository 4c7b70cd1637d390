package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/agenthost/agenthost/pluginapi/plugintest"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "name,pay,zip\nAnn,1200.5,02134\nBob,-7,10001\nZoë,,94103\n"
	const want = `[{"name":"Ann","pay":1200.5,"zip":"02134"},{"name":"Bob","pay":-7,"zip":"10001"},{"name":"Zoë","pay":null,"zip":"94103"}]`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := "\xff\xfe"
	for _, r := range with(",", "\t") {
		utf16 += string([]byte{byte(r), 0})
	}
	for name, text := range map[string]string{
		"clean":                  clean,
		"BOM and CRLF":           "\uFEFF" + with("\n", "\r\n"),
		"CR":                     with("\n", "\r"),
		"UTF-16 with tabs":       utf16,
		"German":                 with(",", ";", "1200.5", "1.200,50"),
		"French":                 with(",", ";", "1200.5", "1\u202F200,5"),
		"thousands and brackets": with("1200.5", `"1,200.50"`, "-7", "(7)"),
		"dollars":                with("1200.5", `"$1,200.50"`, "-7", "-$7"),
		"euros":                  with(",", ";", "1200.5", "1.200,50\u00A0€", "-7", "-7 €"),
		"separator line":         "sep=|\n" + with(",", "|"),
		"title":                  "Staff, March\n\n" + clean,
		"wide title":             "Staff, March, 2026\n\n" + clean,
		"padded title":           "Staff,,\n,,\n" + clean,
		"empty rows":             with("\n", "\n\n,,\n"),
		"spaces":                 with(",", " , "),
		"trailing separators":    with("\n", ",\n"),
		"empty first column":     "," + with("\n", "\n,"),
		"repeated header":        with("Bob", "name,pay,zip\nBob"),
		"total and note":         clean + "Total,1193.5,\n\nExported on Monday\n",
		"missing value":          with(",,", ",N/A,"),
		"Markdown":               "| name | pay | zip |\n|---|--:|---|\n| Ann | 1200.5 | 02134 |\n| Bob | -7 | 10001 |\n| Zoë | | 94103 |\n",
		"code fence":             "```csv\n" + clean + "```\n",
	} {
		t.Run(name, func(t *testing.T) {
			h := holding(t, text)
			if got, _ := retrieve(t, h, args{"query": "."}); utf8.ValidString(text) && got.Text != want {
				t.Errorf("as text: %s", got.Text)
			}
			h.Artifacts["ref"] = plugintest.Artifact{ContentType: "application/csv", Data: []byte(text)}
			if got, _ := retrieve(t, h, args{"query": "."}); got.Text != want {
				t.Errorf("as a document: %s", got.Text)
			}
		})
	}
}

func TestDoubtfulTablesSaySo(t *testing.T) {
	for _, c := range []struct{ text, rows, note string }{
		{"a;b\nx;1.234\ny;2.500\n", `"b":"1.234"`, `the mark in "1.234" could be`},
		{"a;b;c\nx;1.234;0,5\ny;2.500;1,25\n", `"b":1234`, "CSV, 2 rows"},
		{"a,b\nx,#DIV/0!\n" + strings.Repeat("y,2\n", 5), `{"a":"y","b":2}`, `1 cell of text among its numbers, such as "#DIV/0!"`},
		{"a,b\n" + strings.Repeat("y,2\n", 5) + "Lee, Ann,3\n", `"column_3":3`, "1 row with more cells than the header"},
		{"a,b\nx,5%\ny,7.5%\n", `"b":7.5}`, `Column "b" is in %.`},
		{"a,b\nx,$5\ny,€7\n", `"b":"$5"`, `b: string "$5"|"€7"`},
		{"a,b\n,$\n" + strings.Repeat("y,2\n", 5), `[{"a":"y","b":2},`, `Column "b" is in $.`},
		{"a,a\n1,2\n", `{"a":1,"a_2":2`, "a_2"},
		{"a,b\n5\" disk,\"two\nlines\"\n", `{"a":"5\" disk","b":"two\nlines"}`, "CSV, 1 row"},
		{"a,b\nx,1\ny,2\nTotal,3\n", `"b":2}]`, `Left out 1 line of notes or totals, such as "Total,3"`},
		{"1,x,3\n2,y,4\n", `[[1,"x",3],[2,"y",4]]`, "Text, 2 lines"},
	} {
		contains(t, answer(t, holding(t, c.text), args{"query": "."}), c.rows)
		contains(t, preview(c.text, 1000), c.note)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	const text = `[9007199254740993,123456789012345678901234567890,0.1234567890123456789,1e400,-0.25]`
	if got := answer(t, holding(t, text), args{"query": "."}); got != text {
		t.Errorf("got %s", got)
	}
}

func TestTooManyValuesAreRefused(t *testing.T) {
	if _, err := decode("a,b\n" + strings.Repeat("1,2\n", 900_000)); !errors.Is(err, errTooManyValues) {
		t.Errorf("a table: %v", err)
	}
	d := decoder{Scanner: jsonscan.New(users(1000)), room: 100_000}
	if d.value(); !errors.Is(d.Err, errTooManyValues) {
		t.Errorf("JSON: %v", d.Err)
	}
}

func FuzzDecodeAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{users(2), `{"a\n":["\ud83d\ude00\/",-1.5e+3,null,true,{}],"a":[]}`, `[1,]`, `"\x"`, `01`, `{"a" 1}`, `[1.,-]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > jsonscan.MaxNesting || jsonscan.Unwrap(text) != text || strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") {
			return
		}
		d := decoder{Scanner: jsonscan.New(text), room: maxDecoded}
		got := d.value()
		if valid := d.Err == nil && !d.More(); valid != json.Valid([]byte(text)) {
			t.Fatalf("valid is %v (%v)", valid, d.Err)
		} else if !valid {
			return
		}
		var want any
		reference := json.NewDecoder(strings.NewReader(text))
		reference.UseNumber()
		if err := reference.Decode(&want); err != nil || gojq.Compare(got, want) != 0 {
			t.Fatalf("got %v, want %v (%v)", got, want, err)
		}
	})
}
