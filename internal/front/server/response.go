package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/base/jsonline"
)

// A client that takes longer than writeTimeout over writeChunk bytes is dropped.
const (
	writeTimeout = 30 * time.Second
	writeChunk   = 64 << 10
)

const lingerTime = 5 * time.Second

// response notes its status, and gives up on a client that stops reading.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *response) WriteHeader(status int) {
	r.status = status
	_ = r.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only on a dead connection
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(data []byte) (written int, err error) {
	r.status = cmp.Or(r.status, http.StatusOK)
	for chunk := range slices.Chunk(data, writeChunk) {
		_ = r.control.SetWriteDeadline(time.Now().Add(writeTimeout))
		n, err := r.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// refusal is an error with its status. It can cross to another replica.
type refusal struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.Status
	}
	switch {
	case errors.Is(err, host.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, host.ErrOtherUser):
		return http.StatusForbidden
	case errors.Is(err, host.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, host.ErrBusy), errors.Is(err, store.ErrConflict), errors.Is(err, host.ErrPaused), errors.Is(err, host.ErrFinished):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

// refuse sends an error at once, and then takes the rest of a large body for a
// moment: many clients read nothing until they have sent it all.
func (r *response) refuse(request *http.Request, err error) {
	if request.ContentLength >= 0 && request.ContentLength < writeChunk {
		writeError(r, request, err)
		return
	}
	// None of this can fail in a way that the client could be told of.
	_ = r.control.EnableFullDuplex()
	r.Header().Set("Connection", "close")
	writeError(r, request, err)
	_ = errors.Join(r.control.Flush(), r.control.SetReadDeadline(time.Now().Add(lingerTime)))
	_, _ = io.Copy(io.Discard, request.Body)
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	var worded any = err.Error()
	if speaksOpenAI(r.URL.Path) {
		worded = openAIErrorOf(err)
	}
	_ = writeJSON(w, status, map[string]any{"error": worded}) // strings always encode
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	data, err := jsonline.Marshal(value)
	if err == nil {
		writeBody(w, status, "application/json", append(data, '\n'))
	}
	return err
}

func writeBody(w http.ResponseWriter, status int, contentType string, data []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", fmt.Sprint(len(data)))
	w.WriteHeader(status)
	_, _ = w.Write(data) // a client that has gone cannot be told so
}
