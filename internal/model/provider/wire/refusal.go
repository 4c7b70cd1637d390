package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/model"
)

// Refusal sorts an error body. status is 0 for one that came inside a stream.
func (e *Endpoint) Refusal(status int, body []byte) *model.Error {
	details, _ := parseError(body)
	words := strings.ToLower(spell(details.Type, details.Code, details.Status, details.Details.Code))
	message := Brief(cmp.Or(details.Message, strings.TrimPrefix(string(body), "null"), http.StatusText(status), "the server reported a failure, and no cause"))
	failure := Sort(cmp.Or(status, statusOf(details.Code, words)), spell(cmp.Or(details.Message, message), "|", words, details.Param))
	for _, secret := range e.secrets {
		if len(secret) >= 16 { // a shorter one is a dummy, and may be a common word
			message = strings.ReplaceAll(message, secret, "[key]")
		}
	}
	if status == 0 {
		status = statusOf(details.Code, words)
	} else {
		message = fmt.Sprintf("HTTP %d: %s", status, message)
	}
	switch said := failure.Said; {
	case failure.Down:
		message += " (" + SpentRemedy + ")"
	case Says(said, `does not support tools|support tool use`):
		message += " (choose a model that does, or use an agent.toml whose plugins offer no tool; the offloader offers one)"
	case Says(said, `/v1/responses|responses api|tools with reasoning|reasoning_effort.{1,30}.none`) && e.Bodies.Field == "":
		message += ` (set api = "responses" under [model])`
	case Says(said, `deprecated|retired|decommissioned|shut down`) && Says(said, `model`):
		message += " (" + RetiredRemedy + ")"
	case status == http.StatusUnauthorized && e.service.KeyEnv == "":
		message += " (name the key's variable in api_key_env under [model])"
	case status == http.StatusUnauthorized:
		message += " (check the key in " + e.service.KeyEnv + ")"
	case status == http.StatusNotFound && !Says(said, `support|policy`):
		message += " (" + e.service.NotFound + ")"
	}
	failure.Message = e.host + ": " + message
	return failure
}

// spell joins the fields that a server has set.
func spell(fields ...any) string {
	return strings.TrimSpace(fmt.Sprintln(slices.DeleteFunc(fields, func(field any) bool { return field == nil })...))
}

// Remedies that every protocol has.
const (
	SpentRemedy   = "the quota is spent: raise it, or name a fallback under [model]"
	RetiredRemedy = "the model is retired: choose a newer id under [model]"
)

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
		{"invalid", http.StatusBadRequest},
		{"quota", http.StatusTooManyRequests},
	} {
		if strings.Contains(words, known.word) {
			return known.status
		}
	}
	return http.StatusInternalServerError
}

const maxErrorBody = 64 << 10

type errorDetails struct {
	Message                   string
	Type, Code, Status, Param any
	Details                   struct {
		Code string `json:"error_code"`
	}
	// Metadata has the cause behind a gateway's own message.
	Metadata struct{ Raw json.RawMessage }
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
	_ = json.Unmarshal(body, &outer) // what is no object has no message
	details = outer.errorDetails
	// A field of another type is skipped, and with no message the body itself is shown.
	_ = json.Unmarshal(outer.Error, &details)
	_ = json.Unmarshal(outer.Error, &details.Message)
	if raw := details.Metadata.Raw; len(raw) > 0 && string(raw) != "null" {
		text := string(raw)
		_ = json.Unmarshal(raw, &text)
		cause, _ := parseError([]byte(text))
		details.Message += ": " + cmp.Or(cause.Message, text)
		details.Type = spell(cause.Type, cause.Code)
	}
	return details, details.Message != ""
}
