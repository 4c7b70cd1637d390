package main

import (
	"strings"
	"testing"
)

func TestNumbersAsPeopleTypeThem(t *testing.T) {
	for cells, want := range map[string]string{
		"９|１０|－２．５":                     "10,16.5",
		"￥９００|\"￥１，２００\"":               "1200,2100",
		"+9|+10|-2":                     "10,17",
		"+9.5%|+10%":                    "10,19.5",
		`"9,000"|"1,23,456"|"1,00,000"`: "123456,232456",
	} {
		d := newDesk(t, map[string]string{"t.csv": "name,n\nAnn," + strings.ReplaceAll(cells, "|", "\nBob,") + "\n"})
		d.expect("SELECT MAX(n) m, SUM(n) s FROM t", "m,s\n"+want)
	}
	d := newDesk(t, map[string]string{
		"t.csv":  "day,code,dial,phone\n２０２４年３月５日,００７,+1,+15551234567\n２０２４／１２／３１,１２,+44,5551234567\n",
		"j.json": `[{"n":"９"},{"n":"１０"}]`,
	})
	d.expect("SELECT * FROM t", "day,code,dial,phone\n2024-03-05,００７,+1,+15551234567\n2024-12-31,１２,+44,5551234567")
	d.expect("SELECT SUM(n) s FROM j", "s\n19")
}

func TestRowsThatMayBeTotalsAreNamedInEveryAnswer(t *testing.T) {
	for rows, want := range map[string]string{
		"Subtotal,19\nc,1":      `1 row such as "Subtotal" may be totals`,
		"North Total,19\nc,1":   `1 row such as "North Total" may be totals`,
		"Total 2024,19":         `1 row such as "Total 2024" may be totals`,
		"Total,19\nAverage,9.5": `1 row such as "Total" may be totals`,
		",19":                   "The last row has no label, and is the total",
	} {
		d := newDesk(t, map[string]string{"t.csv": "name,n\nAnn,9\nBob,10\n" + rows + "\n"})
		d.holds(d.query("SELECT SUM(n) FROM t"), "[t: "+want)
	}
	newDesk(t, map[string]string{"t.csv": "name,n\nSummer,9\nTotally,10\n,4\n"}).expect("SELECT SUM(n) s FROM t", "s\n23")
}

func TestQuantitiesThatSortAsTextSaySo(t *testing.T) {
	d := newDesk(t, map[string]string{"t.csv": "name,weight,code,quarter\nuser9,9 kg,090,Q1\nuser10,10 kg,100,Q2\n"})
	for _, sql := range []string{"SELECT MAX(t.weight) FROM t", "SELECT name FROM t ORDER BY weight", "SELECT name FROM t WHERE code > 50"} {
		d.holds(d.query(sql), "so '9' counts as above '10'")
	}
	d.expect("SELECT weight FROM t ORDER BY quarter, code, name", "weight\n9 kg\n10 kg")
	d.expect("SELECT name FROM t ORDER BY CAST(weight AS REAL)", "name\nuser9\nuser10")
}

func TestADivisionThatDropsTheRemainderSaysSo(t *testing.T) {
	d := newDesk(t, map[string]string{"sales.csv": sales})
	for _, sql := range []string{"SUM(units) / COUNT(*)", "MAX(price) + MAX(units) / 2 * 1.0"} {
		d.holds(d.query("SELECT "+sql+" FROM sales"), "/ drops the remainder")
	}
	d.expect("SELECT 100.0 * SUM(units) / 16 a, SUM(units) / CAST(16 AS REAL) b, SUM(units * price) / 2 c FROM sales", "a,b,c\n50,0.5,19.75")
}
