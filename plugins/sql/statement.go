package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const maxQueryBytes = 100 << 10

var (
	errNotSelect = errors.New("the tables can only be read, with one SELECT")
	// errAsksForTables stands for the many ways to ask which there are.
	errAsksForTables = errors.New("these are the tables")
)

// statement is one query, on a connection of its own: no call sees another's tables.
type statement struct {
	*catalog
	db     *sqlite3.Conn
	stmt   *sqlite3.Stmt
	sql    string
	header []tables.Value
	// first is the first value of the answer, and notes say how the query was mended.
	first  tables.Value
	notes  []string
	tables []*virtualTable
}

func (cfg config) begin(c *pluginapi.Call) (*statement, error) {
	// A note offers this argument when it matters, so it takes no tokens in every request.
	var more struct{ Encoding string }
	_ = json.Unmarshal(c.Tool.Input, &more) // of another type, it is absent
	k, err := newCatalog(c, cmp.Or(more.Encoding, cfg.Encoding))
	if err != nil {
		return nil, err
	}
	db, err := sqlite3.Open(":memory:")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.Exec("PRAGMA temp_store=memory"), addFunctions(db)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &statement{catalog: k, db: db}, nil
}

func (s *statement) close() {
	s.stmt.Close()
	s.db.Close()
}

// prepare gives SQLite each table when it asks for it, so that no other is read.
func (s *statement) prepare(sql string) error {
	s.sql = unfenced(sql)
	if err := checkKind(s.sql); err != nil {
		return err
	}
	for {
		s.stmt.Close()
		stmt, tail, err := s.db.Prepare(s.sql)
		if s.stmt = stmt; err == nil {
			if !stmt.ReadOnly() || firstWord(tail) != "" {
				return errNotSelect
			}
			return s.plan()
		}
		if name, missing := strings.CutPrefix(message(err), "no such table: "); missing {
			err = s.provide(name)
		} else if s.mendQuotes(message(err)) || s.mendBrackets() {
			err = nil
		} else if translated := fromOtherDialects(s.sql); translated != s.sql {
			s.sql, err = translated, nil
		}
		if err != nil {
			return err
		}
	}
}

// plan prepares a query that has passed the check again, to run it.
func (s *statement) plan() (err error) {
	for i := range s.stmt.ColumnCount() {
		s.header = append(s.header, tables.Value{Kind: tables.Text, Text: s.stmt.ColumnName(i)})
	}
	for _, t := range s.tables {
		t.probing = false
	}
	s.stmt.Close()
	s.mend()
	s.stmt, _, err = s.db.Prepare(cmp.Or(s.onSummary(), s.sql))
	return err
}

func (s *statement) provide(name string) error {
	name = strings.TrimPrefix(name, "main.")
	found, err := s.find(name)
	if errors.Is(err, errNoSuchTable) {
		return fmt.Errorf("%w: %s", err, name)
	}
	if err != nil {
		return err
	}
	if strings.Contains(name, ".") { // without quotes, SQLite takes sales.csv for a schema and a table
		bare := regexp.MustCompile(`(?i)(\bfrom\s+|\bjoin\s+|,\s*)` + regexp.QuoteMeta(name) + `\b`)
		if sql := bare.ReplaceAllString(s.sql, "${1}"+found.Name); sql != s.sql {
			s.sql = sql
			return nil
		}
	}
	if slices.ContainsFunc(s.tables, func(t *virtualTable) bool { return t.registered == name }) {
		return fmt.Errorf("%w: %s", errNoSuchTable, name)
	}
	t := &virtualTable{table: found, registered: name, probing: true}
	s.tables = append(s.tables, t)
	return t.register(s.db, name)
}

// message is an error without the library's framing.
func message(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
}

func unfenced(sql string) string {
	sql = strings.TrimSpace(sql)
	if inside, fenced := strings.CutPrefix(sql, "```"); fenced {
		return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(inside, "sqlite"), "sql"), "```")
	}
	return sql
}

// firstWord passes over comments, and returns "" if there is nothing else.
func firstWord(sql string) string {
	for {
		switch sql = strings.TrimLeft(sql, " \t\r\n;"); {
		case strings.HasPrefix(sql, "--"):
			_, sql, _ = strings.Cut(sql, "\n")
		case strings.HasPrefix(sql, "/*"):
			_, sql, _ = strings.Cut(sql, "*/")
		default:
			if end := strings.IndexAny(sql, " \t\r\n(*/-;"); end > 0 {
				sql = sql[:end]
			}
			return strings.ToLower(sql)
		}
	}
}

func checkKind(sql string) error {
	lower := strings.ToLower(sql)
	mentions := func(name string) bool { return strings.Contains(lower, name) }
	switch word := firstWord(sql); {
	case len(sql) > maxQueryBytes:
		return fmt.Errorf("the query is longer than %d KiB", maxQueryBytes>>10)
	case strings.ContainsRune(sql, 0):
		return errors.New("the query has a NUL character")
	case slices.Contains([]string{"", "show", "describe", "desc", ".tables", ".schema"}, word), word == "pragma" && mentions("table_"),
		slices.ContainsFunc([]string{"sqlite_master", "sqlite_schema", "information_schema.", "pragma_table_"}, mentions):
		return errAsksForTables
	case word != "select" && word != "with" && word != "values":
		return errNotSelect
	}
	return nil
}

// each runs the query, until visit returns false.
func (s *statement) each(visit func(row []tables.Value) bool) error {
	row := make([]tables.Value, s.stmt.ColumnCount())
	for s.stmt.Step() {
		for i := range row {
			row[i] = valueOf(s.stmt.ColumnValue(i))
		}
		if !visit(row) {
			break
		}
	}
	if err := s.stmt.Err(); errors.Is(err, sqlite3.NOMEM) {
		return errors.New("the query takes too much memory; select fewer columns, or add a LIMIT")
	}
	return s.stmt.Err()
}
