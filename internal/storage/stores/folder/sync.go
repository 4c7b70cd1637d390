package folder

import (
	"os"
	"sync"
)

// crowd is how many writes must be under way before they share their syncs. Fewer do
// better alone, as a shared one also waits for what other programs have written.
const crowd = 16

// syncGroup lets files that wait at the same time be made durable by one call.
type syncGroup struct {
	running sync.Mutex
	mu      sync.Mutex
	next    *sharedSync // has not started, and so covers whoever joins it
}

type sharedSync struct {
	once sync.Once
	err  error
}

// sync is File.Sync.
func (s *Store) sync(file *os.File) error {
	if len(s.writing) < crowd {
		return file.Sync()
	}
	if s.syncs.join(func() error { return syncFileSystem(file) }) != nil {
		return file.Sync() // the fault may be another file's
	}
	return writeError(file)
}

// join returns the result of a call of some member's all that began after it joined.
func (g *syncGroup) join(all func() error) error {
	g.mu.Lock()
	if g.next == nil {
		g.next = &sharedSync{}
	}
	shared := g.next
	g.mu.Unlock()
	shared.once.Do(func() {
		g.running.Lock()
		defer g.running.Unlock()
		g.mu.Lock()
		g.next = nil
		g.mu.Unlock()
		shared.err = all()
	})
	return shared.err
}
