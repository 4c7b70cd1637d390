package plugin

import (
	"encoding/json"
	"strings"

	"github.com/agenthost/agenthost/internal/config"
)

// arguments fills the templates of a [[plugin.tool]].
type arguments map[string]json.RawMessage

// plainText gives a string without its quotes, nothing for null, and any other
// value as JSON.
func plainText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (a arguments) text(name string) string { return plainText(a[name]) }

// input fills a template. In one that is JSON, a string stays escaped, so that
// a quote in it cannot end the string around its placeholder.
func (a arguments) input(template string) string {
	shape := strings.TrimSpace(config.FillTemplate(template, func(string) string { return "0" }))
	if !json.Valid([]byte(shape)) || !strings.ContainsAny(shape[:1], `{["`) {
		return config.FillTemplate(template, a.text)
	}
	return config.FillTemplate(template, func(name string) string {
		if value := a[name]; len(value) > 0 && value[0] == '"' {
			return string(value[1 : len(value)-1])
		}
		return a.text(name)
	})
}

// argv makes one argument of each template, except that a placeholder on its
// own makes none if its value is missing, and one for each item of a list.
func (a arguments) argv(templates []string) (argv []string) {
	for _, template := range templates {
		var only string
		filled := config.FillTemplate(template, func(name string) string {
			if template == "{"+name+"}" {
				only = name
			}
			return a.text(name)
		})
		var items []json.RawMessage
		if only == "" || a[only] != nil && json.Unmarshal(a[only], &items) != nil {
			argv = append(argv, filled)
		}
		for _, item := range items {
			argv = append(argv, plainText(item))
		}
	}
	return argv
}

// extismConfig gives an entry's config as Extism has it: every value is text.
func extismConfig(entry config.Plugin) map[string]string {
	var values arguments
	_ = json.Unmarshal(entry.Config, &values) // the loader made it from a table
	texts := make(map[string]string, len(values))
	for name := range values {
		texts[name] = values.text(name)
	}
	return texts
}
