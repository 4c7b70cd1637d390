package bucket

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
)

// A lock is a lease, and no two machines' clocks are ever compared. The holder
// counts it on its own clock, from before it sent the last renewal. Others
// count it on the server's, from when that renewal was stored.
const (
	lease = 15 * time.Second
	// grace covers the server's times being whole seconds, and a last write in flight.
	grace        = 3 * time.Second
	leaseVersion = 1
)

// leaseRecord is the content of a lock's object.
type leaseRecord struct {
	Version int    `json:"version"`
	Token   string `json:"token"`
	Millis  int64  `json:"lease_ms"`
	Renewal int    `json:"renewal"` // makes each renewal's ETag a new one
}

type lock struct {
	store *Store
	name  string
	key   string

	// These two belong to the renewing goroutine while it runs.
	record leaseRecord
	etag   string

	mu      sync.Mutex
	renewed time.Time

	life     context.Context // ends with the lease, and cuts off writes in flight
	end      context.CancelFunc
	writes   sync.RWMutex // writes share it, so that Unlock waits for them
	renewing sync.WaitGroup
	unlock   sync.Once
}

// Lock implements store.Store.
func (s *Store) Lock(ctx context.Context, name string) (store.Lock, error) {
	if err := errors.Join(ctx.Err(), keys.Check(name)); err != nil {
		return nil, err
	}
	l := &lock{
		store: s, name: name, key: keys.Private + "/lock-" + keys.Digest([]byte(name)),
		record: leaseRecord{Version: leaseVersion, Token: rand.Text(), Millis: s.lease.Milliseconds()},
	}
	// A request that was cut off could leave the lock taken, with no holder.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	if err := l.take(ctx); err != nil {
		return nil, s.fail("lock", name, err)
	}
	if err := l.checkConditions(ctx); err != nil {
		return nil, s.fail("lock", name, errors.Join(err, s.delete(ctx, l.key, l.etag)))
	}
	l.life, l.end = context.WithCancel(context.Background())
	l.renewing.Go(l.keep)
	s.held.Store(l, nil)
	return l, nil
}

func (l *lock) take(ctx context.Context) error {
	err := l.write(ctx, store.PutOptions{IfAbsent: true})
	if !contended(err) {
		return err
	}
	current, err := l.read(ctx)
	switch {
	case errors.Is(err, store.ErrNotFound): // freed just now
		err = l.write(ctx, store.PutOptions{IfAbsent: true})
	case err != nil:
		return err
	case current.age > time.Duration(current.Millis)*time.Millisecond+grace:
		err = l.write(ctx, store.PutOptions{IfVersion: current.etag})
	default:
		return store.ErrLocked
	}
	if contended(err) {
		return store.ErrLocked
	}
	return err
}

func contended(err error) bool {
	return errors.Is(err, store.ErrConflict) || errors.Is(err, errUnknownOutcome)
}

// checkConditions makes, once, a write that must fail. Some servers accept
// conditions and ignore them, and there a lock would exclude nobody.
func (l *lock) checkConditions(ctx context.Context) error {
	if l.store.conditionsWork.Load() {
		return nil
	}
	err := l.write(ctx, store.PutOptions{IfAbsent: true})
	if err == nil {
		return errors.New("this server ignores If-None-Match, so writers would overwrite each other; use one with conditional writes")
	}
	if !contended(err) {
		return err
	}
	l.store.conditionsWork.Store(true)
	return nil
}

// write starts the lease afresh.
func (l *lock) write(ctx context.Context, options store.PutOptions) error {
	l.record.Renewal++
	data, err := json.Marshal(l.record)
	if err != nil {
		return err
	}
	sent := time.Now()
	etag, err := l.store.put(ctx, l.key, data, options)
	if err != nil {
		return err
	}
	l.etag = etag
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = sent
	return nil
}

type storedLease struct {
	leaseRecord
	etag string
	age  time.Duration // by the server's clock
}

