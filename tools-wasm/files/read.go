package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/excerpt"
	"github.com/agenthost/agenthost/internal/base/gunzip"
	"github.com/agenthost/agenthost/internal/base/textenc"
	"github.com/agenthost/agenthost/internal/base/tokens"
	"github.com/agenthost/agenthost/pluginapi"
)

type readArgs struct {
	Path        string `json:"path"`
	StartLine   int    `json:"start_line,omitempty" description:"From 1; -N reads the last N."`
	Lines       int    `json:"lines,omitempty" minimum:"0"`
	Column      int    `json:"column,omitempty" minimum:"0"`
	LineNumbers bool   `json:"line_numbers,omitempty"`
	Encoding    string `json:"encoding,omitempty"`
}

func (j *job) read(a readArgs) ([]pluginapi.Block, error) {
	name, err := j.resolve(a.Path)
	if err != nil {
		return nil, err
	}
	j.forced = a.Encoding
	if a.StartLine == 0 && a.Lines == 0 && a.Column == 0 && !a.LineNumbers {
		if whole := j.readWhole(name); whole != nil {
			return whole, nil
		}
	}
	page, err := j.readText(name, a)
	block := pluginapi.Text(page)
	if errors.Is(err, textenc.ErrBinary) {
		block, err = readImage(name)
	}
	if err != nil {
		return nil, j.explain(name, err)
	}
	return []pluginapi.Block{block}, nil
}

// readWhole returns a file that is too long for a page, if another plugin will
// store it. Otherwise it returns nil, and a page says how much there is, or what is wrong.
func (j *job) readWhole(name string) []pluginapi.Block {
	limit := j.wholeUpTo - excerpt.NoteBytes
	if info, err := os.Stat(name); err != nil || info.Size() > int64(limit) {
		return nil
	}
	data, err := os.ReadFile(name)
	if workbook, isWorkbook := excerpt.Workbook(data, path.Base(name)); isWorkbook && err == nil {
		return []pluginapi.Block{workbook}
	}
	if err == nil {
		data, err = gunzip.IfPacked(data, limit)
	}
	label := j.forced
	if label == "" && j.legacy != "" && !textenc.IsUTF8(data) {
		label = j.legacy
	}
	text, encoding, unreadable := textenc.Read(data, label)
	if err != nil || unreadable != nil || len(text) > limit || len(excerpt.Head(text, j.maxTokens/2)) == len(text) {
		return nil
	}
	blocks := []pluginapi.Block{{Type: pluginapi.TextBlock, Text: string(text), Name: path.Base(name)}}
	if note := encoding.Note(); note != "" {
		blocks = append(blocks, pluginapi.Text(note))
	}
	return blocks
}

func readImage(name string) (pluginapi.Block, error) {
	file, err := os.Open(name)
	if err != nil {
		return pluginapi.Block{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, excerpt.MaxImage+1))
	block, isImage := excerpt.Image(data)
	switch {
	case err == nil && !isImage:
		err = textenc.ErrBinary
	case len(data) > excerpt.MaxImage:
		err = fmt.Errorf("the image is over %s, which models refuse", size(excerpt.MaxImage))
	}
	return block, err
}

func (j *job) readText(name string, a readArgs) (string, error) {
	t, err := j.openText(name)
	if err != nil {
		return "", err
	}
	defer t.close()
	if a.StartLine < 0 {
		total, err := t.rewindToTail()
		if err != nil {
			return "", err
		}
		if a.StartLine = max(1, total+a.StartLine+1); a.StartLine < t.line {
			return j.readText(name, a)
		}
	}
	first := max(a.StartLine, 1)
	chunk, err := t.skipTo(first)
	if errors.Is(err, io.EOF) {
		return "[the file has " + plural(t.line-1, "line") + "]", nil
	}
	p := &page{answer: j.newAnswer(), first: first, line: first, limit: a.Lines, skip: max(a.Column-1, 0), column: 1, numbered: a.LineNumbers}
	for err == nil && p.take(t.decode(chunk)) {
		chunk, err = t.next()
	}
	switch {
	case errors.Is(err, io.EOF) && first == 1:
		return p.finish(t.Name), nil
	case errors.Is(err, io.EOF):
		return p.finish(p.span()+", the end", t.Name), nil
	case err != nil && p.empty():
		return "", err
	case err != nil:
		return p.finish(p.span(), err.Error()), nil
	}
	more := fmt.Sprintf("more: start_line=%d", p.line)
	if p.column > 1 {
		more += fmt.Sprintf(" column=%d", p.column)
	}
	return p.finish(p.span()+" of "+size(t.size), t.Name, more), nil
}

// rewindToTail counts the file's lines, and leaves the reader before the last
// of them, so that a gzipped file is seldom unpacked twice.
func (t *text) rewindToTail() (total int, err error) {
	var previous, last []byte
	for {
		chunk, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && t.err == nil && t.job.late() {
			err = errLate
		}
		if err != nil {
			return 0, fmt.Errorf("reached only line %d: %w", total, err)
		}
		previous, last = last, append(previous[:0], chunk...)
		total += countLineEnds(chunk)
	}
	t.pending = append(previous, last...)
	if t.line = total + 1 - countLineEnds(t.pending); t.line > 1 || len(t.pending) > maxChunk/2 {
		// The first line that is kept may lack its start.
		_, t.pending, _ = bytes.Cut(t.pending, []byte("\n"))
		t.line++
	}
	if len(last) > 0 && last[len(last)-1] != '\n' {
		total++
	}
	return total, nil
}

// page collects the lines of one answer.
type page struct {
	*answer
	first, limit int
	numbered     bool
	// skip is the characters of the first line that are still to be passed over.
	skip int
	// line and column are where the next answer would start.
	line, column int
	last         int
}

// take adds a chunk's lines, and reports whether all of them were wanted.
func (p *page) take(chunk []byte) bool {
	for line := range bytes.Lines(chunk) {
		if p.limit > 0 && p.line-p.first == p.limit {
			return false
		}
		body := trimLineEnd(line)
		ended := len(body) < len(line)
		if p.skip > 0 {
			skipped := min(p.skip, utf8.RuneCount(body))
			body, p.skip, p.column = excerpt.Skip(body, skipped), p.skip-skipped, p.column+skipped
			if len(body) == 0 && !ended {
				continue
			}
		}
		number := ""
		if p.numbered {
			number = strconv.Itoa(p.line) + ":"
		}
		fits := excerpt.Head(body, max(p.room-1-tokens.Text(number), 0))
		if len(fits) < len(body) && !p.empty() || !p.add(number+string(fits)) {
			return false
		}
		if p.last = p.line; len(fits) < len(body) || !ended {
			p.column += utf8.RuneCount(fits)
			p.room = 0 // the rest of this line, if there is any, starts the next answer
			return len(fits) == len(body)
		}
		p.line, p.column, p.skip = p.line+1, 1, 0
	}
	return true
}

func (p *page) span() string { return fmt.Sprintf("lines %d-%d", p.first, max(p.last, p.first)) }
