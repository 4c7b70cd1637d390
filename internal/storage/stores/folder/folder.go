// Package folder stores objects as plain files under one directory.
//
// Every path is resolved through os.Root, so no symbolic link leads outside.
// Writers of a key take turns by locking that key's temporary file, which is
// then renamed into place: one file gives both exclusion and atomicity, and
// nothing is left to clean up.
package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// Store is a store.Store in a directory. It keeps no content types.
type Store struct {
	dir   string
	swept sync.Once
	// writing has a place for each write under way.
	writing chan struct{}
	syncs   syncGroup
}

// maxWrites is enough to keep a disk busy. Each write ties up three files and
// perhaps a thread while it syncs, and a thousand turns can end in the same moment.
const maxWrites = 256

// New returns the store in dir, which is created by the first write or lock.
func New(dir string) *Store { return &Store{dir: dir, writing: make(chan struct{}, maxWrites)} }

// Close does nothing: between calls only locks hold files open.
func (s *Store) Close() error { return nil }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) (store.Object, error) {
	if err := errors.Join(ctx.Err(), keys.Check(key)); err != nil {
		return store.Object{}, err
	}
	var object store.Object
	root, err := os.OpenRoot(s.dir)
	if err == nil {
		defer root.Close()
		object, err = read(root, key)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = store.ErrNotFound
	}
	return object, s.fail("read", key, err)
}

// Put implements store.Writer.
func (s *Store) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (string, error) {
	return s.put(ctx, key, data, options, unfenced)
}

// Delete implements store.Writer. It also removes the folders that it empties.
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.delete(ctx, key, unfenced)
}

// A fence is asked just before a change takes effect, and may refuse it.
type fence func(*os.Root) error

func unfenced(*os.Root) error { return nil }

func (s *Store) put(ctx context.Context, key string, data []byte, options store.PutOptions, allow fence) (string, error) {
	if err := errors.Join(ctx.Err(), keys.CheckPut(key, options)); err != nil {
		return "", err
	}
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return "", s.fail("write", key, ctx.Err())
	}
	root, err := s.create()
	if err == nil {
		defer root.Close()
		err = s.write(ctx, root, key, data, options, allow)
	}
	if err != nil {
		return "", s.fail("write", key, err)
	}
	return keys.Digest(data), nil
}

func (s *Store) delete(ctx context.Context, key string, allow fence) error {
	if err := errors.Join(ctx.Err(), keys.Check(key)); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		defer root.Close()
		err = s.remove(ctx, root, key, allow)
	}
	return s.fail("delete", key, err)
}

// create opens the directory for writing.
func (s *Store) create() (*os.Root, error) {
	root, err := os.OpenRoot(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeRoot(s.dir); err == nil {
			root, err = os.OpenRoot(s.dir)
		}
	}
	if err != nil {
		return nil, err
	}
	s.swept.Do(func() { sweep(root) })
	return root, nil
}

// makeRoot makes dir private, as it will hold conversations. What goes inside
// follows the umask, so a folder that its owner made for sharing can be shared.
func makeRoot(dir string) error {
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(os.Open, parent, (*os.File).Sync)
}

func (s *Store) fail(operation, key string, err error) error {
	return keys.Fail(operation, filepath.Join(s.dir, key), err)
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func read(root *os.Root, key string) (store.Object, error) {
	file, err := root.OpenFile(key, readFlags, 0)
	if missing(err) {
		err = store.ErrNotFound
	}
	if err != nil {
		return store.Object{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return store.Object{}, err
	}
	if !info.Mode().IsRegular() {
		return store.Object{}, store.ErrNotFound
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(file); err != nil {
		return store.Object{}, err
	}
	return store.Object{Data: data.Bytes(), Version: keys.Digest(data.Bytes())}, nil
}

func (s *Store) write(ctx context.Context, root *os.Root, key string, data []byte, options store.PutOptions, allow fence) error {
	temp, err := awaitClaim(ctx, root, privateName("write", key))
	if err != nil {
		return err
	}
	defer temp.release(root)
	if options.IfAbsent || options.IfVersion != "" {
		current, err := read(root, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if !keys.Holds(options, current.Version) {
			return cmp.Or(allow(root), store.ErrConflict)
		}
	}
	if err := temp.fill(data); err != nil {
		return err
	}
	if err := s.sync(temp.file); err != nil {
		return err
	}
	if err := allow(root); err != nil {
		return err
	}
	if err := s.moveIntoPlace(root, temp.name, key); err != nil {
		pruneEmpty(root, path.Dir(key))
		return err
	}
	temp.moved = true
	return s.syncSurvivor(root, path.Dir(key))
}

// moveIntoPlace makes folders only now that the data is safe, because Strands
// cannot open a session whose folder is empty. It retries because a Delete may
// take an empty folder away in between.
func (s *Store) moveIntoPlace(root *os.Root, temp, key string) error {
	const attempts = 100
	err := root.Rename(temp, key)
	for range attempts {
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err = s.makeDirs(root, path.Dir(key)); err == nil {
			err = root.Rename(temp, key)
		}
	}
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) || errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("one name cannot be both a file and a folder: %w", err)
	}
	return err
}

// makeDirs is MkdirAll with every new entry made durable.
func (s *Store) makeDirs(root *os.Root, dir string) error {
	err := root.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && path.Dir(dir) != "." {
		if err = s.makeDirs(root, path.Dir(dir)); err == nil {
			err = root.Mkdir(dir, 0o777)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(root.Open, path.Dir(dir), s.sync)
}

func (s *Store) remove(ctx context.Context, root *os.Root, key string, allow fence) error {
	info, err := root.Lstat(key)
	if missing(err) || err == nil && info.IsDir() {
		return allow(root)
	}
	if err != nil {
		return err
	}
	// A full disk may have no room for the claim, and deleting is the cure.
	turn, err := awaitClaim(ctx, root, privateName("write", key))
	if err == nil {
		defer turn.release(root)
	} else if !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	if err := allow(root); err != nil {
		return err
	}
	if err := root.Remove(key); err != nil && !missing(err) {
		return err
	}
	pruneEmpty(root, path.Dir(key))
	return s.syncSurvivor(root, path.Dir(key))
}

// syncSurvivor syncs dir or, if it has been pruned, its nearest ancestor.
func (s *Store) syncSurvivor(root *os.Root, dir string) error {
	for {
		err := syncDir(root.Open, dir, s.sync)
		if !missing(err) || dir == "." {
			return err
		}
		dir = path.Dir(dir)
	}
}

// pruneEmpty removes dir and its ancestors while they hold no file. Empty
// folders beside them go too: Strands makes some that no key ever names.
func pruneEmpty(root *os.Root, dir string) {
	for ; dir != "." && !holdsFile(root, dir); dir = path.Dir(dir) {
		removeEmptyTree(root, dir)
	}
}

func removeEmptyTree(root *os.Root, dir string) {
	children, _ := readDir(root, dir)
	for _, child := range children {
		if child.IsDir() {
			removeEmptyTree(root, dir+"/"+child.Name())
		}
	}
	// Remove would also take a file or a link of that name. It fails, as it
	// should, if a writer has put something in the folder meanwhile.
	if info, err := root.Lstat(dir); err == nil && info.IsDir() {
		_ = root.Remove(dir)
	}
}
