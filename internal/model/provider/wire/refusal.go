package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/agenthost/agenthost/internal/model"
)

// Refusal sorts an error body. status is 0 for one that came inside a stream.
func (e *Endpoint) Refusal(status int, body []byte) *model.Error {
	details, _ := parseError(body)
	words := strings.ToLower(fmt.Sprint(details.Type, " ", details.Code, " ", details.Status))
	message := Brief(cmp.Or(details.Message, string(body), http.StatusText(status)))
	if len(e.Key) >= 16 { // a shorter one is a dummy, and may be a common word
		message = strings.ReplaceAll(message, e.Key, "[key]")
	}
	if status == 0 {
		status = statusOf(details.Code, words)
	} else {
		message = fmt.Sprintf("HTTP %d: %s", status, message)
	}
	kind := KindOf(status, words+" "+details.Message+" "+message)
	switch {
	case strings.Contains(words, "insufficient_quota"):
		kind = model.Fatal // a 429 that only paying mends
	case strings.Contains(message, "does not support tools"):
		message += " (choose a model that does, or use an agent.toml whose plugins offer no tool; the offloader offers one)"
	case status == http.StatusUnauthorized && e.service.KeyEnv == "":
		message += " (name the key's variable in api_key_env under [model])"
	case status == http.StatusUnauthorized:
		message += " (check the key in " + e.service.KeyEnv + ")"
	case status == http.StatusNotFound:
		message += " (" + e.service.NotFound + ")"
	}
	return Errorf(kind, "%s: %s", e.host, message)
}

func statusOf(code any, words string) int {
	if number, ok := code.(float64); ok && number >= 400 && number < 600 {
		return int(number)
	}
	for _, known := range []struct {
		word   string
		status int
	}{
		{"rate_limit", http.StatusTooManyRequests},
		{"authentication", http.StatusUnauthorized},
		{"permission", http.StatusForbidden},
		{"not_found", http.StatusNotFound},
		{"invalid_request", http.StatusBadRequest},
	} {
		if strings.Contains(words, known.word) {
			return known.status
		}
	}
	return http.StatusInternalServerError
}

const maxErrorBody = 64 << 10

type errorDetails struct {
	Message            string
	Type, Code, Status any
}

// parseError reads the shapes in use: the details under "error" or at the top,
// "error" as a string, and any of those inside an array.
func parseError(body []byte) (details errorDetails, isError bool) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var outer struct {
		errorDetails
		Error json.RawMessage
	}
	if json.Unmarshal(body, &outer) != nil {
		return details, false
	}
	details = outer.errorDetails
	if json.Unmarshal(outer.Error, &details) != nil {
		_ = json.Unmarshal(outer.Error, &details.Message) // otherwise the body itself is shown
	}
	return details, details.Message != ""
}
