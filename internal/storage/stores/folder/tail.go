package folder

import (
	"bytes"
	"context"
	"os"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// ReplaceEnd writes a longer text over the end of an object, at a cost that does not
// depend on its size. It returns store.ErrConflict if the object does not end in old.
// Unlike Put, it may be left half done by a loss of power.
func (s *Store) ReplaceEnd(ctx context.Context, key string, old, longer []byte) error {
	if err := keys.Check(key); err != nil {
		return err
	}
	root, err := s.create()
	if err == nil {
		defer root.Close()
		err = s.replaceEnd(ctx, root, key, old, longer)
	}
	return s.fail("write", key, err)
}

func (s *Store) replaceEnd(ctx context.Context, root *os.Root, key string, old, longer []byte) error {
	turn, err := awaitClaim(ctx, root, privateName("write", key))
	if err != nil {
		return err
	}
	defer turn.release(root)
	info, err := root.Lstat(key)
	if err != nil || !info.Mode().IsRegular() {
		return store.ErrConflict
	}
	file, err := root.OpenFile(key, os.O_RDWR, 0)
	if err != nil {
		return store.ErrConflict // Put may still replace it
	}
	defer file.Close()
	at, end := info.Size()-int64(len(old)), make([]byte, len(old))
	if _, err := file.ReadAt(end, at); err != nil || !bytes.Equal(end, old) {
		return store.ErrConflict
	}
	if _, err := file.WriteAt(longer, at); err != nil { // as on a full disk
		_, _ = file.WriteAt(old, at)
		_ = file.Truncate(info.Size())
		return err
	}
	return s.sync(file)
}
