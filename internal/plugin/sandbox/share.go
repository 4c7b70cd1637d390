package sandbox

import (
	"context"
	"slices"
	"time"

	"github.com/agenthost/agenthost/internal/base/budget"
)

// leastWait keeps a burst from failing the calls of a plugin whose timeout is short.
const leastWait = time.Minute

// Party is on whose behalf calls are made.
type Party struct {
	User string
	// Results, if set, counts the results that the turn holds.
	Results *budget.Claim
	// Tool says that the call's output will be one of them.
	Tool bool
}

type partyKey struct{}

// WithParty says whose calls those under the context are.
func WithParty(ctx context.Context, party Party) context.Context {
	return context.WithValue(ctx, partyKey{}, party)
}

func partyOf(ctx context.Context) Party {
	party, _ := ctx.Value(partyKey{}).(Party)
	return party
}

func (p Party) feeds() *budget.Claim {
	if p.Tool {
		return p.Results
	}
	return nil
}

// A share is what one user has of a pool. It exists while they run or wait.
type share struct {
	user    string
	running int
	waiting []*ticket // oldest first
}

// A ticket is a call's place in line.
type ticket struct {
	share *share
	owner string
	fresh bool
	// urgent lets it past the limit: the calls ahead may be waiting for its turn's memory.
	urgent bool
	member *member
	served chan struct{}
}

// acquire returns an instance for owner; if fresh, a new one for one call.
func (p *Pool) acquire(ctx context.Context, owner string, fresh bool) (*member, error) {
	if p.invalid != nil {
		return nil, p.invalid
	}
	party := partyOf(ctx)
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, errPoolClosed
	}
	s := p.shares[party.User]
	if s == nil {
		s = &share{user: party.User}
		p.shares[s.user] = s
	}
	t := &ticket{share: s, owner: owner, fresh: fresh}
	if !p.serve(t) { // it passes none that could be served, as those have been
		if t.served = make(chan struct{}); len(s.waiting) == 0 {
			p.line = append(p.line, s)
		}
		s.waiting = append(s.waiting, t)
	}
	p.mu.Unlock()
	if t.served != nil {
		if err := p.await(ctx, t, party); err != nil {
			return nil, err
		}
	}
	if p.options.Sticky && owner == "" {
		party.Tool = false // no other turn's call could get past this one
	}
	if err := t.member.wake(ctx, party); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.vacate(t.member)
		return nil, err
	}
	return t.member, nil
}

func (p *Pool) await(ctx context.Context, t *ticket, party Party) (err error) {
	var leading <-chan struct{}
	if party.Results != nil {
		leading = party.Results.Leading()
	}
	timer := time.NewTimer(p.options.MaxWait)
	defer timer.Stop()
	for err == nil {
		select {
		case <-t.served:
			if t.member != nil {
				return nil
			}
			err = errPoolClosed
		case <-leading:
			p.mu.Lock()
			t.urgent, leading = true, nil
			p.dispatch()
			p.mu.Unlock()
		case <-ctx.Done():
			err = ctx.Err()
		case <-timer.C:
			if left := p.patienceLeft(); left > 0 {
				timer.Reset(left)
			} else {
				err = errorf(Busy, "it was not run, as all its instances stayed busy for %s; try again later", p.options.MaxWait)
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.member != nil {
		p.vacate(t.member)
	} else {
		p.leaveLine(t)
		p.forget(t.share)
	}
	return err
}

// patienceLeft begins anew when a call has waited for memory, which has its own bound.
func (p *Pool) patienceLeft() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.starving > 0 {
		return p.options.MaxWait
	}
	return p.options.MaxWait - time.Since(p.starved)
}

func (p *Pool) starve() (done func()) {
	count := func(change int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.starving, p.starved = p.starving+change, time.Now()
	}
	count(1)
	return func() { count(-1) }
}

// canServe lets a user who has no call running go over the limit, by as much
// again, so that others' slow calls do not hold up a quick one.
func (p *Pool) canServe(t *ticket) bool {
	limit := p.options.MaxInstances
	if t.share.running == 0 {
		limit *= 2
	}
	if p.running >= limit && !t.urgent {
		return false
	}
	return t.fresh || !p.options.Sticky || !slices.ContainsFunc(p.members, func(m *member) bool {
		return m.busy && !m.released && m.owner == t.owner
	})
}

func (p *Pool) serve(t *ticket) bool {
	if !p.canServe(t) {
		return false
	}
	t.member = p.pick(t.owner, t.share.user, t.fresh)
	t.member.busy, t.member.share = true, t.share
	t.share.running++
	p.running++
	return true
}

// dispatch serves the user with the fewest calls running, while any can be served.
func (p *Pool) dispatch() {
	for {
		var next *ticket
		for _, s := range p.line {
			if next != nil && next.share.running <= s.running {
				continue
			}
			if i := slices.IndexFunc(s.waiting, p.canServe); i >= 0 {
				next = s.waiting[i]
			}
		}
		if next == nil {
			return
		}
		p.serve(next)
		p.leaveLine(next)
		close(next.served)
	}
}

func (p *Pool) leaveLine(t *ticket) {
	s := t.share
	if s.waiting = slices.DeleteFunc(s.waiting, func(other *ticket) bool { return other == t }); len(s.waiting) == 0 {
		p.line = slices.DeleteFunc(p.line, func(other *share) bool { return other == s })
	}
}

// endCall puts the user behind those who have as many running.
func (p *Pool) endCall(s *share) {
	s.running--
	p.running--
	if i := slices.Index(p.line, s); i >= 0 {
		p.line = append(slices.Delete(p.line, i, i+1), s)
	}
	p.forget(s)
}

func (p *Pool) forget(s *share) {
	if s.running == 0 && len(s.waiting) == 0 && p.shares[s.user] == s {
		delete(p.shares, s.user)
	}
}

// spare returns the idle member to make room with: of the user who has most, the
// longest unused. It is nil if none is idle.
func (p *Pool) spare() (found *member) {
	counts := map[string]int{}
	for _, m := range p.members {
		counts[m.share.user]++
	}
	for _, m := range p.members {
		if !m.busy && (found == nil || counts[m.share.user] > counts[found.share.user]) {
			found = m
		}
	}
	return found
}
