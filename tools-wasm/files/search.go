package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/excerpt"
	"github.com/agenthost/agenthost/internal/base/textenc"
)

const (
	// A longer line is shown around its match: this many tokens in all, and
	// about leadBytes before the match's end.
	maxLineTokens = 100
	leadBytes     = 160
)

type searchArgs struct {
	Pattern  string `json:"pattern"`
	Path     string `json:"path,omitempty"`
	Glob     string `json:"glob,omitempty"`
	Context  int    `json:"context,omitempty" minimum:"0" maximum:"20"`
	Count    bool   `json:"count,omitempty" description:"Only count, per file."`
	From     string `json:"from,omitempty"`
	Encoding string `json:"encoding,omitempty"`
}

// position is a line of a file.
type position struct {
	name string
	line int
}

type search struct {
	*job
	searchArgs
	matcher *matcher
	out     *answer
	from    position
	// next is where to go on, once the search has stopped short.
	next position
	// advanced is set once a repeat from next would not be this same search.
	advanced bool

	total, binaries, failures int
	firstFailure              error
	// encodings are those of the files with a match that are not Unicode.
	encodings []string
}

func (j *job) search(a searchArgs) (string, error) {
	roots, err := j.roots(a.Path)
	if err != nil {
		return "", err
	}
	if _, err := textenc.Named(cmp.Or(a.Encoding, "utf-8")); err != nil {
		return "", err
	}
	j.legacy = cmp.Or(a.Encoding, j.legacy) // a folder may hold Unicode too
	s := &search{job: j, searchArgs: a, out: j.newAnswer()}
	if s.matcher, err = newMatcher(a.Pattern); err != nil {
		return "", err
	}
	if err := checkGlob(a.Glob); err != nil {
		return "", err
	}
	if a.From != "" {
		colon := strings.LastIndexByte(a.From, ':')
		s.from.name = a.From[:max(colon, 0)]
		if s.from.line, err = strconv.Atoi(a.From[colon+1:]); err != nil || colon < 1 {
			return "", errors.New("from must be PATH:LINE, as an earlier answer gave it")
		}
	}
	for _, root := range roots {
		if err := s.searchRoot(root); err != nil {
			if s.out.empty() {
				return "", j.explain(root, err)
			}
			s.fail(root, err)
		}
		if s.stopped() {
			break
		}
	}
	return s.out.finish(s.notes()...), nil
}

func (s *search) stopped() bool { return s.next.name != "" }

func (s *search) searchRoot(root string) error {
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return s.searchFile(root)
	}
	_, err := walk(root, s.from.name, true, func(name string, entry fs.DirEntry, err error) bool {
		if err == nil && s.advanced && s.late() {
			s.next = position{name, 1}
		} else if err == nil && entry.Type().IsRegular() && globMatches(s.Glob, root, name) {
			err = s.searchFile(name)
		}
		if s.advanced = true; err != nil {
			s.fail(name, err)
		}
		return !s.stopped()
	})
	return err
}

func (s *search) fail(name string, err error) {
	if errors.Is(err, textenc.ErrBinary) {
		s.binaries++
	} else if s.failures++; s.failures == 1 {
		s.firstFailure = s.explain(name, err)
	}
}

func (s *search) notes() []string {
	var notes []string
	switch {
	case s.Count && (s.stopped() || s.From != ""):
		notes = append(notes, plural(s.total, "matching line")+" in this part")
	case s.Count || s.out.empty():
		notes = append(notes, plural(s.total, "matching line"))
	}
	if len(s.encodings) > 0 {
		notes = append(notes, "read as "+strings.Join(s.encodings, ", "))
	}
	if s.binaries > 0 {
		notes = append(notes, "skipped "+plural(s.binaries, "binary file"))
	}
	if s.failures > 0 {
		notes = append(notes, fmt.Sprintf("could not read all of %s, such as %v", plural(s.failures, "file"), s.firstFailure))
	}
	if s.stopped() {
		notes = append(notes, fmt.Sprintf("not finished: repeat with from=%q", s.next.name+":"+strconv.Itoa(s.next.line)))
	}
	return notes
}

