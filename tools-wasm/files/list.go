package main

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

type listArgs struct {
	Path string `json:"path,omitempty"`
	Glob string `json:"glob,omitempty" description:"Find at any depth, e.g. *.go"`
	From string `json:"from,omitempty"`
}

func (j *job) list(a listArgs) (string, error) {
	roots, err := j.roots(a.Path)
	if err != nil {
		return "", err
	}
	if err := checkGlob(a.Glob); err != nil {
		return "", err
	}
	out := j.newAnswer()
	if len(roots) > 1 && a.Glob == "" {
		for _, root := range roots {
			out.add(root + "/")
		}
		return out.finish(), nil
	}
	for _, root := range roots {
		if info, err := os.Stat(root); err == nil && !info.IsDir() {
			return root + " " + size(info.Size()), nil
		}
		next, err := j.listFolder(out, root, a)
		if err != nil {
			return "", j.explain(root, err)
		}
		if next != "" {
			return out.finish(fmt.Sprintf("more: repeat with from=%q", next)), nil
		}
	}
	if out.empty() {
		return out.finish("no files in " + strings.Join(roots, ", ")), nil
	}
	return out.finish(), nil
}

// listFolder returns the path to go on from, if it did not reach the end.
func (j *job) listFolder(out *answer, root string, a listArgs) (next string, err error) {
	heading, visited := root+":\n", 0
	_, err = walk(root, a.From, a.Glob != "", func(name string, entry fs.DirEntry, err error) bool {
		if visited++; visited > 1 && j.late() {
			next = name
		} else if err != nil || globMatches(a.Glob, root, name) {
			if !out.add(heading + below(root, name) + describe(entry, err)) {
				next = name
			}
			heading = ""
		}
		return next == ""
	})
	return next, err
}

func describe(entry fs.DirEntry, err error) string {
	switch {
	case err != nil:
		return "/ (unreadable)"
	case entry.IsDir():
		return "/"
	case entry.Type()&fs.ModeSymlink != 0:
		return " (link)"
	}
	if info, err := entry.Info(); err == nil {
		return " " + size(info.Size())
	}
	return ""
}
