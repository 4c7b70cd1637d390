package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/plugin/mcpcontent"
	"github.com/agenthost/agenthost/internal/plugin/openapi"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/internal/plugin/source"
	api "github.com/agenthost/agenthost/pluginapi"
)

// maxReading bounds a document whose references make the same large parts be read again and again.
const maxReading = 30 * time.Second

// OpenAPI is a document whose operations are tools. It holds no code, so only the HTTP policy applies.
const OpenAPI Kind = "openapi"

const openAPIConfig = `{"type":"object","additionalProperties":false,"properties":{"base_url":{"type":"string","pattern":"^https?://","description":"In place of the document's server."}}}`

func describeOpenAPI(ctx context.Context, p *probe, d *Description) error {
	data, err := p.module.Read()
	if err != nil {
		return err
	}
	document, err := openapi.Parse(data)
	if err != nil {
		return err
	}
	m := &d.Manifest
	*m = api.Manifest{ABI: api.ABIVersion, Description: document.Title, Version: document.Version, ConfigSchema: json.RawMessage(openAPIConfig)}
	if err := checkConfig(m, p.entry); err != nil || m.Error != "" {
		return err
	}
	var settings struct {
		BaseURL string `json:"base_url"`
	}
	_ = json.Unmarshal(p.entry.Config, &settings) // it fits the schema
	origin, _ := url.Parse("")
	if source.IsRemote(p.entry.Source) {
		origin, _ = url.Parse(source.Redacted(p.entry.Source)) // it was downloaded
	}
	ctx, stop := context.WithTimeoutCause(ctx, maxReading, fmt.Errorf("its tools take more than %s to describe; pick some with tools = […]", maxReading))
	defer stop()
	d.Operations, m.Tools, err = document.Tools(ctx, LegalName, func(name string) bool { return selects(config.Selection{Only: p.entry.Only}, name) })
	for i, operation := range d.Operations {
		server, err := origin.Parse(cmp.Or(settings.BaseURL, operation.Server))
		if err != nil || server.Host == "" {
			m.Error = fmt.Sprintf("the document does not say where the API is (its server is %.80q), so set base_url", operation.Server)
			break
		}
		// Operations that have a server of their own are denied until it is granted too.
		if d.Operations[i].Server = strings.TrimSuffix(server.String(), "/"); m.Needs.Hosts == nil && (!operation.OwnServer || i == len(d.Operations)-1) {
			m.Needs.Hosts = []string{egress.EntryFor(server)}
		}
	}
	return err
}

type openAPIRunner struct {
	stateless
	entry      config.Plugin
	operations []openapi.Operation
	client     *egress.Client
	engine     *sandbox.Engine
}

func newOpenAPI(a admitted) Runner {
	client, _ := egress.NewClient(a.policy.Hosts, a.policy.Secrets) // the policy has been checked
	return &openAPIRunner{entry: a.entry, operations: a.description.Operations, client: client, engine: a.loader.Engine}
}

func (r *openAPIRunner) Close() { r.client.Close() }

func (r *openAPIRunner) Run(ctx context.Context, call *api.Call, caller Caller) (api.Reply, error) {
	operation := r.operations[slices.IndexFunc(r.operations, func(o openapi.Operation) bool { return o.Name == call.Tool.Name })]
	request, err := operation.Request(call.Tool.Input)
	if err != nil {
		return api.Reply{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, r.entry.Timeout)
	defer cancel()
	ctx, done := r.engine.Metered(ctx)
	defer done()
	caller.Acted()
	response, err := r.client.Do(ctx, request, r.entry.MaxOutput)
	switch {
	case errors.Is(err, egress.ErrTooLarge):
		return api.Reply{}, fmt.Errorf("the response is over the limit of %d bytes (max_output)", r.entry.MaxOutput)
	case err != nil && ctx.Err() != nil:
		return api.Reply{}, fmt.Errorf("there was no answer in time (timeout = %q), so the outcome is unknown", r.entry.Timeout)
	case err != nil:
		return api.Reply{}, withGrantLine(err, r.entry.Allow)
	}
	var content []api.Block
	failed := response.Status >= http.StatusMultipleChoices
	if failed || len(response.Body) == 0 {
		content = append(content, api.Text(fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status))))
	}
	if len(response.Body) > 0 {
		content = append(content, mcpcontent.FromBytes(response.Body, response.Headers["content-type"], ""))
	}
	if location := response.Headers["location"]; location != "" { // often all that names a new record
		content = append(content, api.Text("Location: "+location))
	}
	if link := response.Headers["link"]; strings.Contains(link, `rel="next"`) {
		content = append(content, api.Text("[This is one page of several: "+link+"]"))
	}
	return api.Reply{Decision: api.Continue, Content: content, IsError: &failed}, nil
}
