package folder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// A claim is a file in the private folder on which this process holds the
// operating system's lock. It counts only while the file still has its name,
// which is what lets a holder remove or rename it.
type claim struct {
	name  string
	file  *os.File
	info  fs.FileInfo
	moved bool
}

func privateName(kind, key string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		key = strings.ToLower(key) // there, two spellings are one file
	}
	return keys.Private + "/" + kind + "-" + keys.Digest([]byte(key))
}

// tryClaim returns store.ErrLocked if someone else has the claim.
func tryClaim(root *os.Root, name string) (*claim, error) {
	for {
		file, err := openPrivate(root, name)
		if err != nil {
			return nil, err
		}
		c := &claim{name: name, file: file}
		if err = lockFile(file); err == nil {
			c.info, err = file.Stat()
		}
		if err == nil {
			err = c.check(root)
		}
		if err == nil {
			return c, nil
		}
		file.Close()
		// The last holder may have taken the name away after we opened it.
		if !errors.Is(err, store.ErrLockLost) {
			return nil, err
		}
	}
}

func openPrivate(root *os.Root, name string) (*os.File, error) {
	info, err := root.Lstat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(name + " is not a plain file; remove it")
	}
	file, err := root.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := root.Mkdir(keys.Private, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return root.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666)
}

// awaitClaim polls, since a blocking lock would tie up a thread and ignore ctx.
func awaitClaim(ctx context.Context, root *os.Root, name string) (*claim, error) {
	backoff := keys.Backoff{Step: time.Millisecond, Max: 50 * time.Millisecond}
	for {
		c, err := tryClaim(root, name)
		if !errors.Is(err, store.ErrLocked) {
			return c, err
		}
		if err := backoff.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// check returns store.ErrLockLost if the name no longer leads to our file.
func (c *claim) check(root *os.Root) error {
	info, err := root.Lstat(c.name)
	if missing(err) || err == nil && !os.SameFile(info, c.info) {
		return store.ErrLockLost
	}
	return err
}

func (c *claim) fill(data []byte) error {
	if c.info.Size() > 0 { // left by a writer that died
		if err := c.file.Truncate(0); err != nil {
			return err
		}
	}
	_, err := c.file.Write(data)
	return err
}

// release cannot fail: a file that stays is reused or swept.
func (c *claim) release(root *os.Root) {
	if !c.moved && c.check(root) == nil {
		_ = root.Remove(c.name)
	}
	c.file.Close()
}

// sweep removes what dead processes left. It spares young files, so as not to
// hold for a moment a lock that somebody is about to take.
func sweep(root *os.Root) {
	const young = 10 * time.Minute
	files, _ := readDir(root, keys.Private)
	for _, file := range files {
		name := keys.Private + "/" + file.Name()
		if info, err := root.Lstat(name); err != nil || time.Since(info.ModTime()) < young {
			continue
		}
		if c, err := tryClaim(root, name); err == nil {
			c.release(root)
		}
	}
}
