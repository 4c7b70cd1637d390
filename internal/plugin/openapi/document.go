// Package openapi makes tools of the operations of an OpenAPI 3 document. It reads
// only what a call needs, as few real documents are valid throughout.
package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/agenthost/agenthost/internal/base/schema"
	"github.com/agenthost/agenthost/internal/base/textfile"
)

const (
	maxDocument = 64 << 20
	// Merges, references and variables each let a few bytes stand for many.
	maxMerged    = 1 << 20 // keys
	maxDescribed = 256 << 20
)

type object = map[string]any

// Document is a parsed one.
type Document struct {
	Title, Version string
	root           object
	err            error // the first fault in what an operation needs
	reading        context.Context
	described      int64 // about how many bytes its tools take so far
}

// fits counts bytes towards maxDescribed.
func (d *Document) fits(bytes int64) bool {
	if d.described += bytes; d.described > maxDescribed {
		d.err = fmt.Errorf("its tools take more than %d MiB to describe; pick some with tools = […]", maxDescribed>>20)
	}
	return d.described <= maxDescribed && d.reading.Err() == nil
}

// sizeOf is about what a value takes as JSON.
func sizeOf(value any) int64 {
	size := int64(len(textOf(value)) + 3)
	for _, item := range as[[]any](value) {
		size += sizeOf(item)
	}
	for key, member := range as[object](value) {
		size += int64(len(key)+3) + sizeOf(member)
	}
	return size
}

// Parse reads JSON or YAML.
func Parse(data []byte) (*Document, error) {
	if len(data) > maxDocument {
		return nil, fmt.Errorf("an OpenAPI document can have %d MiB", maxDocument>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	root, err := schema.Decode([]byte(text))
	if err != nil || !json.Valid([]byte(text)) { // YAML is a superset, and names the line
		var node yaml.Node
		if err := yaml.Unmarshal([]byte(text), &node); err != nil {
			return nil, fmt.Errorf("the document is neither JSON nor YAML: %w", err)
		}
		c := conversion{anchors: map[*yaml.Node]any{}}
		if root = c.plain(&node); c.merged > maxMerged {
			return nil, fmt.Errorf("the document merges more than %d keys with <<", maxMerged)
		}
	}
	d := &Document{root: as[object](root)}
	if d.root["swagger"] != nil {
		return nil, errors.New("the document is Swagger 2; convert it to OpenAPI 3, as with `npx swagger2openapi`")
	} else if !strings.HasPrefix(textOf(d.root["openapi"]), "3") {
		return nil, errors.New(`it is not an OpenAPI 3 document: it has no "openapi": "3.…"`)
	}
	info := as[object](d.root["info"])
	d.Title, d.Version = textOf(info["title"]), textOf(info["version"])
	return d, nil
}

type conversion struct {
	anchors map[*yaml.Node]any
	merged  int
}

// plain gives a node as JSON would have it: dates and keys stay text, and numbers keep
// their digits. An alias shares its anchor's value, so that it cannot multiply it.
func (c *conversion) plain(node *yaml.Node) (value any) {
	if node.Anchor != "" {
		defer func() { c.anchors[node] = value }()
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.anchors[node.Alias]
	case yaml.DocumentNode:
		return c.plain(node.Content[0])
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = c.plain(item)
		}
		return items
	case yaml.MappingNode:
		fields := object{}
		for i := 0; i+1 < len(node.Content); i += 2 {
			fields[node.Content[i].Value] = c.plain(node.Content[i+1])
		}
		for _, merged := range append(as[[]any](fields["<<"]), fields["<<"]) {
			if c.merged += len(as[object](merged)); c.merged > maxMerged {
				break
			}
			for key, value := range as[object](merged) {
				if _, has := fields[key]; !has {
					fields[key] = value
				}
			}
		}
		delete(fields, "<<")
		return fields
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return json.Number(node.Value)
	}
	return node.Value
}

// as gives the zero value for another type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// textOf gives a scalar as text.
func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case json.Number, bool:
		return fmt.Sprint(value)
	}
	return ""
}

// keyword gives a word of the specification, in whatever case or quotes it was typed.
func keyword(value any) string { return strings.ToLower(strings.TrimSpace(textOf(value))) }

// resolve follows references. Once the time is up it finds nothing, which ends every walk.
func (d *Document) resolve(value any) object {
	const maxHops = 32
	for hop := 0; hop < maxHops && d.reading.Err() == nil; hop++ {
		reference := as[string](as[object](value)["$ref"])
		if reference == "" {
			return as[object](value)
		}
		pointer, local := strings.CutPrefix(reference, "#/")
		pointer, _ = url.PathUnescape(pointer) // a malformed one leads nowhere
		value = d.root
		for step := range strings.SplitSeq(pointer, "/") {
			items := as[[]any](value)
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
				value = items[i]
			} else {
				value = as[object](value)[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
			}
		}
		if d.err == nil && !local {
			d.err = fmt.Errorf("the reference %.200q is to another file; make one document of them, as with `npx @redocly/cli bundle`", reference)
		} else if d.err == nil && value == nil {
			d.err = fmt.Errorf("the reference %.200q leads nowhere", reference)
		}
	}
	return nil
}
