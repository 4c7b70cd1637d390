package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const (
	// maxCounted bounds the rows that are worked out only to say how many there are.
	maxCounted    = 50_000
	cutNoteTokens = 40
	// A model miscounts more rows than this.
	mostAtAGlance = 20
)

func (cfg config) query(c *pluginapi.Call, a queryArgs) (pluginapi.Reply, error) {
	return cfg.run(c, a.SQL, func(s *statement) (string, error) { return s.answer(cfg.MaxAnswerTokens) })
}

// run gives a failure as an error result, not a failed call, which would cost the
// instance and the tables in it.
func (cfg config) run(c *pluginapi.Call, sql string, work func(*statement) (string, error)) (pluginapi.Reply, error) {
	s, err := cfg.begin(c)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	defer s.close()
	text := ""
	if err = s.prepare(sql); err == nil {
		text, err = work(s)
	}
	failed := err != nil && !errors.Is(err, errAsksForTables)
	if err != nil {
		text = s.explain(err, cfg.MaxAnswerTokens)
	}
	return pluginapi.Reply{Content: []pluginapi.Block{pluginapi.Text(string(textenc.Escape([]byte(text))))}, IsError: &failed}, nil
}

// answer gives the rows as CSV, as many as fit.
func (s *statement) answer(budget int) (string, error) {
	doubts := clip.Short(s.doubts(), budget/3)
	header := clip.Short(line(s.header), budget/3)
	room := budget - tokens.Text(doubts+header) - cutNoteTokens
	lines, rows, blank, cut := []string{header}, 0, true, ""
	err := s.each(func(row []tables.Value) bool {
		blank = blank && !slices.ContainsFunc(row, func(v tables.Value) bool { return v.Kind == tables.Text || v.Float() != 0 })
		if rows++; rows == 1 {
			s.first = row[0]
		}
		if room < 0 {
			return rows <= maxCounted
		}
		text := line(row)
		if room -= tokens.Text(text + "\n"); room >= 0 {
			lines = append(lines, text)
		} else if rows == 1 {
			lines, cut = append(lines, clip.Short(text, room+tokens.Text(text))), "the first row is too long; select fewer columns, or use substr()"
		}
		return true
	})
	if err != nil {
		return "", err
	}
	if total := clip.Count(rows, "row"); cut == "" && room < 0 {
		if rows > maxCounted {
			total = "over " + clip.Count(maxCounted, "row")
		}
		cut = "there are " + total + " in all, too many to show. Aggregate, or use LIMIT and OFFSET"
	}
	if cut != "" {
		lines = append(lines, "[Cut: "+cut+".]")
	} else if blank && rows <= 1 {
		lines = append(lines, clip.Short(s.explainBlank(rows), room))
	} else if rows > mostAtAGlance {
		lines = append(lines, "[There are "+clip.Count(rows, "row")+" in all.]")
	} else if rows == 1 {
		lines = append(lines, clip.Short(s.companion(), room))
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n") + doubts, nil
}

// line writes NULL as that word, and so text that says the same in quotes. Only a note starts a line with "[".
func line(row []tables.Value) string {
	cells := make([]string, len(row))
	for i, v := range row {
		switch cells[i] = v.String(); {
		case v.Kind == tables.Null:
			cells[i] = "NULL"
		case cells[i] == "NULL", cells[i] == "", i == 0 && cells[i][0] == '[', strings.ContainsAny(cells[i], ",\"\r\n"):
			cells[i] = quoted(cells[i])
		}
	}
	return strings.Join(cells, ",")
}

// doubts repeats what was guessed or left out in the data that the query reads.
func (s *statement) doubts() (text string) {
	add := func(note string) {
		if note = "\n[" + note + "]"; note != "\n[]" && !strings.Contains(text, note) {
			text += note
		}
	}
	for _, note := range s.notes {
		add(note)
	}
	for _, t := range s.tables {
		add(s.namesakes(t.table))
		if t.content.readAs != "" {
			add(t.Name + " was read as " + t.content.readAs + `; if its text looks wrong, add the argument "encoding".`)
		}
		for _, doubt := range t.Doubts {
			add(t.Name + ": " + doubt)
		}
		for _, c := range t.used {
			if c.Doubt != "" {
				add("Column " + c.Plain + " " + c.Doubt + ".")
			}
		}
		add(s.sumOfText(t))
		add(s.orderOfText(t))
	}
	add(s.wholeDivision())
	return text
}
