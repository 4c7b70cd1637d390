package csvtable

import (
	"encoding/csv"
	"reflect"
	"strings"
	"testing"
)

func FuzzCSVReadsWhatEncodingCSVWrites(f *testing.F) {
	f.Add("a,b", `say "hi"`, "two\nlines")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll([][]string{{a, b, c}, {a, b, c}}); err != nil {
			t.Fatal(err)
		}
		r, want := csvReader{text: text.String(), separator: ','}, []string{trimCell(a), trimCell(b), trimCell(c)}
		for range 2 {
			if !r.next() || !reflect.DeepEqual(r.cells, want) {
				t.Fatalf("read %q from %q (%v)", r.cells, r.text, r.err)
			}
		}
		if r.next() {
			t.Fatalf("a third record: %q", r.cells)
		}
	})
}
