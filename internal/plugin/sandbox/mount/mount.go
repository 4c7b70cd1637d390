// Package mount shows host folders to a guest, without the parts that would
// widen its powers and with no way out of them.
//
// Every path is resolved here, link by link, and judged by where it really
// leads. os.Root then keeps the operation inside the folder whatever happens.
package mount

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

// maxOpenFiles bounds the files and folders that one guest holds open.
const maxOpenFiles = 128

// Mount grants the folder Host under the name Guest.
type Mount struct {
	Guest, Host string
	Writable    bool
}

// Set is the mounts of one guest instance. It is not safe for concurrent use.
type Set struct {
	// OnChange is called before a file or folder is changed.
	OnChange func()
	rules
	folders []*folder
	open    map[*file]struct{}
	// made holds the files that the guest created last, as many as it may hold open.
	made      []fs.FileInfo
	check     func()
	shownOpen int // the open files of Show
}

// Open opens mounts. hidden and readOnly are host paths, which need not exist.
// check runs before every read and write, and panics to stop the guest: one
// WASI call can ask for millions of them.
func Open(mounts []Mount, hidden, readOnly []string, check func()) (*Set, error) {
	s := &Set{open: map[*file]struct{}{}, check: check, OnChange: func() {}}
	if len(mounts) == 0 {
		return s, nil
	}
	for p, paths := range map[*protected][]string{&s.hidden: hidden, &s.readOnly: readOnly} {
		for _, path := range paths {
			path, err := filepath.Abs(path)
			if err != nil {
				return nil, err
			}
			s.protect(p, path)
		}
	}
	for _, m := range mounts {
		if err := s.add(m); err != nil {
			s.Close()
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			return nil, fmt.Errorf("cannot mount the folder %s at %s: %w", m.Host, m.Guest, err)
		}
	}
	return s, nil
}

func (s *Set) add(m Mount) error {
	path, err := filepath.Abs(m.Host)
	if err != nil {
		return err
	}
	moves.RLock()
	defer moves.RUnlock()
	path = s.follow(path)
	if s.hides(keyOf(path)) {
		return errors.New("it is hidden from plugins; grant another folder")
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	// Either may be a link to a file of another name.
	s.protect(&s.hidden, filepath.Join(path, ".env"))
	s.protect(&s.hidden, filepath.Join(path, ".git"))
	s.folders = append(s.folders, &folder{Mount: m, set: s, root: root, key: keyOf(path)})
	return nil
}

// Config returns the mounts in wazero's terms.
func (s *Set) Config() wazero.FSConfig {
	config := wazero.NewFSConfig()
	for _, f := range s.folders {
		config = config.(sysfs.FSConfig).WithSysFSMount(f, f.Guest)
	}
	return config
}

// Close closes the mounts and whatever the guest left open.
func (s *Set) Close() {
	for f := range s.open {
		_ = f.Close()
	}
	for _, f := range s.folders {
		f.root.Close()
	}
}
