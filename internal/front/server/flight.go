package server

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

// maxFrames bounds what a turn keeps for clients that are slow, or come late.
const maxFrames = 50_000

// frame is one event of a stream. It is encoded only if somebody reads it.
type frame struct {
	name  string
	value any
}

type phase int

const (
	entering phase = iota
	queued         // behind another turn of its session
	running
	ended
)

// flight is a turn that this process has accepted. The turn appends to its
// frames and never waits; each client reads them at its own pace.
type flight struct {
	id, session string
	cancel      func()
	// begun is closed at the first frame, and done once result and err are set.
	begun, done chan struct{}
	result      host.Result
	err         error

	mu      sync.Mutex
	phase   phase
	frames  []frame
	dropped int           // frames that came before frames[0]
	changed chan struct{} // closed at the next frame; nil if nobody waits
	asking  []*question
	// attendants counts the clients that wait on the turn, and attended is
	// when one last showed an interest.
	attendants int
	attended   time.Time
	relayed    bool
}

func newFlight(session string, cancel func()) *flight {
	return &flight{id: rand.Text()[:12], session: session, cancel: cancel, begun: make(chan struct{}), done: make(chan struct{})}
}

func (f *flight) observe(event pluginapi.Event) {
	if event.Type == pluginapi.HookEvent && event.Hook == pluginapi.StreamEvent && !event.IsError {
		return // one for every few characters; the stored trace has their sum
	}
	event.Messages = nil // Request has them, in far less room
	f.mu.Lock()
	defer f.mu.Unlock()
	if event.Type == pluginapi.TurnStartEvent {
		f.phase = running
	} else if event.Type == pluginapi.ProgressEvent && f.phase == entering {
		f.phase = queued
	}
	f.append(string(event.Type), event)
}

func (f *flight) finish(result host.Result, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.result, f.err, f.phase = result, err, ended
	f.append("result", result)
	close(f.done)
}

// append needs f.mu.
func (f *flight) append(name string, value any) {
	if f.frames == nil {
		close(f.begun)
	}
	if len(f.frames) == maxFrames {
		f.frames, f.dropped = slices.Clone(f.frames[maxFrames/4:]), f.dropped+maxFrames/4
	}
	f.frames = append(f.frames, frame{name, value})
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// refused reports whether the turn failed before anything happened.
func (f *flight) refused() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.phase == ended && len(f.frames) == 1 && f.result.StopReason == pluginapi.StopError
}

// since returns the frames that follow the first after, and how many precede
// them. more is nil if the last of all is among them.
func (f *flight) since(after int) (frames []frame, before int, more <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	start := min(max(after-f.dropped, 0), len(f.frames))
	if f.phase != ended && f.changed == nil {
		f.changed = make(chan struct{})
	}
	return f.frames[start:], f.dropped + start, f.changed
}

// attend counts a client as present, until it calls leave.
func (f *flight) attend() (leave func()) {
	count := func(change int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.attendants, f.attended = f.attendants+change, time.Now()
	}
	count(1)
	return func() { count(-1) }
}

func (f *flight) status() (_ phase, relayed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.phase, f.relayed
}
