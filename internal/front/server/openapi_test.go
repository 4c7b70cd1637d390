package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi3.NewLoader().LoadFromData(spec)
	if err != nil {
		return nil, err
	}
	return document, document.Validate(context.Background())
})

func TestTheRoutesAreThoseOfTheOpenAPIFile(t *testing.T) {
	document, err := loadSpec()
	check(t, err)
	var described, served []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	for path, handlers := range (&Server{}).routes() {
		for method := range handlers {
			served = append(served, method+" "+path)
		}
	}
	slices.Sort(described)
	if slices.Sort(served); !slices.Equal(described, served) {
		t.Errorf("described: %q\nserved: %q", described, served)
	}
}

// conform checks a response, and a request that succeeded, against the file.
// What has no operation there must be the page, or an error.
func conform(t testing.TB, request *http.Request, sent string, response *http.Response, received []byte) {
	t.Helper()
	document, err := loadSpec()
	check(t, err)
	route, parameters := findRoute(document, request)
	if route == nil && request.Method == http.MethodOptions && response.StatusCode == http.StatusNoContent {
		return // a browser's preflight
	}
	if route == nil {
		if response.StatusCode != http.StatusOK || strings.HasPrefix(request.URL.Path, "/v1/") {
			conformTo(t, "Error", received)
		}
		return
	}
	request.Body, request.GetBody = io.NopCloser(strings.NewReader(strings.TrimPrefix(sent, "\ufeff"))), nil
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, ExcludeResponseBody: received == nil}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route, Options: options}
	if response.StatusCode < http.StatusBadRequest {
		if route.Operation.Responses.Status(response.StatusCode) == nil {
			t.Errorf("%s %s: the status %d is not described", request.Method, route.Path, response.StatusCode)
		}
		err = openapi3filter.ValidateRequest(t.Context(), input)
	}
	check(t, cmp.Or(err, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(received)), Options: options,
	})))
}

func findRoute(document *openapi3.T, request *http.Request) (*routers.Route, map[string]string) {
	given := strings.Split(request.URL.EscapedPath(), "/")
	for path, item := range document.Paths.Map() {
		parameters := map[string]string{}
		matches := slices.EqualFunc(strings.Split(path, "/"), given, func(pattern, segment string) bool {
			if strings.HasPrefix(pattern, "{") {
				parameters[strings.Trim(pattern, "{}")] = segment
				return true
			}
			return pattern == segment
		})
		if operation := item.GetOperation(request.Method); matches && operation != nil {
			return &routers.Route{Spec: document, Path: path, PathItem: item, Method: request.Method, Operation: operation}, parameters
		}
	}
	return nil, nil
}

func conformEvent(t testing.TB, name string, data []byte) {
	t.Helper()
	conformTo(t, cmp.Or(map[string]string{"result": "Result", "approval": "Approval", "approval_end": "Approval"}[name], "Event"), data)
}

func conformTo(t testing.TB, schema string, data []byte) {
	t.Helper()
	document, err := loadSpec()
	check(t, err)
	var value any
	check(t, json.Unmarshal(data, &value))
	check(t, document.Components.Schemas[schema].Value.VisitJSON(value))
}
