package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

type editArgs struct {
	Path     string `json:"path"`
	Old      string `json:"old"`
	New      string `json:"new"`
	All      bool   `json:"all,omitempty"`
	Encoding string `json:"encoding,omitempty"`
}

func (j *job) edit(a editArgs) (string, error) {
	if a.Old == "" {
		return "", errors.New("old is empty; write_file creates a file or appends to one")
	}
	j.forced = a.Encoding
	return j.change(a.Path, func(name string) (string, error) { return j.editFile(name, a) })
}

func (j *job) editFile(name string, a editArgs) (string, error) {
	d, err := j.newDraft(name)
	if err != nil {
		return "", err
	}
	defer d.close()
	e := &editor{job: j, out: d, old: bytes.Split([]byte(withLF(a.Old)), []byte("\n")), reach: 2*len(a.Old) + utf8.UTFMax, line: 1}
	if e.style, err = j.styleOf(d.target); err != nil {
		return "", err
	}
	if e.newLF, err = e.Encode(withLF(a.New)); err != nil {
		return "", err
	}
	e.newCRLF, _ = e.Encode(withCRLF(a.New))
	file, err := os.Open(d.target)
	if err != nil {
		return "", err
	}
	err = e.copyFrom(file)
	file.Close() // Windows does not replace an open file
	switch {
	case err != nil:
		return "", err
	case e.count == 0:
		return "", errors.New("old does not occur in it; read the lines again and copy them exactly")
	case e.count > 1 && !a.All:
		return "", fmt.Errorf("old occurs %d times (line %s); include more of the text around it, or set all", e.count, e.places())
	}
	return fmt.Sprintf("replaced %s (line %s)", plural(e.count, "occurrence"), e.places()), d.commit()
}

// editor copies a file with replacements. It looks for them in decoded text but
// copies the original bytes, so that nothing else changes, not even a fault.
type editor struct {
	style
	job            *job
	out            io.Writer
	old            [][]byte // split at its line ends
	newLF, newCRLF []byte
	// reach is more than the length of any match.
	reach int

	line, count int
	firstLines  []string
}

func (e *editor) places() string {
	if e.count > len(e.firstLines) {
		return strings.Join(e.firstLines, ", ") + ", …"
	}
	return strings.Join(e.firstLines, ", ")
}

func (e *editor) copyFrom(file io.Reader) error {
	if _, err := io.CopyN(e.out, file, int64(len(e.mark))); err != nil {
		return err
	}
	raw := make([]byte, 0, chunkSize+4*e.reach)
	decoder, decoded := transform.Transformer(transform.Nop), make([]byte, 3*cap(raw))
	if e.Codec != nil {
		decoder = e.Codec.NewDecoder()
	}
	for {
		n, err := io.ReadFull(file, raw[len(raw):cap(raw)])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		raw = raw[:len(raw)+n]
		n, _, _ = decoder.Transform(decoded, raw, last) // a cut character waits for the next round
		w := window{raw: raw, text: decoded[:n], decoder: decoder, last: last}
		if err := e.replaceIn(&w); err != nil || last {
			return err
		}
		if raw = raw[:copy(raw, w.raw)]; e.job.late() {
			return errLate
		}
	}
}

// window is a stretch of the file, as bytes and as text.
type window struct {
	raw, text []byte
	decoder   transform.Transformer
	last      bool
}

// take removes the characters that fit in n bytes of text, and returns their
// bytes in the file.
func (w *window) take(n int) (text, raw []byte) {
	// A decoder stops where its output is full; here it writes what is there already.
	n, used, _ := w.decoder.Transform(w.text[:n], w.raw, w.last)
	text, raw = w.text[:n], w.raw[:used]
	w.text, w.raw = w.text[n:], w.raw[used:]
	return text, raw
}

// replaceIn writes all of the window but an end in which a match could start
// and be cut off.
func (e *editor) replaceIn(w *window) error {
	for {
		safe := len(w.text)
		if !w.last {
			safe = max(safe-e.reach, 0)
		}
		start, length := e.find(w.text)
		found := start >= 0 && start < safe
		if !found {
			start = safe
		}
		text, raw := w.take(start)
		if _, err := e.out.Write(raw); err != nil {
			return err
		}
		if e.line += countLineEnds(text); !found {
			return nil
		}
		if e.count++; e.count <= 5 {
			e.firstLines = append(e.firstLines, fmt.Sprint(e.line))
		}
		if _, err := e.out.Write(e.replacement(w.text)); err != nil {
			return err
		}
		text, _ = w.take(length)
		e.line += countLineEnds(text)
	}
}

// replacement has the line ending of the line that text starts on, as a file
// may mix them.
func (e *editor) replacement(text []byte) []byte {
	crlf := e.crlf
	if end := bytes.IndexByte(text[:min(len(text), headSize)], '\n'); end >= 0 {
		crlf = end > 0 && text[end-1] == '\r'
	}
	if crlf {
		return e.newCRLF
	}
	return e.newLF
}

// find looks for old, whose line ends match both LF and CRLF.
func (e *editor) find(text []byte) (start, length int) {
	anchor := e.old[0]
	if len(anchor) == 0 {
		anchor = []byte("\n")
	}
	for from := 0; ; {
		at := bytes.Index(text[from:], anchor)
		if at < 0 {
			return -1, 0
		}
		start, from = from+at, from+at+1
		if len(e.old[0]) == 0 && start > 0 && text[start-1] == '\r' {
			start--
		}
		if rest, found := cutLines(text[start+len(e.old[0]):], e.old[1:]); found {
			return start, len(text) - len(rest) - start
		}
	}
}

// cutLines removes from the start of text each of lines, after a line end.
func cutLines(text []byte, lines [][]byte) (rest []byte, found bool) {
	for _, line := range lines {
		if text, found = bytes.CutPrefix(bytes.TrimPrefix(text, []byte("\r")), []byte("\n")); !found {
			return nil, false
		}
		if text, found = bytes.CutPrefix(text, line); !found {
			return nil, false
		}
	}
	return text, true
}
