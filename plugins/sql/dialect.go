package main

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/stats"
)

// addFunctions adds what models know from other databases, where the meaning is the same.
func addFunctions(db *sqlite3.Conn) error {
	const flags = sqlite3.DETERMINISTIC | sqlite3.INNOCUOUS
	failures := []error{stats.Register(db)}
	for name, part := range map[string]func(sqlite3.Context, time.Time){
		"year":      func(c sqlite3.Context, t time.Time) { c.ResultInt(t.Year()) },
		"quarter":   func(c sqlite3.Context, t time.Time) { c.ResultInt((int(t.Month()) + 2) / 3) },
		"month":     func(c sqlite3.Context, t time.Time) { c.ResultInt(int(t.Month())) },
		"day":       func(c sqlite3.Context, t time.Time) { c.ResultInt(t.Day()) },
		"monthname": func(c sqlite3.Context, t time.Time) { c.ResultText(t.Month().String()) },
		"dayname":   func(c sqlite3.Context, t time.Time) { c.ResultText(t.Weekday().String()) },
	} {
		failures = append(failures, db.CreateFunction(name, 1, flags, func(c sqlite3.Context, arguments ...sqlite3.Value) {
			if arguments[0].Type() == sqlite3.NULL {
				return
			}
			text := arguments[0].Text()
			if t, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))]); err == nil {
				part(c, t)
			} else {
				c.ResultError(errors.New(name + "() takes a date such as '2024-03-31'"))
			}
		}))
	}
	// SQLite's own know ASCII only.
	for name, convert := range map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper} {
		failures = append(failures, db.CreateFunction(name, 1, flags, func(c sqlite3.Context, arguments ...sqlite3.Value) {
			if arguments[0].Type() != sqlite3.NULL {
				c.ResultText(convert(arguments[0].Text()))
			}
		}))
	}
	return errors.Join(failures...)
}

// The last alternative passes over text in quotes.
var foreign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\bextract\s*\(\s*(year|quarter|month|day)\s+from\s|\b(i)like\b|([=<>]|\bbetween|\band)\s*(?:date|timestamp)\s*('[^']*')|'[^']*'|"[^"]*"`)
})

// fromOtherDialects rewrites EXTRACT, ILIKE and DATE '…'.
func fromOtherDialects(sql string) string {
	return foreign().ReplaceAllStringFunc(sql, func(match string) string {
		switch parts := foreign().FindStringSubmatch(match); {
		case parts[1] != "":
			return parts[1] + "("
		case parts[2] != "":
			return "LIKE"
		case parts[3] != "":
			return parts[3] + " " + parts[4]
		}
		return match
	})
}
