package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// folderOf returns the innermost granted folder that holds name, if any does.
func (j *job) folderOf(name string) string {
	for _, folder := range slices.Backward(j.folders) {
		if within(name, folder) {
			return folder
		}
	}
	return ""
}

// resolve makes a path absolute. With one granted folder, it may start there.
func (j *job) resolve(name string) (string, error) {
	full := path.Join("/", name)
	if len(j.folders) == 1 && !path.IsAbs(name) {
		full = path.Join(j.folders[0], name)
	}
	if j.folderOf(full) == "" {
		return "", fmt.Errorf("%s is outside the folders that you may use: %s", name, strings.Join(j.folders, ", "))
	}
	return full, nil
}

// roots is like resolve, but a path above granted folders stands for them.
func (j *job) roots(name string) ([]string, error) {
	full, err := j.resolve(name)
	if err == nil {
		return []string{full}, nil
	}
	below := slices.DeleteFunc(slices.Clone(j.folders), func(folder string) bool { return !within(folder, path.Join("/", name)) })
	if len(below) == 0 {
		return nil, err
	}
	slices.SortFunc(below, walkOrder)
	return below, nil
}

// explain words a failure of the file system for the model.
func (j *job) explain(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist", name)
	case errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%s is read-only; to change that, the user moves it from read to write in the files entry of agent.toml: allow = { write = { %[1]q = \"./FOLDER\" } }", j.folderOf(name))
	case errors.Is(err, syscall.EPERM):
		return fmt.Errorf("%s is protected, is not a regular file, or is a link that leaves the folder", name)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// walkOrder compares paths as a walk meets them: name by name.
func walkOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}

// walk calls visit, in order, for everything below root that is not before the
// path from, until it returns false. It follows no link to a folder. An entry
// comes with an error if it is a folder that cannot be read.
func walk(root, from string, deep bool, visit func(name string, entry fs.DirEntry, err error) bool) (bool, error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return true, err
	}
	for _, entry := range entries {
		name := path.Join(root, entry.Name())
		due := from == "" || walkOrder(name, from) >= 0
		if due && !visit(name, entry, nil) {
			return false, nil
		}
		if !deep || !entry.IsDir() || entry.Name() == "node_modules" || !due && !within(from, name) {
			continue
		}
		if more, err := walk(name, from, deep, visit); !more || err != nil && !visit(name, entry, err) {
			return false, nil
		}
	}
	return true, nil
}

func checkGlob(glob string) error {
	if !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a valid glob; write it like *.go, *.{js,ts} or src/**/*.py", glob)
	}
	return nil
}

// globMatches compares a glob with a file's name, or if it has a slash, with
// the path from root.
func globMatches(glob, root, name string) bool {
	switch {
	case glob == "":
		return true
	case !strings.Contains(glob, "/"):
		name = path.Base(name)
	case !path.IsAbs(glob):
		glob, name = strings.TrimPrefix(glob, "./"), below(root, name)
	}
	return doublestar.MatchUnvalidated(glob, name)
}

func below(root, name string) string { return strings.TrimPrefix(name[len(root):], "/") }
