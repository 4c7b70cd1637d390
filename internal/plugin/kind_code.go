package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/builtin"
	"github.com/agenthost/agenthost/internal/plugin/script"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Code is builtin:code: an ordinary script in each language. The host describes them,
// so that an interpreter which the model does not use is never downloaded.
const Code Kind = builtin.Code

const (
	codeConfig = `{"type":"object","additionalProperties":false,"properties":{"languages":{"type":"array","minItems":1,"items":{"enum":["python","js","javascript"]},"default":["python","js"],"description":"Which to offer."}}}`
	codeSchema = `{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`
)

func languagesOf(entry config.Plugin) []*script.Language {
	var settings struct{ Languages []string }
	_ = json.Unmarshal(entry.Config, &settings) // its schema reports a fault
	return slices.DeleteFunc(script.Languages(), func(language *script.Language) bool {
		return settings.Languages != nil && !slices.ContainsFunc(settings.Languages, func(name string) bool { return script.Named(name) == language })
	})
}

func describeCode(_ context.Context, p *probe, d *Description) error {
	help := " Attached files and stored results are in its working folder, /artifacts, under their names and references. Variables do not last between calls."
	folders := FoldersOf(p.entry)
	if len(folders.Read) > 0 {
		help += " It can read " + strings.Join(folders.Read, ", ") + "."
	}
	if len(folders.Write) > 0 {
		help += " It can write in " + strings.Join(folders.Write, ", ") + "."
	}
	d.Manifest = api.Manifest{ABI: api.ABIVersion, Description: "Runs the model's own code.", Needs: api.Needs{Services: []api.Service{api.ArtifactsService}}}
	for _, language := range languagesOf(p.entry) {
		d.Manifest.Tools = append(d.Manifest.Tools, api.ToolSpec{Name: language.CodeTool, Description: language.CodeHelp + help, Schema: json.RawMessage(codeSchema)})
	}
	d.Manifest.ConfigSchema = json.RawMessage(codeConfig)
	return checkConfig(&d.Manifest, p.entry)
}

// codeRunner has a runner for each tool.
type codeRunner map[string]Runner

func newCode(a admitted) Runner {
	runners := codeRunner{}
	a.options.Fresh = true
	for _, language := range languagesOf(a.entry) {
		runners[language.CodeTool] = a.run(language, language.Code())
	}
	return runners
}

func (r codeRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	return r[call.Tool.Name].Run(ctx, call, caller)
}

func (r codeRunner) Prepare(ctx context.Context) (err error) {
	for _, runner := range r {
		err = errors.Join(err, runner.Prepare(ctx))
	}
	return err
}

func (codeRunner) Release(string) {}

func (r codeRunner) Close() {
	for _, runner := range r {
		runner.Close()
	}
}
