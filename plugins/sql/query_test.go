package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

const sales = "day,region,units,price\n2024-03-01,North,2,10\n2024-03-15,South,5,2.5\n2024-04-02,North,1,7\n"

func TestEveryFormatGivesTheSameTable(t *testing.T) {
	const lines = `{"day":"2024-03-01","region":"North","units":2,"price":"10.00"}
{"price":"2.50","day":"2024-03-15","region":"South","units":5}
{"day":"2024-04-02","region":"North","units":1,"price":"7.00"}`
	list := "[" + strings.ReplaceAll(lines, "\n", ",\n") + "]"
	for name, content := range map[string]string{
		"sales.csv":      sales,
		"sales.tsv":      strings.ReplaceAll(sales, ",", "\t"),
		"Sales.CSV.gz":   gzipped("\uFEFF" + strings.ReplaceAll(sales, "\n", "\r\n")),
		"de/sales.csv":   "Umsatz;;;\n\nday;region;units;price\n;;Stk.;€\n01.03.2024;North;2;10,00\n15.03.2024;South;5;2,50\n02.04.2024;North;1;7,00\nSumme;;8;19,50\n",
		"us/sales.csv":   "day,region,units,price\n3/1/2024,North,2,$10.00\n\"March 15, 2024\",South,5,$2.50\n4/2/24,North,1,$7.00\n3/31/2024,West,0,$0\n",
		"sales.json":     list,
		"sales.jsonl.gz": gzipped(lines),
		"report.json":    `{"meta":{"page":1},"data":{"sales":` + list + `}}`,
	} {
		newDesk(t, map[string]string{name: content}).expect(
			"SELECT region, SUM(units * price) AS sum, MAX(price / 4) AS most, MIN(day) AS first FROM sales WHERE day < '2024-03-20' GROUP BY 1",
			"region,sum,most,first\nNorth,20,2.5,2024-03-01\nSouth,12.5,0.625,2024-03-15")
	}
}

func TestAUnitsRowIsNoData(t *testing.T) {
	for _, units := range []string{",$", ",(USD)", "-,kg", "text,[m/s]", "unit,widgets", ",%"} {
		newDesk(t, map[string]string{"t.csv": "name,n\n" + units + "\na,9\nb,10\n"}).expect("SELECT MAX(n) m, COUNT(*) c FROM t", "m,c\n10,2")
	}
	d := newDesk(t, map[string]string{"t.csv": "name,n\nAnn,TBD\n" + strings.Repeat("a,9\nb,10\n", 3)})
	d.holds(d.query("SELECT MAX(n), AVG(n), COUNT(*), MAX(n_text) FROM t"), "\n10,9.5,7,TBD\n", `[Column n has 1 cell of text among its numbers, such as "TBD"`)
}

func TestASumOfTextSaysSo(t *testing.T) {
	d := newDesk(t, map[string]string{"t.csv": "name,n\nAnn,1\nBob,2\n"})
	d.holds(d.query("SELECT SUM(name) FROM t"), "[Column name of t holds text, not numbers, so its SUM means nothing.]")
	d.holds(d.query("SELECT avg(t.name) FROM t"), "so its AVG means nothing.]")
	d.expect("SELECT SUM(n) a, SUM(name = 'Ann') b FROM t", "a,b\n3,1")
}

func TestNestedJSON(t *testing.T) {
	d := newDesk(t, map[string]string{"shop.json": `{"total": 2, "orders": [
		{"items": [{"sku": "a", "n": 2}, {"sku": "b", "n": 1}], "id": 1152921504606846979, "to": {"city": "Lyon"}, "tags": ["x", "y"], "paid": true},
		{"id": 7, "to": null, "tags": [], "items": [{"sku": "a", "n": 5}], "paid": false, "code": 123456789012345678901234567890}]}`})
	d.holds(d.instruction(), "\nTable orders, 2 rows:\n", " to_city: text 'Lyon', NULL in 1 row\n", "tags LIKE '%x%'; tags_count is its length",
		"\nTable items, 3 rows:\n", " order_id: joins orders.id\n", "Beside the tables: total: 2")
	d.expect("SELECT id, to_city, tags_count, SUM(n) n FROM orders JOIN items ON order_id = id GROUP BY id", "id,to_city,tags_count,n\n7,NULL,0,5\n1152921504606846979,Lyon,2,3")
	d.expect("SELECT value FROM orders, json_each(tags) WHERE paid", "value\nx\ny")
	d.expect("SELECT code FROM 'shop.json' WHERE id = '7'", "code\n123456789012345678901234567890")
}

