package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/base/egress"
)

// maxIdleMemory is the most memory that an instance keeps between calls, unless
// it is sticky: a Wasm memory never shrinks, and a new instance is cheap.
const maxIdleMemory = 64 << 20

var errPoolClosed = errors.New("the plugin has been unloaded")

// PoolOptions says how many instances a pool keeps, and for how long.
type PoolOptions struct {
	// MaxInstances is at least 1. A full pool drops an idle instance, or makes
	// the call wait; canServe has the exceptions.
	MaxInstances int
	MaxWait      time.Duration // for an instance; by default the policy's timeout, at least leastWait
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
	budget  *budget.Budget
	policy  Policy
	options PoolOptions
	client  *egress.Client
	invalid error // what is wrong with the policy

	mu      sync.Mutex
	members []*member // least recently used first
	shares  map[string]*share
	line    []*share // those with calls that wait
	running int
	// starving counts the calls that wait for memory, and starved is when one last did.
	starving int
	starved  time.Time
	sweeper  *time.Timer // nil unless a sweep is due
	closed   bool
}

type member struct {
	instance
	owner     string
	share     *share // of its last call
	busy      bool
	large     bool // as of its last call
	released  bool // to be dropped when its call ends
	idleSince time.Time
}

// NewPool returns an empty pool, which keeps the module loaded until it is closed.
func (m *Module) NewPool(policy Policy, options PoolOptions) *Pool {
	options.MaxInstances = max(1, options.MaxInstances)
	p := &Pool{module: m.engine.hold(m.key), budget: m.engine.Budget, policy: policy.withDefaults(), options: options, shares: map[string]*share{}}
	p.options.MaxWait = cmp.Or(options.MaxWait, max(p.policy.Timeout, leastWait))
	m.engine.pools.Store(p, nil)
	p.client, p.invalid = egress.NewClient(policy.Hosts, policy.Secrets)
	return p
}

// Call runs an export and returns its output. Time spent waiting for an
// instance or for memory does not count against the deadline.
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

// pick returns an idle or new member for owner. The user counts too: another process
// may have removed a session, and so freed its id for somebody else.
func (p *Pool) pick(owner, user string, fresh bool) *member {
	for _, m := range slices.Backward(p.members) {
		if !fresh && !m.busy && m.owner == owner && (owner == "" || m.share.user == user) {
			return m
		}
	}
	if len(p.members) >= p.options.MaxInstances {
		spare := p.spare()
		p.drop(func(m *member) bool { return m == spare })
	}
	m := &member{owner: owner, released: fresh, instance: instance{program: p.module.program, policy: &p.policy, client: p.client, resident: p.options.Resident}}
	m.budget = p.budget
	m.claim = m.budget.Claim(budget.Work)
	m.claim.OnWait = func() func() {
		fed, r := p.starve(), m.current
		if r == nil {
			return fed
		}
		r.deadline.pause()
		return func() {
			r.deadline.resume()
			fed()
		}
	}
	p.members = append(p.members, m)
	return m
}

// putBack takes a member whose call has run.
func (p *Pool) putBack(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m.large = !p.options.Sticky && m.inside > maxIdleMemory
	if m.released = m.released || m.spoiled || m.large && !p.options.KeepLarge; !m.released {
		if m.large {
			p.drop(func(other *member) bool { return !other.busy && other.large })
		}
		m.rest(p.options.Sticky)
	}
	p.vacate(m)
}

// vacate gives a busy member's place to the next call.
func (p *Pool) vacate(m *member) {
	i := slices.Index(p.members, m)
	p.members = append(slices.Delete(p.members, i, i+1), m)
	m.busy, m.idleSince = false, time.Now()
	p.endCall(m.share)
	if m.released {
		p.drop(func(other *member) bool { return other == m })
	} else if p.sweeper == nil && p.options.IdleTimeout > 0 {
		p.sweeper = time.AfterFunc(p.options.IdleTimeout, p.sweep)
	}
	p.dispatch()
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
		p.module.engine.pools.Delete(p)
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
	p.dispatch()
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
	for _, s := range p.line {
		for _, t := range s.waiting {
			close(t.served)
		}
		s.waiting = nil
	}
	p.line = nil
}
