package config

import (
	"net/url"
	"time"
)

func (s *Subagent) fields() []field {
	return []field{
		set("name", &s.Name, value.toolName),
		set("description", &s.Description, value.text),
		set("config", &s.File, existing("file")),
		set("handoff", &s.Handoff, value.boolean),
		set("url", &s.URL, value.webURL),
		set("headers", &s.Headers, value.headers),
		set("timeout", &s.Timeout, value.duration),
	}
}

// Source is the entry's file, or its URL without the parts that may hold a key.
func (s Subagent) Source() string {
	if u, err := url.Parse(s.URL); err == nil && s.URL != "" {
		return u.Scheme + "://" + u.Host
	}
	return s.File
}

func decodeSubagent(v value) Subagent {
	s := Subagent{Where: v.where(), Timeout: 10 * time.Minute}
	if !v.table(subagentTitle, s.fields()) {
		return s
	}
	v.require(subagentTitle, "name", `"researcher"`)
	if v.has("url") {
		v.exclusive("config", "url", "config runs an agent here, and url reaches one over A2A")
		if s.Handoff {
			v.get("handoff").fail("handoff goes with config; an agent at a url cannot share this session")
		}
		return s
	}
	v.require(subagentTitle, "config", `"./researcher/agent.toml"`)
	for _, key := range []string{"headers", "timeout"} {
		if v.has(key) {
			v.get(key).fail("%s goes with url; an agent with a config has its settings there", key)
		}
	}
	return s
}