func TestOddShapes(t *testing.T) {
	var keyed []string
	for i := range 9 {
		keyed = append(keyed, fmt.Sprintf(`"u%d":{"age":%d}`, i, i))
	}
	d := newDesk(t, map[string]string{
		"one.csv": "city\nOslo\nRome\n", "none.csv": "a,b\n", "2024 order.csv": "Unit Price (€),group,a,A\n3,x,1,2\n",
		"keyed.json": "{" + strings.Join(keyed, ",") + "}", "grid.json": "[[1,2],[3,4]]", "v.jsonl": `{"v":"1.1"}{"v":"1.10"}`, "bad.json": `{"a":`,
	})
	d.expect("SELECT COUNT(*) n FROM one", "n\n2")
	d.expect("SELECT a, b FROM none", "a,b\n[No rows.]")
	d.expect(`SELECT Unit_Price, "Unit Price (€)" AS p, group_column, A_2 FROM _2024_order`, "Unit_Price,p,group_column,A_2\n3,3,x,2")
	d.expect(`SELECT * FROM "2024 order"`, "Unit Price (€),group,a,A_2\n3,x,1,2")
	d.expect("SELECT key FROM keyed WHERE age = 8", "key\nu8")
	d.expect("SELECT SUM(column_2) n FROM grid", "n\n6")
	d.expect("SELECT COUNT(DISTINCT v) n FROM v", "n\n2")
	d.holds(d.query("SELECT * FROM bad"), "!Error: ~/bad.json cannot be read: this content is not valid JSON (line 1")
}

func TestAFileIsFoundByItsNameAndReadAgainWhenItChanges(t *testing.T) {
	d := newDesk(t, map[string]string{"sales.csv": sales})
	for _, name := range []string{"SALES", "sales.csv", `"sales.csv"`, "'" + d.dir + "/sales.csv'", "main.sales"} {
		d.expect("SELECT COUNT(*) n FROM "+name, "n\n3")
	}
	d.write("sales.csv", sales+"2024-05-01,East,1,1\n")
	d.expect("SELECT COUNT(*) n FROM sales", "n\n4")
	d.holds(d.instruction(), "Table sales, 4 rows")
}

func TestAttachmentsAreTablesAndKeepTheirNames(t *testing.T) {
	d := newDesk(t, map[string]string{"regions.csv": "region,boss\nNorth,Ann\n"})
	blocks := d.attach("sales.csv", "csv", sales)
	if len(blocks) != 3 || blocks[0].Type != api.DocumentBlock || blocks[2].Text != "How many?" {
		t.Fatalf("got %+v", blocks)
	}
	d.holds(blocks[1].Text, "\nTable sales, 3 rows:\n day: date in 2024, '2024-03-01'..'2024-04-02'\n")
	d.expect("SELECT boss, SUM(units) n FROM sales JOIN regions USING (region) GROUP BY 1", "boss,n\nAnn,3")

	d.holds(d.attach("sales.csv", "csv", sales)[1].Text, "Table sales, ")
	d.holds(d.attach("sales.csv", "csv", "units,x\n100,a\n")[1].Text, "Table sales_2, 1 row")
	cache = nil
	d.expect("SELECT SUM(units) n FROM sales", "n\n8\n[sales is the stored sales.csv; sales_2 is the stored sales.csv.]")

	// What another program has stored has no note.
	d.Artifacts["old"] = plugintest.Artifact{ContentType: "text/plain", Data: []byte(`{"users":[{"id":4}]}`)}
	d.expect("SELECT id FROM users", "id\n4")

	stranger := &desk{t, plugintest.Load(t, plugin, ""), "~"}
	stranger.holds(stranger.query("SELECT * FROM sales"), "!Error: no such table: sales\nThere are no tables")
}

func TestAWrongQueryIsShownWhatWorks(t *testing.T) {
	d := newDesk(t, map[string]string{"sales.csv": "id,shop_id,units\n1,1,4\n", "shops.csv": "id,city\n1,Oslo\n"})
	const works = `A call that works: query_data {"sql":"SELECT * FROM sales LIMIT 3"}`
	d.holds(d.query("SELECT revenue FROM sales"), "!Error: no such column: revenue\nTable sales, 1 row: id, shop_id, units\nTable shops", works)
	d.holds(d.query("SELECT SUM(s.units) FROM sales s WHERE city = 'Oslo'"), "city is a column of shops.",
		`A call that works: query_data {"sql":"SELECT SUM(s.units) FROM sales s JOIN shops ON s.shop_id = shops.id WHERE city = 'Oslo'"}`)
	d.holds(d.query("SELECT * FROM nowhere"), "!Error: no such table: nowhere\nTable sales", works)
	d.holds(d.query("SELECT FROM sales"), "syntax error", works)
	for _, sql := range []string{"", "PRAGMA table_info(sales)", "SELECT name FROM sqlite_master", "SHOW TABLES"} {
		if got := d.query(sql); !strings.HasPrefix(got, "Table sales, 1 row") {
			t.Errorf("%q: %s", sql, got)
		}
	}
}

func TestItOnlyReads(t *testing.T) {
	d := newDesk(t, map[string]string{"sales.csv": sales})
	for _, sql := range []string{
		"DELETE FROM sales", "WITH x AS (SELECT 1) DELETE FROM sales", "SELECT 1; DROP TABLE sales", "CREATE TABLE x(a)", "/* */ PRAGMA user_version = 1",
		"ATTACH '" + d.dir + "/x.db' AS x", "VACUUM INTO '" + d.dir + "/x.db'", "SELECT writefile('x', 'y')", "SELECT load_extension('x')",
	} {
		d.holds(d.query(sql), "!Error: ")
	}
	d.expect("```sql\n-- all\nSELECT COUNT(*) n FROM sales; -- done\n```", "n\n3")
}

