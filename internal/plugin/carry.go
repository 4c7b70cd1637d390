package plugin

import (
	"reflect"
	"sync/atomic"
)

// carried is a runner that several sets may hold, so that a swap leaves the
// instances and connections of an unchanged entry as they are.
type carried struct {
	Runner
	madeFrom any
	holders  atomic.Int32
}

func (c *carried) Close() {
	if c.holders.Add(-1) == 0 {
		c.Runner.Close()
	}
}

// carryOver returns the runner of s that was made from equal inputs, or else a
// new one. The set may be nil, but not closed.
func (s *Set) carryOver(madeFrom any, create func() Runner) Runner {
	if s != nil {
		for _, p := range s.Plugins {
			if c, ok := p.Runner.(*carried); ok && reflect.DeepEqual(c.madeFrom, madeFrom) {
				c.holders.Add(1)
				return c
			}
		}
	}
	c := &carried{Runner: create(), madeFrom: madeFrom}
	c.holders.Store(1)
	return c
}
