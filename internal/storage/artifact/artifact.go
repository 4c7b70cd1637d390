// Package artifact keeps large content out of a conversation, under the names
// that Strands' offloader uses, and lets only its owner read it back.
//
// Ownership is a record under the owner's own prefix, so a lookup is one read
// however many artifacts there are, and knowing a name grants nothing.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/budget"
)

// ErrNotFound is the answer for a missing artifact and for someone else's alike.
var ErrNotFound = store.ErrNotFound

const unknownType = "application/octet-stream"

// cleanupTimeout bounds work that goes on after the caller's context has ended.
const cleanupTimeout = 30 * time.Second

// Store holds artifacts. It is safe for concurrent use, by several processes too.
type Store struct {
	objects    store.Store
	names      namer
	extensions bool      // false on S3, where Strands uses none
	metadata   *metadata // nil outside a folder
	// keyPrefix leads a new reference on S3, where Strands needs the whole key.
	keyPrefix string
}

// Owner is a session or, for a run that has none, that run.
type Owner struct {
	Session string
	Run     string
}

// Info describes an artifact. It is stored in its record.
type Info struct {
	Reference string `json:"-"` // the name of the record, and of the content
	Label
	ContentType string    `json:"content_type"`
	Size        int64     `json:"size"`
	Created     time.Time `json:"created"`
}

// Label is what a plugin says of an artifact beside its type.
type Label struct {
	Key  string `json:"key"`            // goes into the reference, and need not be unique
	File string `json:"file,omitempty"` // the name of the file that it came from
	Note string `json:"note,omitempty"`
}

// New keeps artifacts in s. The location, as given to stores.Open, selects
// Strands' conventions for a folder or for S3; it is empty for any other store.
func New(s store.Store, location string) *Store {
	bucketAndPrefix, onS3 := strings.CutPrefix(location, "s3://")
	artifacts := &Store{objects: s, extensions: !onS3}
	if _, prefix, _ := strings.Cut(strings.TrimRight(bucketAndPrefix, "/"), "/"); onS3 && prefix != "" {
		artifacts.keyPrefix = strings.TrimLeft(prefix, "/") + "/"
	}
	if location != "" && !strings.Contains(location, "://") {
		artifacts.metadata = &metadata{objects: s}
	}
	return artifacts
}

// Put stores data durably, and returns its reference: a file's name, or on S3
// an object's key.
func (s *Store) Put(ctx context.Context, owner Owner, label Label, contentType string, data []byte) (string, error) {
	entry := Info{Label: label, ContentType: cmp.Or(contentType, unknownType), Size: int64(len(data))}
	stem := sanitize(label.Key)
	if s.extensions {
		stem += extension(entry.ContentType)
	}
	for attempts := 5; ; attempts-- {
		entry.Reference, entry.Created = s.names.next(stem)
		err := s.create(ctx, owner, entry, data)
		if err == nil {
			return s.keyPrefix + entry.Reference, nil
		}
		// A conflict means that another process drew the same name.
		if !errors.Is(err, store.ErrConflict) || attempts == 0 {
			return "", fmt.Errorf("store artifact: %w", err)
		}
	}
}

// create writes the record first, so that a crash leaves no content that
// removing its owner would miss.
func (s *Store) create(ctx context.Context, owner Owner, entry Info, data []byte) error {
	recordKey, err := owner.recordKey(entry.Reference)
	if err != nil {
		return err
	}
	if err := s.createRecord(ctx, recordKey, owner, entry); err != nil {
		return err
	}
	_, err = s.objects.Put(ctx, entry.Reference, data, store.PutOptions{IfAbsent: true, ContentType: entry.ContentType})
	if err == nil {
		err = s.metadata.apply(ctx, map[string]string{entry.Reference: entry.ContentType})
	}
	if err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if errors.Is(err, store.ErrConflict) { // the content is not ours to remove
		return cmp.Or(s.objects.Delete(ctx, recordKey), err)
	}
	if s.objects.Delete(ctx, entry.Reference) == nil {
		_ = s.objects.Delete(ctx, recordKey) // if it stays, it goes with its owner
	}
	return err
}

// Get returns one of the owner's artifacts. Besides a bare name it accepts
// Strands' references, which are paths or s3:// addresses.
func (s *Store) Get(ctx context.Context, owner Owner, reference string) (data []byte, contentType string, err error) {
	entry, err := s.owned(ctx, owner, reference)
	if err == nil {
		err = budget.Spend(ctx, entry.Size)
	}
	if err != nil {
		return nil, "", err
	}
	object, err := s.objects.Get(ctx, entry.Reference)
	if err != nil {
		return nil, "", describe(reference, err)
	}
	return object.Data, entry.ContentType, nil
}

// Named returns the owner's newest artifact whose key is name, with or without
// its extension, or else the artifact whose file name it is.
func (s *Store) Named(ctx context.Context, owner Owner, name string) (data []byte, contentType string, err error) {
	names, err := s.namesOf(ctx, owner)
	if err != nil {
		return nil, "", err
	}
	stem := sanitize(strings.TrimSuffix(name, path.Ext(name)))
	for _, candidate := range slices.Backward(names) {
		if parts, _ := parseName(candidate); !strings.HasPrefix(parts.stem, stem) {
			continue
		}
		entry, err := s.owned(ctx, owner, candidate)
		if err == nil && name != entry.Key && name != entry.Key+extension(entry.ContentType) {
			continue
		}
		if err == nil {
			data, contentType, err = s.Get(ctx, owner, candidate)
		}
		if !errors.Is(err, ErrNotFound) { // else its Put is unfinished, or it was just deleted
			return data, contentType, err
		}
	}
	return s.Get(ctx, owner, name)
}

// List describes the owner's artifacts, oldest first.
func (s *Store) List(ctx context.Context, owner Owner) ([]Info, error) {
	names, err := s.namesOf(ctx, owner)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(names))
	for _, name := range names {
		entry, err := s.owned(ctx, owner, name)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		infos = append(infos, entry.Info)
	}
	return infos, nil
}

// describe words every miss alike, whichever read it came from.
func describe(reference string, err error) error {
	if errors.Is(err, ErrNotFound) {
		err = ErrNotFound
	}
	return fmt.Errorf("artifact %.300q: %w", reference, err)
}
