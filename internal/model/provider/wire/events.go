package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/agenthost/agenthost/internal/model"
)

const maxEvent = 32 << 20

// errorEvent is the data of an event that the stream itself calls an error, whatever its shape.
type errorEvent []byte

func (e errorEvent) Error() string { return string(e) }

// readEvents reads server-sent events. If the body has none, it returns what
// the body has instead.
func readEvents(body io.Reader, alive func(), handle func(data []byte) (last bool, err error)) (stray []byte, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEvent)
	var data []byte
	streaming, failing := false, false
	for more := true; more; {
		// The end of the body ends an event as a blank line does.
		var line []byte
		if more = lines.Scan(); more {
			line = bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
			alive()
		} else if lines.Err() != nil {
			break
		}
		switch field, value, _ := bytes.Cut(line, []byte(":")); {
		case len(line) == 0:
			if event := bytes.TrimSpace(data); failing {
				return nil, errorEvent(event)
			} else if len(event) > 0 {
				if last, err := handle(event); last || err != nil {
					return nil, err
				}
			}
			data = data[:0]
		case string(field) == "data":
			streaming = true
			if data = append(append(data, value...), '\n'); len(data) > maxEvent {
				return nil, tooLong()
			}
		case string(field) == "error" && streaming:
			return nil, errorEvent(bytes.TrimSpace(value))
		case string(field) == "event":
			streaming, failing = true, string(bytes.TrimSpace(value)) == "error"
		case len(field) == 0 || string(field) == "id" || string(field) == "retry":
			streaming = true
		case len(stray) < maxEvent:
			stray = append(append(stray, line...), '\n')
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, tooLong()
	case err != nil:
		return nil, Errorf(model.Transient, "the model's stream broke: %w", err)
	case streaming:
		return nil, nil
	}
	return stray, nil
}

func tooLong() error {
	return Errorf(model.Fatal, "the model server sent an event of more than %d MiB", maxEvent>>20)
}

// Decode reads an event's JSON.
func Decode(data []byte, event any) error {
	if err := json.Unmarshal(data, event); err != nil {
		return Errorf(model.Transient, "the model's stream was cut or malformed: %w", err)
	}
	return nil
}