func (l *lock) read(ctx context.Context) (storedLease, error) {
	data, output, err := l.store.get(ctx, l.key)
	if err != nil {
		return storedLease{}, err
	}
	now, dated := awsmiddleware.GetServerTime(output.ResultMetadata)
	if !dated || output.LastModified == nil || output.ETag == nil {
		return storedLease{}, errors.New("the server's reply lacks Date, Last-Modified or ETag")
	}
	current := storedLease{etag: *output.ETag, age: now.Sub(*output.LastModified)}
	_ = json.Unmarshal(data, &current.leaseRecord) // a damaged lease runs out like any other
	if current.Version > leaseVersion {
		return storedLease{}, fmt.Errorf("the lock has format version %d, and this agenthost reads up to %d; upgrade agenthost",
			current.Version, leaseVersion)
	}
	return current, nil
}

// remaining asks both of our clocks: the monotonic one stands still while the
// machine sleeps, and the wall clock can be set back.
func (l *lock) remaining() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.store.lease - max(time.Since(l.renewed), time.Since(l.renewed.Round(0)))
}

// keep renews the lease until it is lost or given up.
func (l *lock) keep() {
	defer l.end()
	// A slow server may have used up much of the lease in granting it.
	for pause := l.remaining() - l.store.lease*2/3; ; {
		select {
		case <-l.life.Done():
			return
		case <-time.After(min(pause, l.remaining())):
		}
		if l.remaining() <= 0 {
			return
		}
		switch err := l.renew(); {
		case err == nil:
			pause = l.store.lease / 3
		case errors.Is(err, store.ErrLockLost):
			return
		default:
			pause = l.store.lease / 15
		}
	}
}

func (l *lock) renew() error {
	// Not l.life: Unlock needs the ETag that a renewal in flight will bring.
	ctx, cancel := context.WithTimeout(context.Background(), min(l.store.lease/3, l.remaining()))
	defer cancel()
	err := l.write(ctx, store.PutOptions{IfVersion: l.etag})
	if !contended(err) {
		return err
	}
	// An earlier renewal may have landed without our hearing of it.
	current, err := l.read(ctx)
	if errors.Is(err, store.ErrNotFound) || err == nil && current.Token != l.record.Token {
		return store.ErrLockLost
	}
	if err != nil {
		return err
	}
	return l.write(ctx, store.PutOptions{IfVersion: current.etag})
}

func (l *lock) lost() bool {
	if l.remaining() <= 0 {
		l.end()
	}
	return l.life.Err() != nil
}

// fenced starts a change only within the lease, and acknowledges it only if it
// also ended there. S3 cannot make one object's write depend on another, so a
// change that is refused afterwards may have been stored.
func (l *lock) fenced(ctx context.Context, operation, key string, change func(context.Context) error) error {
	l.writes.RLock()
	defer l.writes.RUnlock()
	if !l.lost() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(l.life, cancel)()
		if err := change(ctx); !l.lost() {
			return err
		}
	}
	return l.store.fail(operation, key, store.ErrLockLost)
}

func (l *lock) Put(ctx context.Context, key string, data []byte, options store.PutOptions) (version string, err error) {
	err = l.fenced(ctx, "write", key, func(ctx context.Context) error {
		version, err = l.store.Put(ctx, key, data, options)
		return err
	})
	return version, err
}

func (l *lock) Delete(ctx context.Context, key string) error {
	return l.fenced(ctx, "delete", key, func(ctx context.Context) error { return l.store.Delete(ctx, key) })
}

// Unlock works with a context that has ended, as a cancelled turn's has.
func (l *lock) Unlock(ctx context.Context) (err error) {
	l.unlock.Do(func() {
		l.writes.Lock()
		defer l.writes.Unlock()
		// Not every server honours a condition on a delete, so an object that
		// may be a successor's is left alone.
		lost := l.lost()
		l.end()
		l.renewing.Wait()
		l.store.held.Delete(l)
		if !lost {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.remaining())
			defer cancel()
			err = l.store.fail("unlock", l.name, l.store.delete(ctx, l.key, l.etag))
		}
	})
	return err
}
