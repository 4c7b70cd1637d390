package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxOperations = 20_000

// Tools returns the wanted operations, and the tool for each. Legal makes a name of any text.
func (d *Document) Tools(ctx context.Context, legal func(string) string, wanted func(name string) bool) (operations []Operation, tools []api.ToolSpec, _ error) {
	d.reading = ctx
	paths, taken := as[object](d.root["paths"]), map[string]int{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if !strings.HasPrefix(path, "/") {
			continue
		}
		item := d.resolve(paths[path])
		for _, method := range []string{"get", "head", "post", "put", "patch", "delete"} {
			details := as[object](item[method])
			if details == nil {
				continue
			}
			id := cmp.Or(textOf(details["operationId"]), method+strings.TrimRight(strings.NewReplacer("{", "", "}", "").Replace(path), "/"))
			name := legal(id)
			if taken[name]++; taken[name] > 1 {
				name = fmt.Sprintf("%.58s_%d", name, taken[name])
			}
			if !wanted(name) && !wanted(id) {
				continue
			}
			own := cmp.Or(d.server(details), d.server(item))
			operation := Operation{Name: name, Method: strings.ToUpper(method), Path: path, Server: cmp.Or(own, d.server(d.root), "/"), OwnServer: own != ""}
			tool := d.describe(&operation, item, details)
			if operations, tools = append(operations, operation), append(tools, tool); d.err != nil {
				return nil, nil, fmt.Errorf("%s %s: %w", operation.Method, path, d.err)
			} else if len(tools) > maxOperations {
				return nil, nil, fmt.Errorf("it has over %d operations; pick some with tools = […]", maxOperations)
			}
		}
	}
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	} else if len(taken) == 0 {
		return nil, nil, errors.New("the document has no operation under paths")
	}
	return operations, tools, nil
}

// server is the first that an object lists, with its variables' defaults.
func (d *Document) server(owner object) string {
	first := as[object](append(slices.Clip(as[[]any](owner["servers"])), nil)[0])
	address := textOf(first["url"])
	for name, variable := range as[object](first["variables"]) {
		value := textOf(as[object](variable)["default"])
		if !d.fits(int64(strings.Count(address, "{"+name+"}")) * int64(len(value))) {
			break
		}
		address = strings.ReplaceAll(address, "{"+name+"}", value)
	}
	d.fits(int64(len(address)))
	return address
}

// describe fills in the operation's parameters, and returns its tool.
func (d *Document) describe(o *Operation, item, details object) api.ToolSpec {
	properties, required := object{}, []string{}
	add := func(p Parameter, from, schema object) {
		if !d.fits(sizeOf(schema) + sizeOf([]any{p.Name, p.In, p.Style, p.MediaType})) {
			return
		}
		if p.Argument = p.Name; properties[p.Name] != nil {
			p.Argument = p.In + "_" + p.Name
		}
		if text := shortened(from["description"], maxDescription); text != "" {
			schema["description"] = text
		}
		if keyword(from["required"]) == "true" || p.In == "path" {
			required = append(required, p.Argument)
		}
		o.Parameters, properties[p.Argument] = append(o.Parameters, p), schema
	}
	if body := d.resolve(details["requestBody"]); body != nil {
		mediaType, schema := bestContent(body)
		add(Parameter{Name: "body", In: "body", MediaType: mediaType}, body, d.inline(schema))
	}
	declared := slices.Concat(as[[]any](details["parameters"]), as[[]any](item["parameters"]))
	for _, name := range regexp.MustCompile(`\{([^}]+)\}`).FindAllStringSubmatch(o.Path, -1) {
		declared = append(declared, object{"name": name[1], "in": "path", "schema": object{"type": "string"}})
	}
	for _, value := range declared {
		from := d.resolve(value)
		p := Parameter{Name: textOf(from["name"]), In: keyword(from["in"]), Style: textOf(from["style"])}
		p.Joined = keyword(from["explode"]) == "false" || from["explode"] == nil && strings.HasSuffix(p.Style, "Delimited")
		hostsOwn := p.In == "header" && slices.Contains([]string{"accept", "content-type", "authorization", "host"}, strings.ToLower(p.Name))
		if p.Name == "" || hostsOwn || slices.ContainsFunc(o.Parameters, func(q Parameter) bool { return q.Name == p.Name && q.In == p.In }) {
			continue
		}
		if !slices.Contains([]string{"path", "query", "header", "cookie"}, p.In) && d.err == nil {
			d.err = fmt.Errorf("the parameter %.80q is in %.40q, and must be in path, query, header or cookie; a body goes under requestBody", p.Name, p.In)
		}
		schema := from["schema"]
		if from["content"] != nil {
			p.MediaType, schema = bestContent(from)
		}
		add(p, from, d.inline(schema))
	}
	for status, response := range as[object](details["responses"]) {
		failed := d.err // the shape of a response is not needed
		if mediaType, _ := bestContent(d.resolve(response)); strings.HasPrefix(status, "2") && isJSON(mediaType) {
			o.Accept = max(o.Accept, mediaType)
		}
		d.err = failed
	}

	d.fits(int64(len(o.Accept)))

	const maxToolDescription = 600
	summary, more := shortened(details["summary"], maxDescription), shortened(details["description"], maxToolDescription)
	if strings.HasPrefix(more, strings.TrimSuffix(summary, ".")) {
		summary = ""
	}
	tool := api.ToolSpec{Name: o.Name, Description: cmp.Or(strings.TrimSpace(summary+"\n"+more), o.Method+" "+o.Path), Effect: api.Changes}
	if o.Method == http.MethodGet || o.Method == http.MethodHead {
		tool.Effect = api.Reads
	}
	tool.Schema, _ = jsonline.Marshal(struct { // plain data
		Type       string   `json:"type"`
		Properties object   `json:"properties"`
		Required   []string `json:"required,omitempty"`
		// An argument with no place in the request must not be dropped in silence.
		More bool `json:"additionalProperties"`
	}{"object", properties, required, false})
	return tool
}

func isJSON(mediaType string) bool {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	return strings.HasSuffix(mediaType, "json")
}

// bestContent picks the media type that arguments map to most simply.
func bestContent(owner object) (mediaType string, schema any) {
	content := as[object](owner["content"])
	types := slices.Sorted(maps.Keys(content))
	for _, prefix := range []string{"application/json", "*/*", "+json", formType, multipartType} {
		if i := slices.IndexFunc(types, func(t string) bool { return strings.Contains(t, prefix) }); i >= 0 {
			if mediaType = types[i]; strings.Contains(mediaType, "*") {
				mediaType = "application/json"
			}
			return mediaType, as[object](content[types[i]])["schema"]
		}
	}
	return append(types, "text/plain")[0], object{"type": "string"}
}
