// Package store defines the storage that holds sessions, artifacts, shared
// state and memory. agenthost has a folder, S3 and PostgreSQL behind it;
// implement Store to add your own.
package store

import (
	"context"
	"errors"
	"time"
)

// The errors that a Store reports, wrapped or as they are.
var (
	ErrNotFound = errors.New("not found")
	// ErrConflict says that the condition of a write did not hold.
	ErrConflict = errors.New("changed by another writer")
	// ErrLocked says that a live holder has the lock.
	ErrLocked = errors.New("locked by another holder")
	// ErrLockLost refuses a write from a holder whose lock has ended.
	ErrLockLost = errors.New("lock lost")
)

// Store maps keys to objects. A key is a clean relative path with forward
// slashes. All methods are safe for concurrent use, by several processes too.
type Store interface {
	Writer
	// Get returns ErrNotFound for a missing key.
	Get(ctx context.Context, key string) (Object, error)
	// List returns one page of the keys under a prefix. The pages together
	// name each key once, in any order, even if listed keys are being deleted.
	List(ctx context.Context, query Query) (Page, error)
	// Lock takes the named lock, or returns ErrLocked without waiting. The
	// lock is held until Unlock, or until its holder dies.
	Lock(ctx context.Context, name string) (Lock, error)
}

// Writer changes objects.
type Writer interface {
	// Put replaces an object whole or not at all, and returns its new version
	// only once it is durable.
	Put(ctx context.Context, key string, data []byte, options PutOptions) (version string, err error)
	// Delete removes an object. A missing key is no error.
	Delete(ctx context.Context, key string) error
}

// Lock is a held lock. Its writes fail with ErrLockLost once another holder
// could have taken it. A workflow's steps write through it at the same time.
type Lock interface {
	Writer
	Unlock(ctx context.Context) error
}

// Object is a stored value.
type Object struct {
	Data        []byte
	Version     string // opaque; it changes when Data does
	ContentType string // empty where the store keeps none
}

// PutOptions may make a write conditional: on the key being absent, or on its
// object having a version. A failed condition is ErrConflict.
type PutOptions struct {
	IfAbsent    bool
	IfVersion   string
	ContentType string
}

// Query selects keys to list.
type Query struct {
	// Prefix is empty or ends with a slash.
	Prefix string
	// Shallow lists the prefix's direct children only. A child that has keys
	// under it appears once, with a final slash. One whose keys were all deleted
	// may linger.
	Shallow bool
	// Cursor is the Next of the page before.
	Cursor string
	// Limit caps the page; 0 leaves that to the store.
	Limit int
}

// Page is part of a listing. Next is empty on the last one.
type Page struct {
	Entries []Entry
	Next    string
}

// Entry is a listed key. Size and Modified are zero for one that ends in a slash.
type Entry struct {
	Key      string
	Size     int64
	Modified time.Time
}
