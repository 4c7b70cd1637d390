package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

const (
	// A draft that has not grown for this long was left by a call that was stopped.
	abandonedAfter = 10 * time.Second
	maxLinks       = 40
)

// draft is the next content of a file, which replaces it whole or not at all.
//
// It lies in a folder that is named after the file, and making that folder is
// the lock that keeps parallel calls from undoing each other. If a call takes
// over the lock of one that only seemed dead, that one loses its draft and fails.
type draft struct {
	*bufio.Writer
	target string
	// original is nil if there is no such file yet.
	original fs.FileInfo
	lock     string
	file     *os.File
}

func (j *job) newDraft(name string) (*draft, error) {
	target, err := j.followLinks(name)
	if err != nil {
		return nil, err
	}
	// A rename would replace a file that may not be written.
	if file, err := os.OpenFile(target, os.O_WRONLY, 0); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	dir, base := path.Split(target)
	d := &draft{target: target, lock: fmt.Sprintf("%s.agenthost-edit-%08x", dir, crc32.ChecksumIEEE([]byte(strings.ToLower(base))))}
	if err := j.acquire(d.lock); err != nil {
		return nil, err
	}
	if d.file, err = os.Create(path.Join(d.lock, rand.Text())); err != nil {
		os.Remove(d.lock)
		return nil, err
	}
	d.Writer = bufio.NewWriterSize(d.file, 64<<10)
	d.original, _ = os.Stat(target)
	return d, nil
}

// followLinks finds the file that a link stands for, which a rename would not.
func (j *job) followLinks(name string) (string, error) {
	for range maxLinks {
		if info, err := os.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return name, nil //nolint:nilerr // opening it reports what is wrong
		}
		target, err := os.Readlink(name)
		if err != nil {
			return "", err
		}
		next := path.Join(path.Dir(name), target)
		if path.IsAbs(target) || j.folderOf(next) != j.folderOf(name) || !sameOrMissing(name, next) {
			return "", errors.New("it is a link that cannot be followed here; name the file itself")
		}
		name = next
	}
	return "", errors.New("it is a loop of links")
}

// sameOrMissing guards against a ".." in a link whose folder is itself a link.
func sameOrMissing(link, target string) bool {
	a, errA := os.Stat(link)
	b, errB := os.Stat(target)
	return errA != nil && errB != nil || errA == nil && errB == nil && os.SameFile(a, b)
}

func (j *job) acquire(lock string) error {
	for {
		err := os.Mkdir(lock, 0o700)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if j.late() {
			return errors.New("another call is changing it; try again")
		}
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			clearIfAbandoned(lock)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func clearIfAbandoned(lock string) {
	entries, _ := os.ReadDir(lock)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			os.Remove(path.Join(lock, entry.Name()))
		}
	}
	os.Remove(lock) // fails while a live draft is in it
}

func (d *draft) commit() error {
	if err := errors.Join(d.Flush(), d.file.Sync(), d.file.Close()); err != nil {
		return err
	}
	now, _ := os.Stat(d.target)
	if (now == nil) != (d.original == nil) || now != nil && (now.Size() != d.original.Size() || !now.ModTime().Equal(d.original.ModTime())) {
		return errors.New("another program changed it meanwhile, so nothing was written; try again")
	}
	return os.Rename(d.file.Name(), d.target)
}

// close discards what was not committed, and frees the lock.
func (d *draft) close() {
	d.file.Close()
	os.Remove(d.file.Name())
	os.Remove(d.lock)
}