// fileSearch is the search of one file.
type fileSearch struct {
	*search
	name         string
	first, count int
	// before holds the lines that a match would show first, and after is how
	// many the last match has yet to show.
	before [][]byte
	after  int
	headed bool
}

func (s *search) searchFile(name string) error {
	t, err := s.openText(name)
	if err != nil {
		return err
	}
	defer t.close()
	f := &fileSearch{search: s, name: name, first: 1}
	if name == s.from.name {
		f.first = max(s.from.line, 1)
	}
	chunk, err := t.skipTo(f.first - s.Context)
	for err == nil {
		if t.line = f.scan(t.decode(chunk), t.line); s.stopped() {
			break
		}
		if t.line > f.first && t.err == nil && s.late() {
			s.next = position{name, t.line}
			break
		}
		chunk, err = t.next()
	}
	if t.Note() != "" && f.count > 0 && !slices.Contains(s.encodings, t.Name) {
		s.encodings = append(s.encodings, t.Name)
	}
	if s.Count && f.count > 0 && !s.out.add(fmt.Sprintf("%s: %d", name, f.count)) {
		s.next, f.count = position{name, f.first}, 0
	}
	if s.total += f.count; errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// scan searches a chunk that starts on a line, and returns the line after it.
func (f *fileSearch) scan(chunk []byte, line int) int {
	for len(chunk) > 0 {
		length, matchEnd := f.matcher.firstLine(chunk)
		isMatch := matchEnd >= 0 && line >= f.first
		if !f.Count && (isMatch || f.Context > 0) && !f.show(trimLineEnd(chunk[:length]), line, matchEnd, isMatch) {
			f.next = position{f.name, line}
			break
		}
		if isMatch {
			f.count++
		}
		if chunk[length-1] == '\n' {
			line++
		}
		chunk = chunk[length:]
	}
	for i, kept := range f.before { // the chunk's memory is about to be used again
		f.before[i] = bytes.Clone(kept[:min(len(kept), (maxLineTokens+1)*utf8.UTFMax)])
	}
	return line
}

// show adds a line if it is a match or near one, and reports whether to go on.
func (f *fileSearch) show(body []byte, line, matchEnd int, isMatch bool) bool {
	switch {
	case isMatch:
		match := strconv.Itoa(line) + ":" + around(body, matchEnd)
		group, lead := match, len(f.before)
		// Context may be dropped to make room for the match that an answer starts with.
		for ; lead > 0; lead-- {
			longer := strconv.Itoa(line-len(f.before)+lead-1) + "-" + around(f.before[lead-1], 0) + "\n" + group
			if f.out.empty() && len(excerpt.Head([]byte(longer), f.out.room)) < len(longer) {
				break
			}
			group = longer
		}
		if !f.headed {
			group = f.name + "\n" + group
		}
		f.before, f.after, f.headed = f.before[:0], f.Context, true
		return f.out.add(group)
	case f.after > 0:
		f.after--
		return f.out.add(strconv.Itoa(line) + "-" + around(body, 0))
	case len(f.before) == f.Context:
		f.before = f.before[:copy(f.before, f.before[1:])]
	}
	f.before = append(f.before, body)
	return true
}

// around cuts a long line down to the part near an offset.
func around(line []byte, offset int) string {
	shown := excerpt.Head(line, maxLineTokens)
	if len(shown) == len(line) {
		return string(line)
	}
	start, lead := offset-leadBytes, ""
	if start > 0 {
		for start < offset && !utf8.RuneStart(line[start]) {
			start++
		}
		lead = fmt.Sprintf("[column %d]…", utf8.RuneCount(line[:start])+1)
		line = line[start:]
		shown = excerpt.Head(line, maxLineTokens)
	}
	if len(shown) < len(line) {
		return lead + string(shown) + "…"
	}
	return lead + string(shown)
}
