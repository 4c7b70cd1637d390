package tables

import (
	"strings"
	"testing"
)

// readColumn returns the values and the outline of a column of cells, which are separated by |.
func readColumn(t *testing.T, cells string) (values, outline string) {
	set, err := Read("t.tsv", "n\tday\n1\t"+strings.ReplaceAll(cells, "|", "\n1\t")+"\n")
	if err != nil {
		t.Fatal(err)
	}
	var read []string
	set.Tables[0].Scan(set.Tables[0].Columns[1:2], func(row []Value) { read = append(read, row[0].Text) })
	return strings.Join(read, "|"), set.Describe(1000)
}

func TestEverySpellingOfADay(t *testing.T) {
	for cell := range strings.SplitSeq("2024-03-25|2024/3/25|2024.03.25|25.03.2024|25.3.2024|25.03.24|3/25/2024|25/03/24|03-25-2024|25 Mar 2024|25-MAR-24|25Mar2024|"+
		"March 25th, 2024|Monday, March 25, 2024|25. März 2024|25 mars 2024|25 de marzo de 2024|2024年3月25日|2024년 3월 25일|2024-03-25T00:00:00Z|3/25/2024 12:00 AM", "|") {
		if got, outline := readColumn(t, cell+"|2024-12-01"); got != "2024-03-25|2024-12-01" || strings.Contains(outline, "ambiguous") {
			t.Errorf("%s: got %s\n%s", cell, got, outline)
		}
	}
}

func TestColumnsOfDates(t *testing.T) {
	for _, c := range []struct{ cells, want, says string }{
		{"01/02/2024|13/02/2024", "2024-02-01|2024-02-13", "date in 2024, '2024-02-01'..'2024-02-13'"},
		{"01/02/2024|02/13/2024", "2024-01-02|2024-02-13", "date"},
		{"01/02/2024|03/04/2024", "2024-01-02|2024-03-04", `ambiguous in day and month: "01/02/2024" is read as month/day`},
		{"01.02.2024|03.04.2024", "2024-02-01|2024-04-03", "date"},
		{"13/01/2024|14/01/2024|01/15/2024|02/03/2024", "2024-01-13|2024-01-14|2024-01-15|2024-03-02", "mixes day/month and month/day"},
		{"5/30/55|5/30/24", "1955-05-30|2024-05-30", "1950..2049"},
		{"Mar 2024|Feb 2024", "2024-03-01|2024-02-01", "date"},
		{"3/25/2024 1:05 PM|3/26/2024", "2024-03-25 13:05:00|2024-03-26 00:00:00", "date"},
		{"2024-03-01T01:00:00.50+09:00|Fri, 01 Mar 2024 01:00:00 GMT", "2024-02-29 16:00:00.5|2024-03-01 01:00:00", "in UTC"},
		{"05/Mar/2024:14:05:09 -0500|06/Mar/2024:01:00:00 -0500", "2024-03-05 14:05:09|2024-03-06 01:00:00", "in UTC-5"},
		{"Tue Mar  5 14:05:09 2024|N/A", "2024-03-05 14:05:09|", "NULL in 1 row"},
		{strings.Repeat("2024-01-01|", 4) + "2024-02-30", strings.Repeat("2024-01-01|", 4), `such as "2024-02-30"`},
		{"1.2.10|1.10.11", "1.2.10|1.10.11", "text"},
		{"555-12-3456|123-45-6789", "555-12-3456|123-45-6789", "text"},
		{"10:30|11:45", "10:30|11:45", "time"},
	} {
		if got, outline := readColumn(t, c.cells); got != c.want || !strings.Contains(outline, c.says) {
			t.Errorf("%s: got %s\n%s", c.cells, got, outline)
		}
	}
}

func FuzzReadAndDescribe(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,3/4/24 1:2:3.4 PM +1\n2,x\n", `{"a":[{"id":1,"b":[{"c":[[1],[2,3]]}]},null,7],"d":{}}`, `[[{"a":1}],[1,[2]]]`, `{"a":1,"a":[{"b":2}]}{"a":[]}`, "[]", "{}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"", "t.csv", "t.json"} {
			set, _ := Read(name, content)
			set.Describe(200)
			for _, table := range set.Tables {
				rows := 0
				if table.Scan(table.Columns, func([]Value) { rows++ }); rows != table.Rows {
					t.Fatalf("table %s has %d rows, and says %d", table.Name, rows, table.Rows)
				}
			}
		}
	})
}
