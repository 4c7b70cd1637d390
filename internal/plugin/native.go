package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// nativeRunner speaks the agenthost contract.
type nativeRunner struct{ *guest }

func (r *nativeRunner) Run(ctx context.Context, call *api.Call, caller Caller) (reply api.Reply, err error) {
	input, err := jsonline.Marshal(call)
	if err != nil {
		return reply, err
	}
	output, err := r.call(ctx, caller, sandbox.Call{
		Export: contract.CallExport,
		Input:  input,
		Host: func(ctx context.Context, name string, frame []byte) ([]byte, error) {
			if name != contract.ServiceImport {
				return nil, fmt.Errorf("it called the host function %q, and there is only %s", name, contract.ServiceImport)
			}
			return serveFrame(ctx, caller, frame)
		},
	})
	switch {
	case err != nil:
		return reply, err
	case len(output) == 0:
		return reply, errors.New("it returned without a reply")
	}
	if err := json.Unmarshal(output, &reply); err != nil {
		return reply, fmt.Errorf("its reply is malformed: %w", err)
	}
	return reply, nil
}

func serveFrame(ctx context.Context, caller Caller, frame []byte) ([]byte, error) {
	header, body, _ := bytes.Cut(frame, []byte("\n"))
	var request api.ServiceRequest
	if err := json.Unmarshal(header, &request); err != nil {
		return nil, fmt.Errorf("a service request must begin with one line of JSON: %w", err)
	}
	response, data, err := caller.Service(ctx, request, body)
	if err != nil {
		return nil, err
	}
	header, err = jsonline.Marshal(response)
	return append(append(header, '\n'), data...), err
}
