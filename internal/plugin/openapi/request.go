package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/base/schema"
)

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
)

// Operation is what a call needs to become a request.
type Operation struct {
	Name, Method, Server, Path string
	OwnServer                  bool        `json:",omitempty"`
	Accept                     string      `json:",omitempty"`
	Parameters                 []Parameter `json:",omitempty"`
}

// Parameter says where an argument goes.
type Parameter struct {
	Argument, Name, In string
	Style, MediaType   string `json:",omitempty"`
	Joined             bool   `json:",omitempty"` // a list is one value
}

// Request fills in the operation. No argument can change where it goes.
func (o Operation) Request(input json.RawMessage) (egress.Request, error) {
	arguments, err := schema.Decode(input)
	request := egress.Request{Method: o.Method, Headers: map[string]string{}}
	if o.Accept != "" {
		request.Headers["Accept"] = o.Accept + ", */*;q=0.1"
	}
	path, _, _ := strings.Cut(o.Path, "#")
	path, fixed, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(fixed) // what is malformed is left out
	for _, p := range o.Parameters {
		value := as[object](arguments)[p.Argument]
		if value != nil && p.In != "body" && isJSON(p.MediaType) {
			value = jsonText(value)
		}
		switch text := joined(value, p.Style); {
		case p.In == "path" && strings.Trim(text, ".") == "":
			return request, fmt.Errorf("%s is part of the path, so it cannot be %q", p.Argument, text)
		case p.In == "path":
			path = strings.ReplaceAll(path, "{"+p.Name+"}", url.PathEscape(text))
		case value == nil:
		case p.In == "body":
			request.Body, request.Headers["Content-Type"] = encodeBody(value, p.MediaType)
		case p.In == "header":
			request.Headers[p.Name] = text
		case p.In == "cookie":
			request.Headers["Cookie"] = strings.TrimPrefix(request.Headers["Cookie"]+"; "+p.Name+"="+strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), "; ")
		case p.Style == "deepObject":
			addNested(query, p.Name, value, true)
		case p.Joined:
			query.Add(p.Name, text)
		case as[object](value) != nil:
			addFields(query, value)
		default:
			addNested(query, p.Name, value, false)
		}
	}
	if request.URL = o.Server + path; len(query) > 0 {
		request.URL += "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	return request, err
}

func jsonText(value any) string {
	data, _ := jsonline.Marshal(value) // it was decoded from JSON
	return string(data)
}

// joined gives any value as one text.
func joined(value any, style string) string {
	items := slices.Clone(as[[]any](value))
	for _, key := range slices.Sorted(maps.Keys(as[object](value))) {
		items = append(items, key, as[object](value)[key])
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = joined(item, style)
	}
	return textOf(value) + strings.Join(texts, cmp.Or(map[string]string{"spaceDelimited": " ", "pipeDelimited": "|"}[style], ","))
}

func addFields(values url.Values, fields any) {
	for name, field := range as[object](fields) {
		addNested(values, name, field, false)
	}
}

// addNested writes what is inside a value as name[key], and repeats the name of a
// plain list unless it is indexed.
func addNested(values url.Values, name string, value any, indexed bool) {
	switch value := value.(type) {
	case object:
		for key, field := range value {
			addNested(values, name+"["+key+"]", field, true)
		}
	case []any:
		for i, item := range value {
			if indexed || as[object](item) != nil {
				addNested(values, fmt.Sprintf("%s[%d]", name, i), item, true)
			} else {
				addNested(values, name, item, false)
			}
		}
	default:
		values.Add(name, textOf(value))
	}
}

func encodeBody(value any, mediaType string) (body []byte, contentType string) {
	fields := url.Values{}
	switch addFields(fields, value); {
	case isJSON(mediaType):
		return []byte(jsonText(value)), mediaType
	case strings.HasPrefix(mediaType, formType):
		return []byte(fields.Encode()), mediaType
	case strings.HasPrefix(mediaType, multipartType):
		var buffer bytes.Buffer
		form := multipart.NewWriter(&buffer)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			for _, text := range fields[name] {
				_ = form.WriteField(name, text) // to memory
			}
		}
		_ = form.Close()
		return buffer.Bytes(), form.FormDataContentType()
	}
	return []byte(textOf(value)), mediaType
}
