package config

import (
	"encoding/hex"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const builtinPrefix = "builtin:"

func defaultPlugin(where string) Plugin {
	return Plugin{
		Where:     where,
		Config:    json.RawMessage("{}"),
		Timeout:   30 * time.Second,
		Memory:    512 << 20,
		MaxOutput: 32 << 20,
		OnError:   "fail",
	}
}

func (p *Plugin) fields() []field {
	return []field{
		set("source", &p.Source, value.source),
		set("name", &p.Name, value.nonEmpty),
		set("sha256", &p.SHA256, value.digest),
		set("runtime", &p.Runtime, value.runtime),
		set("config", &p.Config, value.object),
		set("timeout", &p.Timeout, value.duration),
		set("memory", &p.Memory, sizeFrom(64<<10, "64KiB")),
		set("max_output", &p.MaxOutput, sizeFrom(1, "1B")),
		set("on_error", &p.OnError, choice("choice", "fail", "skip")),
		set("shared", &p.Shared, value.boolean),
		{"allow", p.Allow.decode},
		set("tools", &p.Only, value.toolPatterns),
		set("exclude_tools", &p.Exclude, value.toolPatterns),
		set("tool", &p.Tools, entries("plugin.tool", decodeTool, func(t Tool) string { return t.Name })),
	}
}

func decodePlugin(v value) Plugin {
	p := defaultPlugin(v.where())
	if !v.table(pluginTitle, p.fields()) {
		return p
	}
	v.require(pluginTitle, "source", `"builtin:printer" or "./tool.wasm"`)
	for language, variable := range map[string]string{"python": "AGENTHOST_PYTHON_WASM", "javascript": "AGENTHOST_JS_WASM"} {
		location, _ := v.d.getenv(variable)
		if location == "" {
			continue
		}
		if p.Runtimes == nil {
			p.Runtimes = map[string]string{}
		}
		dir := v.d.dir // of .env
		if _, inShell := os.LookupEnv(variable); inShell {
			dir, _ = os.Getwd()
		}
		p.Runtimes[language] = fileOrURL(dir, location)
	}
	if v.has("config") {
		p.WrittenConfig = v.get("config").unexpanded()
	}
	if !v.has("shared") {
		p.Shared = strings.HasPrefix(p.Source, builtinPrefix)
	}
	if !v.has("name") && p.Source != "" {
		if p.Name = DefaultName(p.Source); p.Name == "" {
			v.fail(`no name follows from this source; add name = "…"`)
		}
	}
	if strings.HasPrefix(p.Name, "(") { // the host keeps its own data under such names
		v.fail(`a plugin's name cannot start with "("; give another, with name = "…"`)
	}
	return p
}

// DefaultName returns the name of a plugin whose entry gives none, or "" if
// none follows from the source.
func DefaultName(source string) string {
	if name, ok := strings.CutPrefix(source, builtinPrefix); ok {
		return name
	}
	name := filepath.Base(source)
	if repository, ok := strings.CutPrefix(source, "oci://"); ok {
		repository, _, _ = strings.Cut(repository, "@")
		name, _, _ = strings.Cut(path.Base(repository), ":")
	} else if u, err := url.Parse(source); err == nil && u.Host != "" {
		name = path.Base(u.Path)
	}
	// A folder keeps its name, under which its plugin has stored things.
	if info, err := os.Stat(source); strings.EqualFold(path.Ext(name), ".wasm") || Format(name) != "" && (err != nil || !info.IsDir()) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.Trim(name, `./\`)
}

// Format names the kind of text that a file's name stands for, if it is one that can be a source.
func Format(file string) string {
	switch strings.ToLower(path.Ext(file)) {
	case ".py":
		return "python"
	case ".js", ".mjs":
		return "javascript"
	case ".json", ".yaml", ".yml":
		return "openapi"
	}
	return ""
}

func (v value) runtime() (string, bool) {
	s, ok := v.location()
	return fileOrURL(v.d.dir, s), ok
}

func fileOrURL(dir, location string) string {
	if strings.Contains(location, "://") {
		return location
	}
	return absolute(dir, location)
}

func (v value) source() (string, bool) {
	s, ok := v.location()
	if !ok {
		return "", false
	}
	prefix, rest, _ := strings.Cut(s, ":")
	u, err := url.Parse(s)
	hasHost := err == nil && u.Host != ""
	switch {
	case prefix == "builtin" && isPlainName(rest):
		return s, true
	case hasHost && (prefix == "https" || prefix == "oci" || prefix == "http" && isLoopback(u.Hostname())):
		return s, true
	case strings.Contains(s, "://") || len(prefix) > 1 && prefix != s && isPlainName(prefix):
		v.fail("source: want builtin:NAME, the path of a .wasm file or a Go package, of a script or an OpenAPI document, https://… or oci://…")
		return "", false
	}
	return absolute(v.d.dir, s), true
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (v value) digest() (string, bool) {
	s, ok := v.text()
	s = strings.TrimPrefix(strings.ToLower(s), "sha256:")
	if sum, err := hex.DecodeString(s); ok && (err != nil || len(sum) != 32) {
		v.reject("is not a SHA-256; give its 64 hexadecimal digits")
		return "", false
	}
	return s, ok
}
