package modeltest

import (
	"encoding/json"
	"net/http"
)

// sse is what the two protocols over server-sent events share.
type sse struct{}

func (sse) contentType() string { return "text/event-stream" }

func (sse) frame(event Event) []byte {
	if event.Name == "" {
		return []byte("data: " + event.Data + "\n\n")
	}
	return []byte("event: " + event.Name + "\ndata: " + event.Data + "\n\n")
}

// errorType gives a fault's name and status, which are much the same in both.
func errorType(fault Fault) (name string, status int) {
	switch fault {
	case Throttled:
		return "rate_limit_error", http.StatusTooManyRequests
	case Unavailable:
		return "overloaded_error", http.StatusServiceUnavailable
	case Denied:
		return "authentication_error", http.StatusUnauthorized
	}
	return "invalid_request_error", http.StatusBadRequest
}

// parts is content that may be written as an array or as one string.
type parts[T any] []T

func (p *parts[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte(`[{"type":"text","text":` + string(data) + `}]`)
	}
	return json.Unmarshal(data, (*[]T)(p))
}
