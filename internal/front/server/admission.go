package server

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	// smallBody is what a connection's buffers cost anyway, so it never waits.
	smallBody = 64 << 10
	// bodyCopies is how often a body is in memory: as read, decoded, stored and sent on.
	bodyCopies = 5
	// unpacking is the most that one gzipped attachment takes meanwhile.
	unpacking = 256 << 20
	// turnCost is about what a turn takes with a small body, a short history and its connections.
	turnCost = 192 << 10
	bodyWait = 30 * time.Second
)

// admission is the memory of a request's body. The request holds it, and so does its turn.
type admission struct {
	*budget.Claim
	patience time.Duration
	holders  atomic.Int32
}

type admissionKey struct{}

// admitting gives a request its admission, which is empty until a large body is read.
func (s *Server) admitting(r *http.Request) (_ *http.Request, release func()) {
	a := &admission{Claim: s.memory.Claim(budget.Input), patience: s.options.bodyWait}
	r = r.WithContext(context.WithValue(r.Context(), admissionKey{}, a))
	return r, holdBody(r)
}

func admissionOf(r *http.Request) *admission { return r.Context().Value(admissionKey{}).(*admission) }

func holdBody(r *http.Request) (release func()) {
	a := admissionOf(r)
	a.holders.Add(1)
	return func() {
		if a.holders.Add(-1) == 0 {
			a.Close()
		}
	}
}

// claim waits a while for room. A request that gets none has not been accepted.
func claim(r *http.Request, size int64) error {
	a := admissionOf(r)
	ctx, cancel := context.WithTimeout(r.Context(), a.patience)
	defer cancel()
	if a.Grow(ctx, size) != nil {
		return refuse(http.StatusServiceUnavailable, "the server has no memory free for this request; try again shortly, or raise --max-memory")
	}
	return nil
}

// metered is the context for work that reads a large answer.
func metered(r *http.Request) context.Context {
	return budget.WithMeter(r.Context(), func(bytes int64) error { return claim(r, bytes) })
}

func (s *Server) overBudget(size int64) error {
	if size*bodyCopies <= s.memory.Limit() {
		return nil
	}
	return refuse(http.StatusRequestEntityTooLarge, "the body, unpacked, is over the limit of %d bytes, a fifth of --max-memory", s.memory.Limit()/bodyCopies)
}

// readBody reads up to a byte more than MaxBody. A large body stays with its client
// until there is room for it.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body := io.LimitReader(r.Body, s.options.MaxBody+1)
	start, err := io.ReadAll(io.LimitReader(body, smallBody+1))
	if err != nil || len(start) <= smallBody {
		return start, err
	}
	// More than that could not all become turns.
	defer s.reading.Add(-1)
	if s.reading.Add(1) > int64(s.options.MaxTurns) {
		return nil, refuse(http.StatusTooManyRequests, "the server is at its limit of %d large bodies on their way; try again shortly, or raise --max-turns", s.options.MaxTurns)
	}
	size := r.ContentLength
	if size < 0 {
		size = min(s.options.MaxBody, s.memory.Limit()/bodyCopies)
	}
	if err := s.overBudget(size); err != nil {
		return nil, err
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(s.options.bodyWait + bodyTimeout)) // fails only on a dead connection
	if err := claim(r, size*bodyCopies); err != nil {
		return nil, err
	}
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	data := bytes.NewBuffer(append(make([]byte, 0, max(r.ContentLength, smallBody)+2*bytes.MinRead), start...))
	if _, err = data.ReadFrom(io.LimitReader(body, size+1-int64(len(start)))); err == nil {
		err = s.overBudget(int64(data.Len()))
	}
	admissionOf(r).Add((int64(data.Len()) - size) * bodyCopies)
	return data.Bytes(), err
}

// attachment is host.Attachment, with room for what a gzipped file unpacks to.
func (s *Server) attachment(r *http.Request, name string, data []byte) (block pluginapi.Block, err error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return host.Attachment(name, data)
	}
	const mostPacked = 1032 // to one, by DEFLATE
	room := min(2*mostPacked*int64(len(data)), unpacking, s.memory.Limit()/4)
	if err := claim(r, room); err != nil {
		return block, err
	}
	block, err = host.Attachment(name, data)
	admissionOf(r).Add(-room)
	if err == nil {
		err = s.overBudget(int64(len(block.Data)))
	}
	if err == nil {
		err = claim(r, int64(len(block.Data))*bodyCopies)
	}
	return block, err
}
