package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
)

var errBehind = refuse(http.StatusInternalServerError, "the client fell over %d events behind the turn, so part of the stream is lost", maxFrames*3/4)

// watch shows see a turn's events until it has ended. It calls waiting before
// each wait, with whether the one before was in vain.
func (f *flight) watch(ctx context.Context, see func(pluginapi.Event), waiting func(quiet bool) error) error {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for after, quiet := 0, false; ; {
		frames, before, more := f.since(after)
		if before > after {
			return errBehind
		}
		for _, frame := range frames {
			if event, is := frame.value.(pluginapi.Event); is {
				see(event)
			}
		}
		if after = before + len(frames); more == nil {
			return nil
		}
		if err := waiting(quiet); err != nil {
			return err
		}
		select {
		case <-more:
			quiet = false
		case <-ticker.C:
			quiet = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// dataStream is server-sent events with no names. It begins with the first, so
// that an error until then can have its status.
type dataStream struct {
	w     http.ResponseWriter
	flush func() error // nil until it has begun
}

func (d *dataStream) begun() bool { return d.flush != nil }

func (d *dataStream) write(format string, args ...any) {
	if !d.begun() {
		d.flush = beginStream(d.w)
	}
	_, _ = fmt.Fprintf(d.w, format, args...) // the next flush fails too
}

func (d *dataStream) send(value any) {
	data, _ := jsonline.Marshal(value) // text, numbers, and JSON that has been checked
	d.write("data: %s\n\n", data)
}

// waiting is for flight.watch.
func (d *dataStream) waiting(quiet bool) error {
	if quiet {
		d.write(": still here\n\n")
	}
	if !d.begun() {
		return nil
	}
	return d.flush()
}
