package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

type moveArgs struct {
	Path string `json:"path"`
	To   string `json:"to" description:"Must not exist yet."`
}

type deleteArgs struct {
	Path string `json:"path"`
}

func (j *job) move(a moveArgs) (string, error) {
	from, info, err := j.existing(a.Path)
	if err != nil {
		return "", err
	}
	to, err := j.resolve(a.To)
	if err != nil {
		return "", err
	}
	if there, err := os.Stat(to); err == nil && there.IsDir() && to != from || strings.HasSuffix(a.To, "/") {
		to = path.Join(to, path.Base(from))
	}
	// Where case does not count, a change of case finds the file itself.
	if there, err := os.Lstat(to); err == nil && (to == from || !strings.EqualFold(to, from) || !os.SameFile(info, there)) {
		return "", fmt.Errorf("%s exists already; delete it first, or choose another name", to)
	}
	if within(to, from) {
		return "", fmt.Errorf("%s cannot move into itself", from)
	}
	if err := os.MkdirAll(path.Dir(to), 0o777); err != nil {
		return "", j.explain(to, err)
	}
	if j.folderOf(from) != j.folderOf(to) {
		err = j.moveAcross(from, to, info)
	} else if err = os.Rename(from, to); err != nil {
		err = j.explain(from, err)
	}
	return from + ": moved to " + to, err
}

// moveAcross copies and deletes, as the sandbox renames within one grant only.
func (j *job) moveAcross(from, to string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s: only a file can move from one granted folder to another", from)
	}
	file, err := os.Open(from)
	if err != nil {
		return j.explain(from, err)
	}
	defer file.Close()
	d, err := j.newDraft(to)
	if err != nil {
		return j.explain(to, err)
	}
	defer d.close()
	if _, err = io.Copy(d, file); err == nil {
		err = d.commit()
	}
	if err != nil {
		return j.explain(to, err)
	}
	file.Close() // Windows does not delete an open file
	if err := os.Remove(from); err != nil {
		os.Remove(to)
		return j.explain(from, err)
	}
	return nil
}

func (j *job) delete(a deleteArgs) (string, error) {
	name, info, err := j.existing(a.Path)
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		err = syscall.Rmdir(name)
	} else {
		err = syscall.Unlink(name)
	}
	switch {
	case errors.Is(err, syscall.ENOTEMPTY):
		return "", fmt.Errorf("%s is not empty; delete what is in it first", name)
	case err != nil:
		return "", j.explain(name, err)
	}
	return name + ": deleted", nil
}

// existing finds something that can be moved or deleted. A link stands for itself.
func (j *job) existing(given string) (string, fs.FileInfo, error) {
	name, err := j.resolve(given)
	if err != nil {
		return "", nil, err
	}
	if slices.Contains(j.folders, name) {
		return "", nil, fmt.Errorf("%s is a granted folder, which stays where it is", name)
	}
	info, err := os.Lstat(name)
	if err != nil {
		return "", nil, j.explain(name, err)
	}
	return name, info, nil
}
