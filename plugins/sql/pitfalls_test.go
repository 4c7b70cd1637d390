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

func TestTimesOfDaySortHoweverTheyAreSpelled(t *testing.T) {
	d := newDesk(t, map[string]string{
		"plain.csv":   "who,start\na,9:05\nb,10:30\nc,14:00\nd,\n",
		"halves.csv":  "who,start\na,9:05 AM\nb,10:30\u202fa.m.\nc,2pm\nd,12:10 AM\ne,TBD\n",
		"exact.jsonl": `{"start": "9:05:30"}` + "\n" + `{"start": "12:00:00", "end": "12:00"}`,
		"songs.csv":   "who,length\na,3:45\nb,1:02:03\n",
		"hours.csv":   "who,length\na,37:30\nb,8:15\nc,42:00\nd,12:00\ne,120:30\n",
		"scores.csv":  "who,score\na,3:2\nb,10:1\n",
	})
	d.expect("SELECT who FROM plain WHERE start > '12:00'", "who\nc")
	d.expect("SELECT start, start_text FROM plain WHERE who = 'a'", "start,start_text\n09:05,9:05")
	d.holds(d.query("SELECT who FROM plain WHERE start BETWEEN '9:30' AND '2 PM'"), "who\nb\nc\n", "'09:30' for '9:30'", "'14:00' for '2 PM'")
	d.holds(d.query("SELECT group_concat(who, '') w FROM (SELECT who FROM halves ORDER BY start)"), "w\nedabc\n", "1 cell with no time")
	d.holds(d.query("SELECT start FROM exact WHERE start >= '12:00'"), "start\n12:00:00\n")
	d.holds(d.query("SELECT COUNT(*) n FROM plain p WHERE start IN ('9:05', '2pm') AND '9:00' < p.start"), "n\n2\n")
	d.expect(`SELECT COUNT(*) n FROM exact WHERE start = "end"`, "n\n1")
	d.holds(d.query("SELECT length FROM songs"), "3:45\n1:02:03\n", "does not sort as times do")
	d.holds(d.query("SELECT length FROM hours"), "8:15\n", "120:30\n", "does not sort as times do")
	d.expect("SELECT score FROM scores", "score\n3:2\n10:1")
}

func TestAnAccountantsDashIsZero(t *testing.T) {
	d := newDesk(t, map[string]string{"books.csv": "who,paid\na, $ -   \nb,\" $ 1,200.50 \"\nc, $ (0.50)\nd,$-\n"})
	d.expect("SELECT SUM(paid) s, COUNT(paid) n FROM books", "s,n\n1200,4")
}

func TestASecondTableInAFileIsNamedInEveryAnswer(t *testing.T) {
	const cities = "city,pop\nX,1000\nY,2000\n"
	rows := strings.Repeat("a,1\nb,2\n", 10)
	d := newDesk(t, map[string]string{
		"short.csv":  "name,amount\na,1\nb,2\n\n" + cities,
		"long.csv":   "name,amount\n" + rows + ",\nCities,\n" + cities,
		"paged.csv":  "name,amount\n" + rows + "\nname,amount\n" + rows + "\n" + rows,
		"gap.csv":    "name,city,amount\nAnn,Rome,1\n\nCy,Paris,pending\nDi,Bern,4\n",
		"blank.csv":  "name,city,amount\nAnn,Rome,1\nBob,Oslo,2\n\nCy,Paris,\nDi,Bern,4\n",
		"bank.csv":   "Account,Checking\nOpening,100.00\nClosing,103.00\n\nday,payee,amount\n" + strings.ReplaceAll(rows, ",", ",x,"),
		"spaced.csv": "name,amount\n\nc,n/a\n\n" + strings.ReplaceAll(rows, "\n", "\n\n"),
	})
	d.holds(d.query("SELECT SUM(pop) FROM short"), "3000", "Another table (name, amount) stands above")
	d.holds(d.query("SELECT SUM(amount) FROM long"), "Another table (city, pop) seems to begin")
	d.holds(d.query("SELECT group_concat(name, '') FROM gap"), "AnnCyDi")
	d.expect("SELECT SUM(amount) s FROM blank", "s\n7")
	d.expect("SELECT SUM(amount) s FROM bank", "s\n30")
	d.expect("SELECT SUM(amount) s FROM paged", "s\n90")
	d.expect("SELECT SUM(amount) s FROM spaced", "s\n30")
}

func TestOneOfSeveralLikeListsDoesNotPassForAll(t *testing.T) {
	d := newDesk(t, map[string]string{"users.json": `{"ann": {"age": 30, "orders": [{"p": 1}, {"p": 2}]}, "bob": {"age": 50, "orders": [{"p": 7}]}}`})
	d.holds(d.query("SELECT SUM(p) FROM orders"), "!", "users_ann_orders", "users_bob_orders")
}

func TestANameOverItsNumberedValuesIsAHeader(t *testing.T) {
	newDesk(t, map[string]string{"sales.csv": "Q,Sales,City\nQ1,5,Rome\nQ2,7,Oslo\n"}).expect("SELECT Q FROM sales WHERE Sales > 5", "Q\nQ2")
}

func TestDaysThatUTCHasMovedSaySo(t *testing.T) {
	d := newDesk(t, map[string]string{"shop.csv": "at,v\n2024-03-01 10:00:00 -0500,50\n2024-03-31 22:00:00 -0400,20\n"})
	d.holds(d.query("SELECT SUM(v) FROM shop WHERE month(at) = 3"), "is read in UTC", "at_text")
}
