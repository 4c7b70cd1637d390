package plugin

import (
	"slices"
	"sync"
)

// compiles is the entries whose modules are being compiled. Copies of a Loader share it.
type compiles struct {
	mu    sync.Mutex
	names []string
}

func (l *Loader) beginCompile(name string) (end func()) {
	l.Progress("compiling " + name)
	c := l.compiles
	c.mu.Lock()
	defer c.mu.Unlock()
	c.names = append(c.names, name)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		at := slices.Index(c.names, name)
		c.names = slices.Delete(c.names, at, at+1)
	}
}

// Compiling names the entries whose modules are being compiled now.
func (l *Loader) Compiling() []string {
	l.compiles.mu.Lock()
	defer l.compiles.mu.Unlock()
	return slices.Clone(l.compiles.names)
}
