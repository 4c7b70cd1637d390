package config

import (
	"time"
)

func (m *MCP) fields() []field {
	return []field{
		set("name", &m.Name, value.nonEmpty),
		set("command", &m.Command, value.command),
		set("env", &m.Env, tableOf(`{ NAME = "value" }`, value.text)),
		set("url", &m.URL, value.webURL),
		set("headers", &m.Headers, value.headers),
		set("timeout", &m.Timeout, value.duration),
		set("effect", &m.Effect, choice("effect", "reads", "changes")),
		set("tools", &m.Only, value.toolPatterns),
		set("exclude_tools", &m.Exclude, value.toolPatterns),
		set("instructions", &m.Instructions, value.boolean),
		{"oauth", func(v value) {
			o := &m.OAuth
			v.table("oauth", []field{set("client_id", &o.ClientID, value.nonEmpty), set("client_secret", &o.ClientSecret, value.text), set("port", &o.Port, atLeast(1))})
		}},
	}
}

func decodeMCP(v value) MCP {
	m := MCP{Where: v.where(), Timeout: time.Minute, Instructions: true}
	if !v.table(mcpTitle, m.fields()) {
		return m
	}
	v.require(mcpTitle, "name", `"files"`)
	switch command, url := v.has("command"), v.has("url"); {
	case !command && !url:
		v.fail(`%s has neither command nor url; add command = ["program", "arg"] or url = "https://…"`, mcpTitle)
	case command && url:
		v.exclusive("command", "url", "command starts a server, and url reaches one that runs")
	case command && v.has("headers"):
		v.get("headers").fail("headers go with url; a command takes env")
	case url && v.has("env"):
		v.get("env").fail("env goes with command; a url takes headers")
	}
	return m
}
