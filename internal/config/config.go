// Package config reads agent.toml and the .env file beside it.
package config

import (
	"encoding/json"
	"time"
)

// Config is a checked agent.toml: defaults are filled in, variables expanded
// and paths absolute.
type Config struct {
	// File is the absolute path of agent.toml, or empty if there is none.
	File string
	// Dir is the folder that relative paths started from.
	Dir string
	// Files are the absolute paths of agent.toml and .env, whether they exist
	// or not: a change to either calls for a new Load.
	Files []string
	// Getenv looks a variable up in the real environment, then in .env.
	Getenv func(name string) (string, bool)

	Agent     Agent
	Model     Model
	Storage   Storage
	State     map[string]json.RawMessage
	Plugins   []Plugin
	MCP       []MCP
	Commands  []Command
	Subagents []Subagent
	Steps     []Step // any make it a workflow
}

// Agent is the [agent] table.
type Agent struct {
	Name             string        // name, "default"
	Description      string        // description: for other agents
	App              string        // app, "default": whose "app:" and "user:" state this agent shares
	Instruction      string        // instruction
	Templating       bool          // templating, true
	OutputKey        string        // output_key
	MaxCycles        int           // max_cycles, 100
	Timeout          time.Duration // timeout, none
	MaxTurnTokens    int           // max_turn_tokens, none
	MaxParallelTools int           // max_parallel_tools, 8
}

// Model is the [model] table.
type Model struct {
	Provider        string            // provider
	ID              string            // id; for provider "script", the absolute path of the script
	Region          string            // region
	Profile         string            // profile
	BaseURL         string            // base_url
	APIKeyEnv       string            // api_key_env
	MaxTokens       int               // max_tokens; 0 leaves it to the provider
	MaxTokensField  string            // max_tokens_field: "max_tokens" or "max_completion_tokens"
	Temperature     *float64          // temperature
	ContextTokens   int               // context_tokens; 0 leaves it to the provider
	ReasoningTokens int               // reasoning_tokens: the thinking budget; 0 is off
	PromptCache     *bool             // prompt_cache; unset is on for models known to have one
	IdleTimeout     time.Duration     // idle_timeout, 2m
	MaxAttempts     int               // max_attempts, 6
	Extra           json.RawMessage   // extra: a table of fields added to each request
	API             string            // api: "responses" or "chat"; by default, by endpoint
	Effort          string            // effort
	Headers         map[string]string // headers
	Guardrail       Guardrail         // guardrail
	Fallback        []Model           // fallback
}

// Guardrail names one of Bedrock's.
type Guardrail struct{ ID, Version string }

// Selection is the patterns that pick which of an entry's tools are offered.
type Selection struct {
	Only    []string // tools; nil for all
	Exclude []string // exclude_tools
}

// Storage is the [storage] table. Each is an absolute folder or a URL.
type Storage struct {
	Sessions  string // sessions, "./sessions"
	Artifacts string // artifacts, "./artifacts"
}

// Plugin is one [[plugin]] entry.
type Plugin struct {
	// Where is "file:line" of the entry, for messages. It is left out of JSON,
	// by which a reload tells whether anything has changed.
	Where   string `json:"-"`
	Name    string // name; by default from the source; unique
	Source  string // source: builtin:NAME, an absolute path, https://… or oci://…
	SHA256  string // sha256
	Runtime string // runtime: the file or URL of a script's interpreter
	// Runtimes are those that variables name for every entry, by language.
	Runtimes map[string]string
	Config   json.RawMessage // config, "{}"
	// WrittenConfig is Config with its variables unexpanded, or nil.
	WrittenConfig json.RawMessage `json:"-"`
	Timeout       time.Duration   // timeout, 30s
	Memory        int64           // memory, 512MiB
	MaxOutput     int64           // max_output, 32MiB
	OnError       string          // on_error: "fail" (default) or "skip"
	Shared        bool            // shared; true by default for a builtin only
	Allow         Allow           // allow
	Tools         []Tool          // [[plugin.tool]]
	Selection
}

// Allow is what an entry grants its module.
type Allow struct {
	Hosts    []string          // hosts
	Read     map[string]string // read: guest path to absolute host folder
	Write    map[string]string // write
	Env      []string          // env
	Observe  []string          // observe: hook names
	Modify   []string          // modify: hook names
	Services []string          // services
	Secrets  []Secret          // secrets
}

// Secret is a header that the host adds to a guest's requests for one host.
type Secret struct {
	Host     string // host
	Header   string // header, "Authorization"
	Value    string // value
	FromTurn string // from_turn: the name under which each turn brings the value
}

// Tool describes a tool of a module that does not describe itself.
type Tool struct {
	Name        string          // name
	Description string          // description
	Schema      json.RawMessage // schema, or built from params
	Args        []string        // args
	Export      string          // export
	Input       *string         // input
	Effect      string          // effect: "reads" or "changes"
}

// MCP is one [[mcp]] entry: it has a command or a URL.
type MCP struct {
	Where   string            `json:"-"`
	Name    string            // name
	Command []string          // command
	Env     map[string]string // env
	URL     string            // url
	Headers map[string]string // headers
	Timeout time.Duration     // timeout, 60s
	Effect  string            // effect: of the tools that are not marked read-only
	Selection
	Instructions bool  // instructions, true: whether the model gets the server's
	OAuth        OAuth // oauth
}

// OAuth is a client that was registered by hand, for `agenthost mcp login`.
type OAuth struct {
	ClientID, ClientSecret string // client_id, client_secret
	Port                   int    // port: of the redirect; by default any
}

// Subagent is one [[subagent]] entry: another agent.toml, or an A2A agent, offered as a tool.
type Subagent struct {
	Where       string `json:"-"`
	Name        string // name: the tool's
	Description string // description
	File        string // config: an absolute path
	Handoff     bool   // handoff: it takes over the conversation

	URL     string            // url, in the place of config
	Headers map[string]string // headers
	Timeout time.Duration     // timeout, 10m
}
