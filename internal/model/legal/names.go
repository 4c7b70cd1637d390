package legal

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unsafe"

	"github.com/agenthost/agenthost/internal/model"
)

const (
	maxName = 64
	maxID   = 40 // OpenAI's limit; Bedrock's is 64
	// A tool that takes nothing still needs a schema.
	noArguments = `{"type":"object","properties":{}}`
)

// uniqueID depends only on the ids before it, so that a growing history keeps
// its prefix, and with it the prompt cache and its signatures.
func (b *builder) uniqueID(id string) string {
	for n := len(b.ids); id == "" || len(id) > maxID || strings.ContainsFunc(id, illegalInName) || b.ids[id]; n++ {
		id = "call_" + strconv.Itoa(n)
	}
	b.ids[id] = true
	return id
}

// legalName repairs a name that a model made up.
func legalName(name string) string {
	if name == "" {
		return "unnamed"
	}
	name = strings.Map(func(r rune) rune {
		if illegalInName(r) {
			return '_'
		}
		return r
	}, name)
	return name[:min(len(name), maxName)]
}

// legalTools offers a stand-in if there are none: providers refuse a history
// with tool calls in a request without tools.
func legalTools(tools []model.Tool, needed bool) []model.Tool {
	if len(tools) == 0 && needed {
		tools = []model.Tool{{Name: "no_tools", Description: "No tools are available now. Never call this."}}
	}
	tools = slices.Clone(tools)
	for i := range tools {
		tools[i].Schema = objectSchema(tools[i].Schema)
		if blank(tools[i].Description) {
			tools[i].Description = ""
		}
	}
	return tools
}

// objectSchema says outright that the arguments are an object, as providers demand.
func objectSchema(schema json.RawMessage) json.RawMessage {
	const opening = `{"type":"object"`
	if bytes.HasPrefix(schema, []byte(opening)) {
		return schema
	}
	var keywords map[string]json.RawMessage
	if json.Unmarshal(schema, &keywords) != nil || len(keywords) == 0 {
		return json.RawMessage(noArguments)
	}
	if keywords["type"] != nil {
		return schema
	}
	return slices.Concat([]byte(opening+","), bytes.TrimSpace(schema)[1:])
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func illegalInName(r rune) bool { return !alphanumeric(r) && r != '_' && r != '-' }

// invisible is wider than Go's whitespace, because the servers' languages trim
// control characters and byte order marks too.
func invisible(r rune) bool { return r <= ' ' || r == '\ufeff' || unicode.IsSpace(r) }

// view avoids copying a large body for every call. Bodies are never written to.
func view(body []byte) string { return unsafe.String(unsafe.SliceData(body), len(body)) }
