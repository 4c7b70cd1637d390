package folder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// A page costs a reading of whole directories, so long pages are cheaper.
const pageSize = 20 * keys.PageSize

// List implements store.Store. It leaves out empty folders, links to folders
// or to the outside, and files whose names are not valid keys.
func (s *Store) List(ctx context.Context, query store.Query) (store.Page, error) {
	if err := errors.Join(ctx.Err(), keys.CheckQuery(query)); err != nil {
		return store.Page{}, err
	}
	if query.Limit == 0 {
		query.Limit = pageSize
	}
	root, err := os.OpenRoot(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Page{}, nil
	}
	list := listing{root: root, query: query}
	if err == nil {
		defer root.Close()
		err = list.add(ctx, query.Prefix)
	}
	if err != nil {
		return store.Page{}, s.fail("list", query.Prefix, err)
	}
	return keys.Paginate(list.entries, query.Limit), nil
}

type listing struct {
	root    *os.Root
	query   store.Query
	entries []store.Entry
}

// add appends the keys under prefix, up to one more than the page holds.
func (l *listing) add(ctx context.Context, prefix string) error {
	children, err := l.childrenAfterCursor(prefix)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := ctx.Err(); err != nil || len(l.entries) > l.query.Limit {
			return err
		}
		switch {
		case !child.IsDir():
			err = l.addFile(child)
		case !l.query.Shallow:
			err = l.add(ctx, child.key)
		case holdsFile(l.root, path.Clean(child.key)):
			l.entries = append(l.entries, store.Entry{Key: child.key})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type child struct {
	fs.DirEntry
	key string // a folder's ends in a slash, which puts it in byte order
}

func (l *listing) childrenAfterCursor(prefix string) ([]child, error) {
	found, err := readDir(l.root, path.Clean(prefix))
	if err != nil && !missing(err) {
		return nil, err
	}
	var children []child
	for _, entry := range found {
		key := prefix + entry.Name()
		if keys.Check(key) != nil {
			continue
		}
		if entry.IsDir() {
			key += "/"
		}
		holdsCursor := entry.IsDir() && !l.query.Shallow && strings.HasPrefix(l.query.Cursor, key)
		if key > l.query.Cursor || holdsCursor {
			children = append(children, child{entry, key})
		}
	}
	slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.key, b.key) })
	return children, nil
}

func (l *listing) addFile(file child) error {
	info, err := file.Info()
	if err != nil && !missing(err) {
		return err
	}
	if file.Type()&fs.ModeSymlink != 0 {
		info, err = l.root.Stat(file.key)
	}
	if err == nil && info.Mode().IsRegular() {
		l.entries = append(l.entries, store.Entry{Key: file.key, Size: info.Size(), Modified: info.ModTime()})
	}
	return nil
}

func readDir(root *os.Root, dir string) ([]fs.DirEntry, error) {
	file, err := root.OpenFile(dir, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadDir(-1)
}

// holdsFile looks no further than the first file. A folder that cannot be
// read counts as holding one, so that it is neither hidden nor removed.
func holdsFile(root *os.Root, dir string) bool {
	file, err := root.OpenFile(dir, readFlags, 0)
	if err != nil {
		return !missing(err)
	}
	defer file.Close()
	for {
		batch, _ := file.ReadDir(4)
		if len(batch) == 0 {
			return false
		}
		if slices.ContainsFunc(batch, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
			return true
		}
		for _, entry := range batch {
			if holdsFile(root, dir+"/"+entry.Name()) {
				return true
			}
		}
	}
}
