package server

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/textfile"
	"github.com/agenthost/agenthost/pluginapi"
)

const bodyTimeout = time.Minute

// readJSON decodes a request's body. example shows what is wanted, in an error.
func (s *Server) readJSON(w http.ResponseWriter, r *http.Request, into any, example string) error {
	limit := s.options.MaxBody
	var data []byte
	var err error
	if r.ContentLength <= limit {
		data, err = s.readBody(w, r)
	}
	switch {
	case r.ContentLength > limit || int64(len(data)) > limit:
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes; --max-body sets it", limit)
	case errors.As(err, new(*refusal)):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "the body did not arrive within %s", bodyTimeout)
	case err != nil:
		return refuse(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	// Left in place, the deadline would end the request in the middle of its turn.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})

	text, err := textfile.Decode(data)
	if err == nil {
		err = decodeStrictly(strings.NewReader(text), into)
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "the body: %s; send JSON such as %s", explain(err), example)
	}
	return nil
}

func decodeStrictly(from io.Reader, into any) error {
	decoder := json.NewDecoder(from)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the JSON value")
	}
	return nil
}

// explain words a decoder's error without Go's types.
func explain(err error) string {
	misfit, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF):
		return "it is empty"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "it ends in the middle of a JSON value"
	case errors.As(err, new(base64.CorruptInputError)):
		return "an attachment's data is not base64"
	case wrongType && misfit.Field == "":
		return "a JSON " + misfit.Value + " stands where an object should"
	case wrongType:
		wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object", reflect.Int: "a whole number"}[misfit.Type.Kind()]
		if misfit.Type == reflect.TypeFor[[]byte]() {
			wanted = "a base64 string"
		}
		return strconv.Quote(misfit.Field) + " must be " + wanted + ", not a JSON " + misfit.Value
	}
	return strings.TrimPrefix(err.Error(), "json: ")
}

// stateDelta is a list of changes, or an object whose keys are set, or deleted by null.
type stateDelta []pluginapi.StateChange

func (d *stateDelta) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return decodeStrictly(bytes.NewReader(data), (*[]pluginapi.StateChange)(d))
	}
	var values map[string]json.RawMessage
	if json.Unmarshal(data, &values) != nil {
		return errors.New("state must be an object of keys and values, or a list of changes")
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		change := pluginapi.StateChange{Op: pluginapi.OpSet, Key: key, Value: values[key]}
		if string(change.Value) == "null" {
			change.Op, change.Value = pluginapi.OpDelete, nil
		}
		*d = append(*d, change)
	}
	return nil
}

// counts returns query parameters that are whole numbers, with 0 for an absent one.
func counts(r *http.Request, names ...string) ([]int, error) {
	values := make([]int, len(names))
	for i, name := range names {
		text := r.URL.Query().Get(name)
		if text == "" {
			continue
		}
		value, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "%s is %.40q: write a whole number, 0 or more", name, text)
		}
		values[i] = int(value)
	}
	return values, nil
}
