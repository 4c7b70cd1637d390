package config

import (
	"path"
	"strings"
	"unicode"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/pluginapi"
)

func (a *Allow) fields() []field {
	hooks := listOf(choice("hook", spelled(pluginapi.Hooks())...))
	return []field{
		set("hosts", &a.Hosts, listOf(value.host)),
		set("read", &a.Read, value.mounts),
		set("write", &a.Write, value.mounts),
		set("env", &a.Env, listOf(value.variableName)),
		set("observe", &a.Observe, hooks),
		set("modify", &a.Modify, hooks),
		set("services", &a.Services, listOf(choice("service", spelled(contract.Services())...))),
		set("secrets", &a.Secrets, entries("plugin.allow.secrets", decodeSecret, nil)),
	}
}

func spelled[T ~string](typed []T) []string {
	plain := make([]string, len(typed))
	for i, name := range typed {
		plain[i] = string(name)
	}
	return plain
}

func (a *Allow) decode(v value) {
	if !v.table(allowTitle, a.fields()) {
		return
	}
	for guest := range a.Write {
		if _, both := a.Read[guest]; both {
			v.get("write").fail("%q is under both read and write; write includes reading, so keep only that", guest)
		}
	}
}

func (v value) host() (string, bool) {
	s, ok := v.nonEmpty()
	if _, err := egress.ParseHost(s); ok && err != nil {
		// The parser's message would quote a variable's value.
		v.reject(`is not a host; write only a name, with a scheme and a port if needed: "api.example.com", "*.example.com", "http://127.0.0.1:8080"`)
		return "", false
	}
	return s, ok
}

// mounts returns the host folders of a grant, by their clean guest paths.
func (v value) mounts() (map[string]string, bool) {
	const example = `{ "/data" = "./data" }`
	written, ok := tableOf(example, existing("folder"))(v)
	mounts := make(map[string]string, len(written))
	for _, guest := range v.keys {
		clean := path.Clean(guest)
		if !path.IsAbs(guest) {
			v.get(guest).fail("%s: %q is the path that the plugin sees, so it starts with a slash, as in %s", v.key, guest, example)
		} else if _, twice := mounts[clean]; twice {
			v.get(guest).fail("%s: %q is given twice; %s", v.key, clean, keepOne)
		}
		mounts[clean] = written[guest]
	}
	return mounts, ok
}

func decodeSecret(v value) Secret {
	const title = "a secret"
	s := Secret{Header: "Authorization"}
	if v.table(title, []field{
		set("host", &s.Host, value.host),
		set("header", &s.Header, value.headerName),
		set("value", &s.Value, value.headerValue),
		set("from_turn", &s.FromTurn, value.nonEmpty),
	}) {
		v.require(title, "host", `"api.example.com"`)
		v.exclusive("value", "from_turn", "with from_turn, each turn brings the value")
		if !v.has("from_turn") {
			v.require(title, "value", `"Bearer ${MY_TOKEN}"`)
		}
	}
	return s
}

func (v value) headerName() (string, bool) {
	s, ok := v.text()
	if ok && !isPlainName(s) {
		v.fail(`%s: want only the name of a header, as in "X-Api-Key"`, v.key)
		return "", false
	}
	return s, ok
}

func (v value) headerValue() (string, bool) {
	s, ok := v.text()
	if ok && strings.ContainsFunc(s, unicode.IsControl) {
		v.fail("%s: a header cannot hold a line break or another control character; remove it", v.key)
		return "", false
	}
	return s, ok
}
