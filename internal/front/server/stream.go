package server

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

const (
	eventStream = "text/event-stream"
	// keepAlive is the longest silence, which proxies take for a dead connection.
	keepAlive = 15 * time.Second
)

// writeFrames writes server-sent events, the first of which has before+1 in its id.
func writeFrames(to io.Writer, turn string, before int, frames []frame) error {
	for i, frame := range frames {
		data, err := jsonline.Marshal(frame.value)
		if err != nil {
			continue // a model's broken JSON must not end the stream
		}
		if _, err := fmt.Fprintf(to, "id: %s-%d\nevent: %s\ndata: %s\n\n", turn, before+i+1, frame.name, data); err != nil {
			return err
		}
	}
	return nil
}

func parseEventID(id string) (turn string, count int) {
	turn, number, _ := strings.Cut(id, "-")
	count, _ = strconv.Atoi(number) // an id that is not ours gets the whole turn
	return turn, max(count, 0)
}

func beginStream(w http.ResponseWriter) (flush func() error) {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	return http.NewResponseController(w).Flush
}

func writeKeepAlive(w io.Writer) {
	_, _ = w.Write([]byte(": still here\n\n")) // the flush that follows fails too
}

// streamFlight sends a turn's events until it ends, or the client goes.
func streamFlight(w http.ResponseWriter, r *http.Request, f *flight, after int) {
	flush := beginStream(w)
	quiet := time.NewTicker(keepAlive)
	defer quiet.Stop()
	for {
		frames, before, more := f.since(after)
		if writeFrames(w, f.id, before, frames) != nil || flush() != nil || more == nil {
			return
		}
		after = before + len(frames)
		select {
		case <-more:
		case <-quiet.C:
			writeKeepAlive(w)
		case <-r.Context().Done():
			return
		}
	}
}

// streamRelayed is streamFlight for a turn on another replica. If that one
// dies, the stream ends without a result.
func streamRelayed(w http.ResponseWriter, r *http.Request, via *relay, session string, batch outcome) {
	flush := beginStream(w)
	for err := error(nil); err == nil; {
		if batch.Events == "" {
			writeKeepAlive(w)
		}
		if _, err = io.WriteString(w, batch.Events); err != nil || flush() != nil || batch.Ended {
			return
		}
		batch, err = via.send(r.Context(), command{Do: doFollow, Session: session, Turn: batch.Turn, Resume: batch.Turn, After: batch.Count})
	}
}
