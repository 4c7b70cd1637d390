package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/rawjson"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// file is the outcome of a read. A missing or damaged file is no error: the
// caller works around it. A store's failure is one, and so is a newer format.
type file struct {
	key    string
	found  bool
	data   []byte
	damage error
}

func (f file) usable() bool { return f.found && f.damage == nil }

func (f file) digest() string {
	if !f.found {
		return ""
	}
	return keys.Digest(f.data)
}

// flaw says why a file is not usable.
func (f file) flaw() string {
	if !f.found {
		return f.key + " is missing"
	}
	return fmt.Sprintf("%s is damaged (%v)", f.key, f.damage)
}

// backupKey is where a damaged file is copied before it is replaced.
func (f file) backupKey() string { return f.key + ".damaged-" + f.digest()[:8] }

func readFile(ctx context.Context, from store.Store, key string, decode func([]byte) error) (file, error) {
	object, err := from.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return file{key: key}, nil
	} else if err != nil {
		return file{}, err
	}
	f := file{key: key, found: true, data: object.Data, damage: decode(object.Data)}
	if errors.Is(f.damage, ErrNewerFormat) {
		return file{}, fmt.Errorf("%s: %w", key, f.damage)
	}
	return f, nil
}

// readOwn reads a file in a format of ours. It leaves value alone unless the
// file is usable.
func readOwn[T any, P interface {
	*T
	check() error
}](ctx context.Context, from store.Store, key string, value P) (file, error) {
	return readFile(ctx, from, key, func(data []byte) error {
		var decoded T
		err := rawjson.UnmarshalVersioned(data, formatVersion, &decoded)
		if err == nil {
			err = P(&decoded).check()
		}
		if err == nil {
			*value = decoded
		}
		return err
	})
}

func anyContent([]byte) error { return nil }

func together(reads ...func() error) error {
	var group errgroup.Group
	for _, read := range reads {
		group.Go(read)
	}
	return group.Wait()
}

func writeFile(ctx context.Context, to store.Writer, key string, data []byte) error {
	_, err := to.Put(ctx, key, data, store.PutOptions{ContentType: jsonType})
	return err
}

func writeOwn(ctx context.Context, to store.Writer, key string, value any) (file, error) {
	data, err := rawjson.Marshal(value)
	if err == nil {
		err = writeFile(ctx, to, key, data)
	}
	return file{key: key, found: true, data: data}, err
}

const jsonType = "application/json"

// now is as exact as the times in Strands' files.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
