package pluginapi

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/agenthost/agenthost/internal/jsonline"
)

//go:wasmexport agenthost_describe
func describeExport() int32 {
	return serve(func(input DescribeInput) (Manifest, error) { return exported.Describe(input.Config), nil })
}

//go:wasmexport agenthost_call
func callExport() int32 {
	return serve(func(c Call) (Reply, error) { return exported.Handle(sandboxHost{}, c) })
}

func serve[In, Out any](handle func(In) (Out, error)) int32 {
	output, err := answer(handle)
	if err != nil {
		errorSet(toKernel([]byte(err.Error())))
		return 1
	}
	outputSet(toKernel(output), uint64(len(output)))
	return 0
}

func answer[In, Out any](handle func(In) (Out, error)) ([]byte, error) {
	if exported == nil {
		return nil, errors.New("this module defines no plugin: assign pluginapi.Define(…) to a package variable, as main never runs")
	}
	var input In
	if err := json.Unmarshal(copyFromKernel(inputOffset(), inputLength()), &input); err != nil {
		return nil, err
	}
	output, err := handle(input)
	if err != nil {
		return nil, err
	}
	return jsonline.Marshal(output)
}

type sandboxHost struct{}

func (sandboxHost) Service(request ServiceRequest, body []byte) (ServiceResponse, []byte) {
	sent := toKernel(mustMarshal(request), []byte("\n"), body)
	header, data, _ := bytes.Cut(takeFromKernel(service(sent)), []byte("\n"))
	free(sent)
	var response ServiceResponse
	if err := json.Unmarshal(header, &response); err != nil {
		response.Error = err.Error()
	}
	return response, data
}

func (sandboxHost) HTTP(request HTTPRequest) HTTPResponse {
	body := takeFromKernel(httpRequest(toKernel(mustMarshal(request)), toKernel(request.Body)))
	response := HTTPResponse{Status: int(httpStatusCode()), Body: body}
	// A response without headers has no JSON to decode, and keeps a nil map.
	_ = json.Unmarshal(takeFromKernel(httpHeaders()), &response.Headers)
	return response
}

func (sandboxHost) Log(warning bool, message string) {
	if warning {
		logWarn(toKernel([]byte(message)))
	} else {
		logInfo(toKernel([]byte(message)))
	}
}
