package main

import (
	"bufio"
	"crypto/rand"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/plugins/internal/clip"
	"github.com/agenthost/agenthost/plugins/internal/jsonscan"
	"github.com/agenthost/agenthost/plugins/internal/tables"
)

const maxExportBytes = 1 << 30

type exportArgs struct {
	SQL  string `json:"sql"`
	Path string `json:"path"`
}

// sheet takes rows, the header first.
type sheet interface {
	write(row []tables.Value) error
	finish() error
}

func (cfg config) export(c *pluginapi.Call, a exportArgs) (pluginapi.Reply, error) {
	folders := c.Folders.Write
	name := path.Clean(a.Path)
	if !path.IsAbs(name) {
		name = path.Join(folders[0], name)
	}
	begin := map[string]func(io.Writer) (sheet, error){".csv": delimited(','), ".tsv": delimited('\t'), ".xlsx": newWorkbook}[strings.ToLower(path.Ext(name))]
	if begin == nil || !slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/") }) {
		failed := true
		text := fmt.Sprintf("Error: path must be a .csv, .tsv or .xlsx file in %s, such as %s", strings.Join(folders, " or "), path.Join(folders[0], "result.csv"))
		return pluginapi.Reply{Content: []pluginapi.Block{pluginapi.Text(text)}, IsError: &failed}, nil
	}
	return cfg.run(c, a.SQL, func(s *statement) (string, error) {
		if slices.ContainsFunc(s.tables, func(t *virtualTable) bool { return strings.EqualFold(t.source.file, name) }) {
			return "", fmt.Errorf("the query reads %s, which it would replace; choose another path", name)
		}
		verb := "wrote "
		if _, err := os.Stat(name); err == nil {
			verb = "replaced, with "
		}
		rows := 0
		err := replace(name, func(file io.Writer) (err error) {
			rows, err = s.writeTo(begin, file)
			return err
		})
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("%s cannot be written: %w", name, failure.Err)
		}
		return name + ": " + verb + clip.Count(rows, "row") + s.doubts(), err
	})
}

func (s *statement) writeTo(begin func(io.Writer) (sheet, error), file io.Writer) (rows int, err error) {
	out, err := begin(file)
	if err == nil {
		err = out.write(s.header)
	}
	if err != nil {
		return 0, err
	}
	queryErr := s.each(func(row []tables.Value) bool {
		rows, err = rows+1, out.write(row)
		return err == nil
	})
	if err != nil || queryErr != nil {
		return 0, errors.Join(err, queryErr)
	}
	return rows, out.finish()
}

// replace writes a file whole or not at all.
func replace(name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path.Join(path.Dir(name), ".agenthost-export-"+rand.Text()))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	buffered := bufio.NewWriterSize(&bounded{file, maxExportBytes}, 256<<10)
	if err := write(buffered); err != nil {
		return err
	}
	if err := errors.Join(buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

type bounded struct {
	io.Writer
	room int
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.room -= len(data); b.room < 0 {
		return 0, fmt.Errorf("the file would be larger than %d GiB", maxExportBytes>>30)
	}
	return b.Writer.Write(data)
}

type csvSheet struct {
	*csv.Writer
	cells []string
}

func delimited(separator rune) func(io.Writer) (sheet, error) {
	return func(file io.Writer) (sheet, error) {
		out := csv.NewWriter(file)
		out.Comma = separator
		return &csvSheet{Writer: out}, nil
	}
}

func (s *csvSheet) write(row []tables.Value) error {
	s.cells = s.cells[:0]
	for _, v := range row {
		cell := exact(v)
		if v.Kind == tables.Text && isFormula(cell) {
			cell = "'" + cell
		}
		s.cells = append(s.cells, cell)
	}
	return s.Write(s.cells)
}

func (s *csvSheet) finish() error {
	s.Flush()
	return s.Error()
}

// exact writes a real without an exponent where a person would.
func exact(v tables.Value) string {
	text := v.String()
	if v.Kind == tables.Real && strings.Contains(text, "e-0") {
		rounded, _ := strconv.ParseFloat(text, 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return text
}

// isFormula reports whether a spreadsheet would work a text out, in place of showing it.
func isFormula(text string) bool {
	start := strings.TrimLeft(text, " ")
	return strings.IndexAny(start, "=+-@\t\r\n＝＋－＠") == 0 && jsonscan.ParseNumber(text) == nil
}
