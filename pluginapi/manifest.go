package pluginapi

import "encoding/json"

// ABIVersion is the version of the contract that this package speaks.
const ABIVersion = 1

// Hook is a point in a turn at which the host calls plugins.
type Hook string

// The hooks.
const (
	BeforeInvocation Hook = "before_invocation"
	AfterInvocation  Hook = "after_invocation"
	BeforeModel      Hook = "before_model"
	AfterModel       Hook = "after_model"
	BeforeTool       Hook = "before_tool"
	AuthorizeTool    Hook = "authorize_tool"
	AfterTool        Hook = "after_tool"
	MessageAdded     Hook = "message_added"
	StreamEvent      Hook = "stream_event"
	ContextOverflow  Hook = "context_overflow"

	// RunTool stands in a Call in the place of a hook, to run one of the
	// plugin's own tools. It needs no subscription and no grant.
	RunTool Hook = "tool"
)

// Hooks lists the hooks that a plugin can subscribe to.
func Hooks() []Hook {
	return []Hook{
		BeforeInvocation, AfterInvocation, BeforeModel, AfterModel, BeforeTool,
		AuthorizeTool, AfterTool, MessageAdded, StreamEvent, ContextOverflow,
	}
}

// Service is something that the host does for a plugin that was granted it.
type Service string

// The services.
const (
	StateService     Service = "state"
	HistoryService   Service = "history"
	ArtifactsService Service = "artifacts"
	MemoryService    Service = "memory"
	ModelService     Service = "model"
	StdoutService    Service = "stdout"
	ToolsService     Service = "tools"
)

// Manifest is a plugin's description of itself. It may depend on the config
// and the Folders, and on nothing else, because the host caches it.
type Manifest struct {
	ABI          int             `json:"abi"`
	Description  string          `json:"description,omitempty"`
	Version      string          `json:"version,omitempty"`
	ConfigSchema json.RawMessage `json:"config_schema,omitempty"`
	Tools        []ToolSpec      `json:"tools,omitempty"`
	Hooks        []Subscription  `json:"hooks,omitempty"`
	Needs        Needs           `json:"needs,omitzero"`
	// Caches says that an instance holds what is slow to work out again. The
	// host then keeps one between calls, however large it has grown.
	Caches bool `json:"caches,omitempty"`
	// Mentions are what the config names, for `agenthost check` to look for.
	Mentions []Mention `json:"mentions,omitempty"`
	// Error refuses the config, and says why.
	Error string `json:"error,omitempty"`
}

// Mention is the tools of some plugins, and some of their arguments. In the name
// of a plugin or a tool, * stands for any text, and an empty list for all.
type Mention struct {
	Plugins   []string `json:"plugins,omitempty"`
	Tools     []string `json:"tools,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
}

// ToolSpec describes a tool to the model.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	// Effect, if empty, is Changes for a plugin with a write grant, and else Reads.
	Effect Effect `json:"effect,omitempty"`
	// ChangesWith names the arguments that make a call of a reading tool a change.
	ChangesWith []string `json:"changes_with,omitempty"`
	// Nullable names the arguments for which null is a value, though the schema does not say so.
	Nullable []string `json:"nullable,omitempty"`
	// Defaults come before those of the schema. The model is not sent them.
	Defaults []Default `json:"defaults,omitempty"`
}

// Default is what a tool assumes for an argument that is absent or empty, so
// that authorize_tool can see it. The first that applies counts.
type Default struct {
	Argument string          `json:"argument"`
	Value    json.RawMessage `json:"value"`
	// With, if set, names an argument without which it does not apply.
	With string `json:"with,omitempty"`
}

// Effect says whether a tool's call may run beside the others of one reply.
type Effect string

// The effects.
const (
	// Reads runs side by side with other reads.
	Reads Effect = "reads"
	// Changes starts once the calls before it have ended, and ends before the next starts.
	Changes Effect = "changes"
)

// Folders are those that an entry grants, by the paths that the guest uses.
type Folders struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
}

// Subscription asks for a hook. A plugin that subscribes to one hook several
// times is called once if any of the filters matches.
type Subscription struct {
	Hook Hook `json:"hook"`
	// Modify asks to decide and patch, not only to observe.
	Modify bool   `json:"modify,omitempty"`
	Filter Filter `json:"filter,omitzero"`
}

// Filter narrows a subscription, so that the plugin is not even loaded until
// it is needed. Every field that is set must match.
type Filter struct {
	Tools       []string    `json:"tools,omitempty"`
	ExceptTools []string    `json:"except_tools,omitempty"`
	Events      []EventType `json:"events,omitempty"`
	// Documents wants a document in the call's result or message that has one of
	// these as its format, or as the extension of its name.
	Documents []string `json:"documents,omitempty"`
	// Contains wants a text block in the call's result or message that has this text in it.
	Contains string `json:"contains,omitempty"`
	// MinTokens is the least size of the call's result, message or request.
	MinTokens int `json:"min_tokens,omitempty"`
	// MinMessages and MinFill are compared with the call's Request.
	MinMessages int     `json:"min_messages,omitempty"`
	MinFill     float64 `json:"min_fill,omitempty"`
}

// Needs lists the grants without which a plugin cannot work, beside its hooks.
type Needs struct {
	Services []Service `json:"services,omitempty"`
	Hosts    []string  `json:"hosts,omitempty"`
	Read     []string  `json:"read,omitempty"` // folders, by the path that the guest uses
	Write    []string  `json:"write,omitempty"`
	Env      []string  `json:"env,omitempty"`
}
