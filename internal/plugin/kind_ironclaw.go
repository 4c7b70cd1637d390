package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
)

// IronClaw is a component that exports near:agent/tool. It is one tool with no name of
// its own, or one for each action if it wants to be told that as "EXTENSION.ACTION".
const IronClaw Kind = "ironclaw"

// ironClawInterface returns the tool's interface with its version, or "".
func ironClawInterface(info sandbox.Info) string {
	if info.Component != nil {
		for _, e := range info.Component.Exports {
			if name, _, _ := strings.Cut(e.Interface, "@"); name == "near:agent/tool" && e.Name == "execute" {
				return e.Interface
			}
		}
	}
	return ""
}

func isIronClaw(info sandbox.Info) (bool, error) { return ironClawInterface(info) != "", nil }

func describeIronClaw(ctx context.Context, p *probe, d *Description) error {
	iface := ironClawInterface(p.info)
	d.MayUse, d.Functions = mayUse(p.info), map[string]string{"": iface + "#execute"}
	if slices.Contains(d.MayUse, "hosts") {
		d.MayUse = union(d.MayUse, "secrets") // it is given no token, and so has no other way to log in
	}
	settings := extismConfig(p.entry)
	extension := settings["extension"]
	if delete(settings, "extension"); len(settings) > 0 && !readsConfig(p.info) {
		return errors.New("the module is an IronClaw tool, whose only config is extension")
	}
	description, err := p.call(ctx, sandbox.Call{Export: iface + "#description"})
	if err != nil {
		return fmt.Errorf("describing itself: %w", err)
	}
	schema, err := p.call(ctx, sandbox.Call{Export: iface + "#schema"})
	if err != nil {
		return fmt.Errorf("giving its schema: %w", err)
	} else if !json.Valid(schema) {
		return fmt.Errorf("its schema is not JSON: %.80q", schema)
	}
	// No tool can act on these arguments, so its complaint tells only what it makes of the context.
	complaint := func(capability string) string {
		output, _ := p.call(ctx, ironClawCall(d.Functions[""], "!", capability)) // one that crashes on them has none
		return string(output)
	}
	actions, titles, err := actionsOf(schema)
	if err != nil {
		return err
	}
	if len(actions) == 0 || !strings.Contains(complaint(""), "missing_invocation_context") {
		d.Manifest.Tools = []api.ToolSpec{{Description: string(description), Schema: schema}}
		return nil
	}
	candidates := extensionsFor(titles)
	if extension != "" {
		candidates = []string{extension}
	}
	at := slices.IndexFunc(candidates, func(name string) bool { return !strings.Contains(complaint(name+"."+actions[0].Name), "unsupported_") })
	if at < 0 {
		return fmt.Errorf(`the IronClaw tool does not answer to %q; give it config = { extension = "ID" }, with the id in its manifest.toml`, candidates)
	}
	d.Manifest.Description, d.Manifest.Tools = string(description), actions
	for _, action := range actions {
		d.Functions[action.Name] = candidates[at] + "." + action.Name
	}
	return nil
}

