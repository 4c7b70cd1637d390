package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Native implements the agenthost contract.
const Native Kind = "agenthost"

func isNative(info sandbox.Info) (bool, error) {
	if exports(info, contract.DescribeExport) != exports(info, contract.CallExport) {
		return false, errors.New("the module must export both " + contract.DescribeExport + " and " + contract.CallExport + ", with no arguments and an i32 result")
	}
	return exports(info, contract.CallExport), nil
}

func describeNative(ctx context.Context, p *probe, d *Description) error {
	entry, manifest := p.entry, &d.Manifest
	input, err := jsonline.Marshal(map[string]any{"abi": api.ABIVersion, "config": entry.Config, "folders": FoldersOf(entry)})
	if err != nil {
		return err
	}
	output, err := p.call(ctx, sandbox.Call{Export: contract.DescribeExport, Input: input})
	if err != nil {
		return fmt.Errorf("describing itself: %w", err)
	}
	if err := json.Unmarshal(output, manifest); err != nil {
		return fmt.Errorf("its description is not a valid manifest: %w", err)
	}
	if err := checkManifest(*manifest); err != nil {
		return err
	}
	return checkConfig(manifest, entry)
}

// checkConfig has the manifest refuse a config that does not fit its schema, whose
// complaint is clearer than that of a guest's JSON decoder.
func checkConfig(manifest *api.Manifest, entry config.Plugin) error {
	if manifest.ConfigSchema == nil {
		return nil
	}
	configSchema, err := schema.Compile(manifest.ConfigSchema)
	if err != nil {
		return fmt.Errorf("its config_schema: %w", err)
	}
	if err := configSchema.Validate(entry.Config); err != nil {
		manifest.Error = err.Error()
	}
	return nil
}

func checkManifest(manifest api.Manifest) error {
	switch {
	case manifest.ABI < 1:
		return fmt.Errorf(`its manifest has no "abi"; this agenthost speaks version %d`, api.ABIVersion)
	case manifest.ABI > api.ABIVersion:
		return fmt.Errorf("it speaks version %d of the plugin contract, and this agenthost only %d: upgrade agenthost", manifest.ABI, api.ABIVersion)
	}
	for _, s := range manifest.Hooks {
		if !slices.Contains(api.Hooks(), s.Hook) {
			return fmt.Errorf("it subscribes to %.40q, which is not one of the hooks %q", s.Hook, api.Hooks())
		}
		if s.Modify && s.Hook == api.StreamEvent {
			return errors.New("stream_event can only be observed; after_model can change a reply")
		}
	}
	for _, tool := range manifest.Tools {
		if tool.Effect != "" && tool.Effect != api.Reads && tool.Effect != api.Changes {
			return fmt.Errorf("its tool %.80q has the effect %.40q, which is neither %q nor %q", tool.Name, tool.Effect, api.Reads, api.Changes)
		}
	}
	for _, service := range manifest.Needs.Services {
		if !slices.Contains(contract.Services(), service) {
			return fmt.Errorf("it needs %.40q, which is not one of the services %q", service, contract.Services())
		}
	}
	return nil
}

type nativeRunner struct{ *guest }

func newNative(g *guest, _ Description) Runner { return &nativeRunner{g} }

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
	if err := decodeSaid(output, &reply); err != nil {
		return reply, fmt.Errorf("its reply is malformed: %w", err)
	}
	return reply, nil
}

func serveFrame(ctx context.Context, caller Caller, frame []byte) ([]byte, error) {
	header, body, _ := bytes.Cut(frame, []byte("\n"))
	var request api.ServiceRequest
	if err := decodeSaid(header, &request); err != nil {
		return nil, fmt.Errorf("a service request must begin with one line of JSON: %w", err)
	}
	response, data, err := caller.Service(ctx, request, body)
	if err != nil {
		return nil, err
	}
	header, err = jsonline.Marshal(response)
	return append(append(header, '\n'), data...), err
}
