package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

// The indexes, orders and summaries must change no answer: SQLite's own tables tell.
func TestAnswersAreThoseOfSQLitesOwnTables(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	oneOf := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	file, inserts := "id,day,kind,code,n,x\n", "BEGIN; CREATE TABLE t(id NUMERIC, day TEXT, kind TEXT, code TEXT, n NUMERIC, x REAL);"
	for i := range 2 * leastFoldedRows {
		cells := []string{
			fmt.Sprint(i), fmt.Sprintf("2024-%02d-%02d", 1+r.IntN(12), 1+r.IntN(3)), oneOf("a", "A", "b", "é", ""), oneOf("007", "7", "08", "x"),
			oneOf("-3", "0", "7", "8", ""), oneOf("1", "0.25", "-2.5", "100.75", ""),
		}
		file += strings.Join(cells, ",") + "\n"
		inserts += strings.ReplaceAll("INSERT INTO t VALUES('"+strings.Join(cells, "','")+"');", "''", "NULL")
	}
	d := newDesk(t, map[string]string{"t.csv": file, "u.csv": "n,name\n7,seven\n8,eight\n9,nine\n"})
	db, err := sqlite3.Open(":memory:")
	d.must(err)
	defer db.Close()
	d.must(db.Exec(inserts + "CREATE TABLE u(n NUMERIC, name TEXT); INSERT INTO u VALUES (7,'seven'),(8,'eight'),(9,'nine'); COMMIT"))

	for sql, folds := range map[string]bool{
		"SELECT kind, COUNT(*), COUNT(n), SUM(n), TOTAL(n), AVG(n), MIN(x), MAX(code), SUM(x) FROM t GROUP BY kind":                  true,
		"SELECT strftime('%m', day) m, SUM(x) x, SUM(n) / COUNT(1) FROM t AS s WHERE s.kind IN ('a', 'A') GROUP BY m ORDER BY 2, 1;": true,
		"SELECT COUNT(*), SUM(n), AVG(x), MAX(day) FROM t WHERE kind = 'none'":                                                       true,
		`SELECT code, COUNT(DISTINCT kind), round(AVG("x"), 3) FROM "t" GROUP BY 1 HAVING COUNT(*) > 2 ORDER BY SUM(n) DESC`:         true,
		"SELECT DISTINCT kind, n FROM t ORDER BY kind DESC, n":                                                                       true,
		"SELECT SUM(n) FROM t /* ) */ WHERE code = 7 AND kind = 'a' COLLATE NOCASE":                                                  true,
		"SELECT code, MAX(id) FROM t":                                                              true,
		"SELECT SUM(code), AVG(kind) FROM t":                                                       false,
		"SELECT kind, SUM(n * x), SUM(CASE WHEN n > 0 THEN 1 END) FROM t GROUP BY 1":               false,
		"SELECT kind, length(group_concat(code)) FROM t GROUP BY 1":                                false,
		"SELECT COUNT(*) FILTER (WHERE n > 0), MAX(rowid) FROM t":                                  false,
		"SELECT COUNT(*) FROM t WHERE n > (SELECT AVG(n) FROM t)":                                  false,
		"SELECT COUNT(*) FROM t a, t b WHERE a.id = b.id + 1 AND a.kind = b.kind":                  false,
		"SELECT name, COUNT(t.id) FROM u LEFT JOIN t ON t.code = u.n GROUP BY 1":                   false,
		"SELECT name, COUNT(*) FROM t JOIN u USING (n) WHERE kind IN ('a', 'A', 'é') GROUP BY 1":   false,
		"SELECT id, x / 2 FROM t WHERE n IN (7, '8', 7.0) AND x = 1 ORDER BY day DESC, id LIMIT 9": false,
		"SELECT n, x, kind FROM t ORDER BY n DESC, x, kind LIMIT 5 OFFSET 1500":                    false,
		"SELECT id FROM t WHERE (kind = 'b' OR code = '08') AND id < 30 ORDER BY id":               false,
	} {
		s, err := config{}.begin(callTo(d))
		d.must(err)
		d.must(s.prepare(sql))
		got, folded := rowsOf(s), strings.Contains(s.stmt.SQL(), summaryName)
		s.close()
		oracle := &statement{}
		oracle.stmt, _, err = db.Prepare(sql)
		d.must(err)
		if want := rowsOf(oracle); got != want || want == "" || folded != folds {
			t.Errorf("%s (on a summary: %v)\ngot  %s\nwant %s", sql, folded, got, want)
		}
		oracle.stmt.Close()
	}
}

// callTo returns a call with the desk's folders, on a host that has no artifacts.
func callTo(d *desk) (call *api.Call) {
	spy := api.Define(func(p *api.Plugin, _ struct{}) error {
		p.Needs.Services = []api.Service{api.ArtifactsService}
		api.AddTool(p, "spy", "", func(c *api.Call, _ struct{}) (string, error) {
			call = c
			return "", nil
		})
		return nil
	})
	h := plugintest.Load(d.T, spy, "")
	h.Grant(api.Folders{Read: []string{d.dir}})
	_, err := h.Tool("spy", "{}")
	d.must(err)
	return call
}

func rowsOf(s *statement) (text string) {
	if err := s.each(func(row []tables.Value) bool {
		text += line(row) + "; "
		return true
	}); err != nil {
		return err.Error()
	}
	return text
}