// actionsOf makes a tool of each alternative of a schema that names its action: in a
// constant, or in a title such as "GitHub get_repo input". It returns the titles too.
func actionsOf(schema []byte) (actions []api.ToolSpec, titles []string, _ error) {
	var whole struct {
		Title       string
		OneOf       []arguments
		Defs        json.RawMessage `json:"$defs"`
		Definitions json.RawMessage
	}
	_ = json.Unmarshal(schema, &whole) // any other schema has none
	titles = []string{whole.Title}
	size := 0
	for _, branch := range whole.OneOf {
		properties := propertiesOf(encoded(branch))
		var tag struct{ Const string }
		_ = json.Unmarshal(properties["action"], &tag)
		if words := strings.Fields(branch.text("title")); tag.Const == "" && len(words) == 3 && words[2] == "input" {
			tag.Const, titles = words[1], union(titles, strings.ToLower(words[0]))
		}
		if tag.Const == "" {
			continue
		}
		var required []string
		_ = json.Unmarshal(branch["required"], &required)
		required = slices.DeleteFunc(append([]string{}, required...), func(name string) bool { return name == "action" })
		if delete(properties, "action"); properties != nil {
			branch["properties"] = encoded(properties)
		}
		branch["required"] = encoded(required)
		for key, shared := range map[string]json.RawMessage{"$defs": whole.Defs, "definitions": whole.Definitions} {
			if branch[key] == nil && shared != nil && bytes.Contains(branch["properties"], []byte("$ref")) {
				branch[key] = shared
			}
		}
		description := cmp.Or(branch.text("description"), strings.TrimSuffix(branch.text("title"), " input"))
		delete(branch, "description")
		action := api.ToolSpec{Name: tag.Const, Description: description, Schema: encoded(branch)}
		if size += len(action.Schema); size > maxManifestBytes { // each may have a copy of the definitions
			return nil, nil, fmt.Errorf("its actions take more than %d MiB to describe", maxManifestBytes>>20)
		}
		actions = append(actions, action)
	}
	return actions, titles, nil
}

func encoded(decodedJSON any) json.RawMessage {
	data, _ := jsonline.Marshal(decodedJSON) // it cannot fail
	return data
}

// extensionsFor guesses at the id, which is in a manifest beside the module: for
// "SlackUserAction", it is slack, slack-user or slack-user-action.
func extensionsFor(titles []string) (names []string) {
	const maxGuesses = 8
	for _, title := range titles {
		var name string
		for i, r := range title[:min(len(title), maxToolName)] {
			if i > 0 && unicode.IsUpper(r) {
				names, name = append(names, name), name+"-"
			}
			name += string(unicode.ToLower(r))
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return names[:min(len(names), maxGuesses)]
}

func ironClawCall(execute, params, capability string) sandbox.Call {
	request := map[string]string{"params": params}
	if capability != "" {
		request["context"] = string(encoded(map[string]string{"capability_id": capability}))
	}
	return sandbox.Call{Export: execute, Input: encoded(map[string]any{"req": request})}
}

// nameTool names the tool after its entry, on which a cached description does not depend.
func (d *Description) nameTool(entry string) {
	if d.Kind == IronClaw && len(d.Manifest.Tools) == 1 && d.Manifest.Tools[0].Name == "" {
		d.Manifest.Tools[0].Name = LegalName(entry)
	}
}

type ironClawRunner struct {
	*guest
	functions map[string]string // the export under "", and the capability of each action
}

func newIronClaw(g *guest, d Description) Runner { return &ironClawRunner{g, d.Functions} }

func (r *ironClawRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	output, err := r.call(ctx, caller, ironClawCall(r.functions[""], string(call.Tool.Input), r.functions[call.Tool.Name]))
	if err != nil {
		return api.Reply{}, err
	}
	var response struct {
		Output, Error *string // until version 0.3
		Tag           string
		Val           json.RawMessage
	}
	if err := json.Unmarshal(output, &response); err != nil {
		return api.Reply{}, fmt.Errorf("its reply is malformed: %w", err)
	}
	var failure struct{ Kind, Code, Message string }
	switch {
	case response.Error != nil:
		return toolResult(outputBlock([]byte(*response.Error)), true), nil
	case response.Output != nil:
		return toolResult(outputBlock([]byte(*response.Output)), false), nil
	case response.Tag == "success":
		return toolResult(outputBlock([]byte(plainText(response.Val))), false), nil
	case response.Tag == "failure" && json.Unmarshal(response.Val, &failure) == nil:
		words := slices.DeleteFunc([]string{cmp.Or(failure.Kind, "failed"), failure.Code, failure.Message}, func(s string) bool { return s == "" })
		return toolResult(api.Text(strings.Join(words, ": ")), true), nil
	}
	return api.Reply{}, errors.New("its reply has neither an output nor an error")
}