func TestALongAnswerIsCutAndSaysSo(t *testing.T) {
	d := newDesk(t, map[string]string{"t.csv": "a,b\n" + strings.Repeat("some text,12345\n", 3000)})
	for sql, want := range map[string]string{
		"SELECT * FROM t":               "[Cut: there are 3,000 rows in all",
		"SELECT * FROM t LIMIT 30":      "12345\n[There are 30 rows in all.]",
		"SELECT * FROM t x, t y":        "[Cut: there are over 50,000 rows in all",
		"SELECT group_concat(a) FROM t": "[Cut: the first row is too long",
	} {
		got := d.query(sql)
		if d.holds(got[len(got)-200:], want); tokens.Text(got) > 2000 {
			t.Errorf("%s: %d tokens", sql, tokens.Text(got))
		}
	}
}

func TestWhatCanMeanOneThingIsMendedAndSaysSo(t *testing.T) {
	d := newDesk(t, map[string]string{"sales.csv": sales, "log.csv": "at,who\n2024-05-10T08:00:00Z,a\n2024-05-11T09:00:00Z,A\n"})
	for sql, want := range map[string]string{
		"SELECT COUNT(*) n FROM sales WHERE region = 'north'":                                       "n\n2\n[No region is 'north', so this ran with region = 'North'.]",
		`SELECT COUNT(*) n FROM sales WHERE region = "North"`:                                       "n\n2\n[There is no column \"North\", so it was read as text.]",
		"SELECT SUM units AS n FROM sales":                                                          "n\n8\n[This ran with SUM(units), in brackets.]",
		"SELECT COUNT(*) n FROM log WHERE at BETWEEN '2024-05-10' AND '2024-05-11'":                 "n\n2\n[at has times, so this ran with all of 2024-05-11 included.]",
		"SELECT COUNT(*) n FROM log WHERE at <= '2024-05-10'":                                       "n\n1\n[at has times, so this ran with all of 2024-05-10 included.]",
		"SELECT COUNT(*) n FROM log WHERE who = 'a'":                                                "n\n1",
		"SELECT COUNT(*) n FROM log WHERE at = '2024-05-10'":                                        "n\n1\n[No at is '2024-05-10', so this ran with at LIKE '2024-05-10%'.]",
		"SELECT COUNT(*) n FROM sales WHERE strftime('%m', day) = 3":                                "n\n2\n[This ran with '03' for 3, as strftime() writes it.]",
		"SELECT COUNT(*) n FROM sales WHERE month(day) = '03'":                                      "n\n2\n[This ran with 3 for '03', as month() writes it.]",
		"SELECT COUNT(*) n FROM sales WHERE EXTRACT(MONTH FROM day) = 4":                            "n\n1",
		"SELECT COUNT(*) n FROM sales WHERE region ILIKE 's%' AND day > DATE '2024-01-01'":          "n\n1",
		"SELECT region, SUM(units) n FROM sales ORDER BY n DESC":                                    "region,n\nSouth,5\nNorth,3\n[This ran with GROUP BY region, which it lacked.]",
		"SELECT region, MAX(units) n FROM sales":                                                    "region,n\nSouth,5",
		"SELECT MIN(units) FROM sales WHERE day < '2024-04' OR units > 4":                           "MIN(units)\n2\n[It is in 1 row: day: 2024-03-01, region: North, units: 2, price: 10]",
		"SELECT COUNT(units) FROM sales":                                                            "COUNT(units)\n3\n[That is the number of rows. The total of units in them is 8.]",
		"SELECT COUNT(*) n FROM sales WHERE region = 'Nord'":                                        "n\n0\n[Nothing matched, or it comes to 0. The columns hold:\n region: text 'North'|'South']",
		"SELECT COUNT(*) n FROM (SELECT lower(region) AS region FROM sales) WHERE region = 'north'": "n\n2",
	} {
		d.expect(sql, want)
	}
}

func TestAGuessIsNamedInEveryAnswerThatItBearsOn(t *testing.T) {
	d := newDesk(t, map[string]string{"d.csv": "day,n\n01/02/2024,1\n03/04/2024,2\n", "ru.csv": "city,n\n\xcc\xee\xf1\xea\xe2\xe0,1\n\xca\xe0\xe7\xe0\xed\xfc,2\n"})
	const doubt = `Column day is ambiguous in day and month: "01/02/2024" is read as month/day`
	d.holds(d.instruction(), doubt, "Read as Windows-1251.")
	d.holds(d.query("SELECT day, day_text FROM d"), "\n2024-01-02,01/02/2024\n", doubt)
	d.expect("SELECT SUM(n) n FROM d", "n\n3")
	d.holds(d.query("SELECT city FROM ru"), "\nМосква\nКазань\n[ru was read as Windows-1251")
	d.holds(d.call("query_data", "sql", "SELECT city FROM ru", "encoding", "koi8-r"), "\nлНЯЙБЮ\n")
}
