package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/script"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

// A script runs on an interpreter, whose library speaks the contract for it.
const (
	Python     Kind = "python"
	JavaScript Kind = "javascript"
)

// maxScriptDescription has room for the bytecode of all that a script can import.
const maxScriptDescription = 128 << 20

// describeScript imports the script, which may read its settings and data then. A
// downloaded one does so before the user has seen it, and so reaches nothing.
func describeScript(ctx context.Context, p *probe, d *Description) error {
	policy, language := p.policy, script.Named(p.module.Format)
	policy.Timeout, policy.Memory, policy.MaxOutput = max(p.entry.Timeout, describeTimeout), p.entry.Memory, maxScriptDescription
	if source.IsRemote(p.entry.Source) {
		policy.Hosts, policy.Mounts = nil, nil
	}
	options := sandbox.PoolOptions{Fresh: true, Resident: language.Resident(p.module.Script, nil)}
	runner := scriptRunner{p.loader.interpreter(p.entry, language, policy, options)}
	defer runner.Close()
	var answer struct {
		api.Manifest
		Compiled map[string][]byte
	}
	if err := runner.exchange(ctx, describing{}, &api.Call{Hook: "describe", Config: p.entry.Config}, &answer); err != nil {
		return err
	}
	d.Manifest, d.Compiled, d.MayUse = answer.Manifest, answer.Compiled, []string{"hosts", "read", "write", "env"}
	if size, _ := json.Marshal(d.Manifest); len(size) > maxManifestBytes {
		return fmt.Errorf("its description is over the limit of %d MiB", maxManifestBytes>>20)
	}
	return checkManifest(d.Manifest)
}

// describing is the caller while there is no turn.
type describing struct{ Caller }

func (describing) Conversation() string { return "" }
func (describing) Log(_, _ string)      {}
func (describing) Acted()               {}

func (describing) Service(context.Context, api.ServiceRequest, []byte) (api.ServiceResponse, []byte, error) {
	return api.ServiceResponse{}, nil, errors.New("services cannot be used while a script is imported")
}

func newScript(a admitted) Runner {
	return a.run(script.Named(a.module.Format), a.module.Script)
}

func (a admitted) run(language *script.Language, s *script.Script) Runner {
	a.options.Resident = language.Resident(s, a.description.Compiled)
	if slices.Contains(a.entry.Allow.Services, string(api.ArtifactsService)) {
		a.options.Resident.CallFolder = "/artifacts"
	}
	return scriptRunner{a.loader.interpreter(a.entry, language, a.policy, a.options)}
}

// interpreter returns a guest that downloads and compiles it when it is first needed.
func (l *Loader) interpreter(entry config.Plugin, language *script.Language, policy sandbox.Policy, options sandbox.PoolOptions) *guest {
	return &guest{loader: l, entry: entry, policy: policy, open: func(ctx context.Context) (pool, error) {
		module, err := l.Interpreter(ctx, language, cmp.Or(entry.Runtime, entry.Runtimes[language.Name]))
		if errors.Is(err, source.ErrOtherLanguage) && entry.Source == "builtin:"+string(Code) && len(languagesOf(entry)) > 1 {
			module, err = l.Interpreter(ctx, language, entry.Runtimes[language.Name])
		}
		if err != nil {
			return nil, err
		}
		loaded, err := l.Engine.Load(ctx, l.sandboxSource(config.Plugin{Name: language.Title}, module))
		if err != nil {
			return nil, err
		}
		defer loaded.Close()
		return loaded.NewPool(policy, options), nil
	}}
}

type scriptRunner struct{ *guest }

func (r scriptRunner) Run(ctx context.Context, call *api.Call, caller Caller) (reply api.Reply, err error) {
	err = r.exchange(ctx, caller, call, &reply)
	return reply, err
}

func (r scriptRunner) exchange(ctx context.Context, caller Caller, call *api.Call, answer any) error {
	input, err := jsonline.Marshal(call)
	if err != nil {
		return err
	}
	artifacts := &artifactFolder{caller: caller}
	defer artifacts.close()
	started := func(ctx context.Context) { artifacts.ctx = ctx }
	output, err := r.call(ctx, caller, sandbox.Call{Input: input, Folder: artifacts, OnStart: started, Host: func(ctx context.Context, name string, line []byte) ([]byte, error) {
		var request struct {
			api.ServiceRequest
			sandbox.Body
		}
		if err := decodeSaid(line, &request); err != nil || name != "service" {
			return nil, fmt.Errorf("its request %.40q is malformed: %w", name, cmp.Or(err, errors.ErrUnsupported))
		}
		response, data, err := caller.Service(ctx, request.ServiceRequest, request.Bytes())
		if err != nil {
			return nil, err
		}
		return jsonline.Marshal(struct {
			api.ServiceResponse
			Body sandbox.Body `json:"body"`
		}{response, sandbox.BodyOf(data)})
	}})
	if failed, ok := errors.AsType[*sandbox.Error](err); ok && failed.Kind == sandbox.Crashed && failed.Stderr != "" {
		return fmt.Errorf("%w; its last output:\n%s", err, failed.Stderr[max(0, len(failed.Stderr)-2000):])
	} else if err != nil {
		return err
	}
	if failure, failed := bytes.CutPrefix(output, []byte(`{"failure":`)); failed {
		return errors.New(plainText(bytes.TrimSuffix(failure, []byte("}"))))
	}
	if err := decodeSaid(output, answer); err != nil {
		return fmt.Errorf("its reply is malformed: %w", err)
	}
	return nil
}
