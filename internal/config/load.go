package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/base/textfile"
)

const defaultFile = "agent.toml"

// DefaultAgent is that of an agent whose file gives none.
const DefaultAgent = "default"

// Options say which config to load.
type Options struct {
	// File is the path of agent.toml. Empty means ./agent.toml, if it exists.
	File string
	// Model is PROVIDER:ID, and overrides the file's model.
	Model string
	// NoModel is for commands that call no model: [model] may be missing, and
	// so may ./agent.toml.
	NoModel bool
}

// Load reads and checks a config. Its error is an *Error, or joins several.
func Load(opts Options) (*Config, error) {
	override, err := parseModelFlag(opts.Model)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(opts.File, defaultFile)
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, fileError(name, err)
	}
	dir := filepath.Dir(path)
	cfg := &Config{
		File:    path,
		Dir:     dir,
		Files:   []string{path, filepath.Join(dir, envFile)},
		Agent:   Agent{Name: DefaultAgent, App: "default", Templating: true, MaxCycles: 100, MaxParallelTools: 8},
		Model:   defaultModel(),
		Storage: Storage{Sessions: filepath.Join(dir, "sessions"), Artifacts: filepath.Join(dir, "artifacts")},
		State:   map[string]json.RawMessage{},
	}

	text, err := textfile.Read(path)
	switch absent := opts.File == "" && errors.Is(err, os.ErrNotExist); {
	case absent && override == nil && !opts.NoModel:
		return nil, noConfigError()
	case absent:
		cfg.File = ""
		for _, builtin := range []string{"offloader", "sql", "window", "printer"} {
			p := defaultPlugin("the default agent")
			p.Name, p.Source, p.Shared = builtin, builtinPrefix+builtin, true
			cfg.Plugins = append(cfg.Plugins, p)
		}
	case err != nil:
		return nil, fileError(name, err)
	}

	doc, syntaxErr := parseDocument(name, text)
	cfg.Getenv, err = loadEnv(filepath.Join(filepath.Dir(name), envFile))
	if err := errors.Join(syntaxErr, err); err != nil {
		return nil, err
	}
	d := &decoder{document: doc, dir: dir, getenv: cfg.Getenv}
	root := value{node: doc.root, d: d}
	root.table(topLevel, cfg.fields(func(v value) { cfg.Model.decode(v, override, !opts.NoModel) }))
	if override != nil {
		cfg.Model.Provider, cfg.Model.ID = override.Provider, override.ID
	} else if !opts.NoModel && !root.has("model") && !root.has("step") {
		root.fail("no [model] table; add one with provider and id, or pass --model PROVIDER:ID")
	}
	cfg.checkWorkflow(root)
	if err := d.err(); err != nil {
		return nil, err
	}
	cfg.Model.settleFallbacks()
	return cfg, nil
}

func noConfigError() error {
	if _, err := os.Stat(defaultFile + ".txt"); err == nil {
		return &Error{Message: "no agent.toml in this folder, but an agent.toml.txt; rename it to agent.toml"}
	}
	return &Error{Message: "no agent.toml in this folder; run `agenthost init` to write one, or pass --model PROVIDER:ID"}
}

const (
	agentTitle    = "[agent]"
	modelTitle    = "[model]"
	storageTitle  = "[storage]"
	pluginTitle   = "[[plugin]]"
	allowTitle    = "a plugin's allow = { … }"
	toolTitle     = "[[plugin.tool]]"
	mcpTitle      = "[[mcp]]"
	subagentTitle = "[[subagent]]"
)

func (c *Config) fields(decodeModel func(value)) []field {
	return []field{
		{"agent", func(v value) { v.table(agentTitle, c.Agent.fields()) }},
		{"model", decodeModel},
		{"storage", func(v value) { v.table(storageTitle, c.Storage.fields()) }},
		set("step", &c.Steps, entries("step", decodeStep, func(s Step) string { return s.Name })),
		set("state", &c.State, tableOf(`{ key = "value" }`, value.json)),
		set("plugin", &c.Plugins, entries("plugin", decodePlugin, func(p Plugin) string { return p.Name })),
		set("mcp", &c.MCP, entries("mcp", decodeMCP, func(m MCP) string { return m.Name })),
		set("command", &c.Commands, decodeCommands),
		set("subagent", &c.Subagents, entries("subagent", decodeSubagent, func(s Subagent) string { return s.Name })),
	}
}

func (a *Agent) fields() []field {
	return []field{
		set("name", &a.Name, checked(value.nonEmpty, func(name string) error { return names.CheckID("agent", name) })),
		set("description", &a.Description, value.text),
		set("app", &a.App, value.nonEmpty),
		set("instruction", &a.Instruction, value.literal),
		set("templating", &a.Templating, value.boolean),
		set("output_key", &a.OutputKey, checked(value.text, names.CheckKey)),
		set("max_cycles", &a.MaxCycles, atLeast(1)),
		set("timeout", &a.Timeout, value.duration),
		set("max_turn_tokens", &a.MaxTurnTokens, atLeast(0)),
		set("max_parallel_tools", &a.MaxParallelTools, atLeast(1)),
	}
}

func (s *Storage) fields() []field {
	return []field{
		set("sessions", &s.Sessions, value.store),
		set("artifacts", &s.Artifacts, value.store),
	}
}

func (v value) store() (string, bool) {
	s, ok := v.location()
	switch scheme, _, isURL := strings.Cut(s, "://"); {
	case !ok:
	case !isURL:
		return absolute(v.d.dir, s), true
	case scheme == "s3", scheme == "postgres", scheme == "postgresql":
		return s, true
	default:
		v.fail("%s: unknown kind of URL; use a folder, s3://bucket/prefix or postgres://…", v.key)
	}
	return "", false
}
