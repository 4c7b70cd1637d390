package manage

import (
	"context"
	"encoding/json"

	"github.com/agenthost/agenthost/pluginapi"
)

// Settings are the parts of an entry that flags give. Paths start from the
// working folder.
type Settings struct {
	Name, SHA256 string
	Config       json.RawMessage
	Hosts, Env   []string
	Read, Write  map[string]string
}

// Module is what a module offers and asks for.
type Module struct {
	Name        string                   `json:"name"`
	Source      string                   `json:"source"`
	SHA256      string                   `json:"sha256"`
	Kind        string                   `json:"kind"`
	Version     string                   `json:"version,omitempty"`
	Description string                   `json:"description,omitempty"`
	Tools       []pluginapi.ToolSpec     `json:"tools"`
	Hooks       []pluginapi.Subscription `json:"hooks"`
	Needs       pluginapi.Needs          `json:"needs"`
	// Allow is the line of TOML that grants all it asks for, if that is anything.
	Allow        string          `json:"allow,omitempty"`
	ConfigSchema json.RawMessage `json:"config_schema,omitempty"`
	// ConfigError is why the module refuses its config. It may then offer and
	// need more than is listed.
	ConfigError string `json:"config_error,omitempty"`
	// MayUse names the keys of allow that a module which declares no needs has
	// the imports for.
	MayUse []string `json:"may_use,omitempty"`
	// Undescribed says that only [[plugin.tool]] can describe its tools, so those
	// listed are stand-ins.
	Undescribed bool `json:"undescribed,omitempty"`
}

// Plan is a change to agent.toml that has yet to be made.
type Plan struct {
	Module
	// Entry is the text of a new entry.
	Entry string `json:"entry,omitempty"`
	// PreviousSHA256 and Changes compare an update with the module before it.
	PreviousSHA256 string   `json:"previous_sha256,omitempty"`
	Changes        []string `json:"changes,omitempty"`
	// NewGrants is what only the module has asked for, as a line of TOML. The
	// user must agree to it.
	NewGrants string `json:"new_grants,omitempty"`
	// Apply writes the change. It is nil if there is none.
	Apply func() error `json:"-"`
}

// Call says what to run.
type Call struct {
	// Plugin is an entry or a source, and Target one of its tools or hooks. Either
	// may be empty if the other leaves no doubt.
	Plugin, Target string
	// Input is a tool's arguments or a hook's call. It may be empty.
	Input json.RawMessage
	// Settings are for a source.
	Settings Settings
	// With no SessionID, the call starts from nothing and nothing is stored.
	SessionID, UserID string
	State             []pluginapi.StateChange
	OnEvent           func(pluginapi.Event)
	Ask               func(ctx context.Context, plugin string, question pluginapi.Question) (string, error)
}

// Outcome holds a tool's Result or a hook's Reply.
type Outcome struct {
	Result *pluginapi.Block
	Reply  *pluginapi.Reply
}

// Failure is the error of a plugin that ran, or of a download or a build. Any
// other error is a fault in the arguments or the config.
type Failure struct{ Err error }

func (f Failure) Error() string { return f.Err.Error() }
func (f Failure) Unwrap() error { return f.Err }
