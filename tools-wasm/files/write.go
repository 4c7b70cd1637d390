package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Append  bool   `json:"append,omitempty"`
}

func (j *job) write(a writeArgs) (string, error) {
	return j.change(a.Path, func(name string) (string, error) { return j.writeFile(name, a) })
}

// change runs a tool that writes to a path.
func (j *job) change(given string, run func(name string) (string, error)) (string, error) {
	name, err := j.resolve(given)
	if err != nil {
		return "", err
	}
	report, err := run(name)
	if err != nil {
		return "", j.explain(name, err)
	}
	return name + ": " + report, nil
}

func (j *job) writeFile(name string, a writeArgs) (string, error) {
	if err := os.MkdirAll(path.Dir(name), 0o777); err != nil {
		return "", err
	}
	d, err := j.newDraft(name)
	if err != nil {
		return "", err
	}
	defer d.close()
	var old style
	if d.original != nil {
		if old, err = j.styleOf(d.target); err != nil {
			return "", err
		}
	}
	if old.crlf {
		a.Content = withCRLF(a.Content)
	}
	content, err := old.Encode(a.Content)
	if err != nil {
		return "", err
	}
	verb, start := "wrote ", io.Reader(bytes.NewReader(old.mark))
	if a.Append && d.original != nil {
		file, err := os.Open(d.target)
		if err != nil {
			return "", err
		}
		defer file.Close()
		verb, start = "appended ", file
	}
	if _, err := io.Copy(d, io.MultiReader(start, bytes.NewReader(content))); err != nil {
		return "", err
	}
	return verb + size(int64(len(content))), d.commit()
}

// style is what a change keeps of a file.
type style struct {
	format
	crlf bool // on its first line
}

// styleOf reads as far as it must to be sure of the encoding.
func (j *job) styleOf(name string) (style, error) {
	t, err := j.openText(name)
	if err != nil {
		return style{}, err
	}
	defer t.close()
	if t.gzipped {
		return style{}, errors.New("it is gzipped, and can only be read")
	}
	chunk, err := t.next()
	end := bytes.IndexByte(chunk, '\n')
	crlf := end > 0 && chunk[end-1] == '\r'
	for t.learn(chunk); err == nil && !t.known; t.learn(chunk) {
		chunk, err = t.next()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return style{}, err
	}
	return style{t.format, crlf}, nil
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func withCRLF(text string) string { return strings.ReplaceAll(withLF(text), "\n", "\r\n") }
