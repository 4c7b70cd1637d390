package plugin

import (
	"reflect"
	"sync/atomic"
)

// carried counts the sets that hold a runner, so that a swap leaves the instances,
// connections and subagent of an unchanged entry as they are.
type carried struct {
	madeFrom any
	holders  atomic.Int32
}

// carryOver gives p the runner of s that was made from equal inputs, or else a
// new one. The set may be nil, but not closed.
func (s *Set) carryOver(p *Plugin, madeFrom any, create func() Runner) {
	defer func() { p.carried.holders.Add(1) }()
	if s != nil {
		for _, old := range s.Plugins {
			if reflect.DeepEqual(old.carried.madeFrom, madeFrom) {
				p.Runner, p.carried = old.Runner, old.carried
				return
			}
		}
	}
	p.Runner, p.carried = create(), &carried{madeFrom: madeFrom}
}

// Close frees the runners that no other set holds. No call may be running.
func (s *Set) Close() {
	for _, p := range s.Plugins {
		if p.carried.holders.Add(-1) == 0 {
			p.Close()
		}
	}
}
