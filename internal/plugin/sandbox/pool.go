package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/base/egress"
)

// maxIdleMemory is the most memory that an instance keeps between calls, unless
// it is sticky: a Wasm memory never shrinks, and a new instance is cheap.
const maxIdleMemory = 64 << 20

var errPoolClosed = errors.New("the plugin has been unloaded")

// PoolOptions says how many instances a pool keeps, and for how long.
type PoolOptions struct {
	// MaxInstances is at least 1. A full pool drops the instance that has been
	// idle longest, or makes the call wait.
	MaxInstances int
	IdleTimeout  time.Duration // 0 is for ever
	Sticky       bool          // an owner has one instance, and its calls take turns
	Fresh        bool          // an instance serves one call
	KeepLarge    bool          // the last instance to have grown past maxIdleMemory stays
	Resident     *Resident     // if set, calls go to this program, not to exports
}

// Pool runs calls on instances of one module, under one policy. It is safe for
// concurrent use.
type Pool struct {
	module  *Module
	policy  Policy
	options PoolOptions
	client  *egress.Client
	invalid error // what is wrong with the policy
	// line is full while a call looks for an instance. It serves the others in
	// order, and spares them from all waking at every instance that is put back.
	line chan struct{}

	mu      sync.Mutex
	members []*member     // least recently used first
	changed chan struct{} // closed to wake the calls that wait; nil if none do
	sweeper *time.Timer   // nil unless a sweep is due
	closed  bool
}

type member struct {
	instance
	owner     string
	busy      bool
	released  bool // to be dropped when its call ends
	idleSince time.Time
}

// NewPool returns an empty pool, which keeps the module loaded until it is closed.
func (m *Module) NewPool(policy Policy, options PoolOptions) *Pool {
	options.MaxInstances = max(1, options.MaxInstances)
	p := &Pool{module: m.engine.hold(m.key), policy: policy.withDefaults(), options: options, line: make(chan struct{}, 1)}
	p.client, p.invalid = egress.NewClient(policy.Hosts, policy.Secrets)
	return p
}

// Call runs an export and returns its output. Time spent waiting for an
// instance does not count against the deadline.
func (p *Pool) Call(ctx context.Context, call Call) ([]byte, error) {
	if call.Command != nil {
		return p.runCommand(ctx, call)
	}
	m, err := p.acquire(ctx, call.Owner, p.options.Fresh || call.Export == StartExport)
	if err != nil {
		return nil, err
	}
	defer p.putBack(m)
	r, err := m.execute(ctx, call)
	if err != nil {
		return nil, err
	}
	return r.reply()
}

// acquire returns an instance for owner; if fresh, a new one for one call.
func (p *Pool) acquire(ctx context.Context, owner string, fresh bool) (*member, error) {
	if p.invalid != nil {
		return nil, p.invalid
	}
	if !p.options.Sticky { // there, one that waits for its own instance would hold up the rest
		select {
		case p.line <- struct{}{}:
			defer func() { <-p.line }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for {
		p.mu.Lock()
		if p.closed {
			p.mu.Unlock()
			return nil, errPoolClosed
		}
		if m := p.pick(owner, fresh); m != nil {
			m.busy = true
			p.mu.Unlock()
			return m, nil
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// pick returns an idle or new member for owner, or nil if the call must wait.
func (p *Pool) pick(owner string, fresh bool) *member {
	for _, m := range slices.Backward(p.members) {
		switch {
		case fresh, m.released, m.owner != owner:
		case !m.busy:
			return m
		case p.options.Sticky:
			return nil
		}
	}
	if len(p.members) == p.options.MaxInstances {
		i := slices.IndexFunc(p.members, func(m *member) bool { return !m.busy })
		if i < 0 {
			return nil
		}
		p.members[i].close()
		p.members = slices.Delete(p.members, i, i+1)
	}
	m := &member{owner: owner, released: fresh, instance: instance{program: p.module.program, policy: &p.policy, client: p.client, resident: p.options.Resident}}
	p.members = append(p.members, m)
	return m
}

func (p *Pool) putBack(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.members, m)
	p.members = append(slices.Delete(p.members, i, i+1), m)
	m.busy, m.idleSince = false, time.Now()
	large := func(m *member) bool {
		return !p.options.Sticky && max(int64(len(m.memory.guest())), m.memory.taken) > maxIdleMemory
	}
	if m.spoiled || m.released || large(m) && !p.options.KeepLarge {
		p.drop(func(other *member) bool { return other == m })
	} else if large(m) {
		p.drop(func(other *member) bool { return other != m && !other.busy && large(other) })
	}
	if p.sweeper == nil && p.options.IdleTimeout > 0 && slices.Contains(p.members, m) {
		p.sweeper = time.AfterFunc(p.options.IdleTimeout, p.sweep)
	}
	p.wake()
}

func (p *Pool) wake() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// drop closes the members that match; a busy one, when its call ends.
func (p *Pool) drop(match func(*member) bool) {
	p.members = slices.DeleteFunc(p.members, func(m *member) bool {
		if !match(m) {
			return false
		}
		if m.released = true; !m.busy {
			m.close()
		}
		return !m.busy
	})
	if p.closed && len(p.members) == 0 {
		if p.invalid == nil {
			p.client.Close()
		}
		p.module.Close()
	}
}

func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(func(m *member) bool { return !m.busy && time.Since(m.idleSince) >= p.options.IdleTimeout })
	p.sweeper = nil
	if i := slices.IndexFunc(p.members, func(m *member) bool { return !m.busy }); i >= 0 {
		p.sweeper = time.AfterFunc(p.options.IdleTimeout-time.Since(p.members[i].idleSince), p.sweep)
	}
}

// Release drops an owner's instances.
func (p *Pool) Release(owner string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(func(m *member) bool { return m.owner == owner })
}

// Close drops every instance. Calls that are running finish first.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
	p.drop(func(*member) bool { return true })
	p.wake()
}
