package pluginapi

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/agenthost/agenthost/internal/base/jsonline"
)

//go:wasmexport agenthost_describe
func describeExport() int32 {
	return serve(func(data []byte) ([]byte, error) {
		var input struct {
			Config  json.RawMessage
			Folders Folders
		}
		if err := json.Unmarshal(data, &input); err != nil {
			return nil, err
		}
		return jsonline.Marshal(exported.describe(input.Config, input.Folders))
	})
}

//go:wasmexport agenthost_call
func callExport() int32 {
	return serve(func(data []byte) ([]byte, error) {
		var c Call
		if err := c.decode(data); err != nil {
			return nil, err
		}
		reply, err := exported.handle(sandboxHost{}, c)
		if err != nil {
			return nil, err
		}
		return reply.encode()
	})
}

var errNoPlugin = errors.New("this module defines no plugin: assign pluginapi.Define(…) to a package variable, as main never runs")

func serve(answer func(input []byte) ([]byte, error)) int32 {
	output, err := []byte(nil), errNoPlugin
	if exported != nil {
		output, err = answer(copyFromKernel(inputOffset(), inputLength()))
	}
	if err != nil {
		errorSet(toKernel([]byte(err.Error())))
		return 1
	}
	outputSet(toKernel(output), uint64(len(output)))
	return 0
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
