package pluginapi

import "encoding/json"

// Method is one operation of a service. The part before the dot names the
// grant that it needs; "body" needs none.
type Method string

// The methods. Each comment gives the request's fields, then the response's.
const (
	BodyRead      Method = "body.read"      // Handle, Offset, Length → raw bytes
	BodyPut       Method = "body.put"       // raw bytes → Handle
	StateGet      Method = "state.get"      // Key → Value, absent if there is none
	StateAll      Method = "state.all"      // → Value, an object
	HistoryList   Method = "history.list"   // Offset, Length → Messages
	ArtifactsPut  Method = "artifacts.put"  // Key, ContentType, File, Note, Handle → Reference
	ArtifactsOpen Method = "artifacts.open" // Reference, or a File → Handle, Size, ContentType
	ArtifactsList Method = "artifacts.list" // → Artifacts
	MemorySearch  Method = "memory.search"  // Query, Length → Memories
	ModelCall     Method = "model.call"     // Instruction, Messages, MaxTokens → Text, StopReason
	ToolsList     Method = "tools.list"     // → Tools
)

// ServiceRequest asks the host for something. On the wire it is one line of
// JSON, then a newline and the raw bytes if the method takes any. A
// ServiceResponse is framed in the same way.
type ServiceRequest struct {
	Method Method `json:"method"`
	Key    string `json:"key,omitempty"`
	Handle int    `json:"handle,omitempty"`
	Offset int    `json:"offset,omitempty"`
	// Length 0 means all that there is.
	Length      int       `json:"length,omitempty"`
	Reference   string    `json:"reference,omitempty"`
	ContentType string    `json:"content_type,omitempty"`
	File        string    `json:"file,omitempty"`
	Note        string    `json:"note,omitempty"`
	Instruction string    `json:"instruction,omitempty"`
	Messages    []Message `json:"messages,omitempty"`
	MaxTokens   int       `json:"max_tokens,omitempty"`
	Query       string    `json:"query,omitempty"`
}

// ServiceResponse is the host's answer to a ServiceRequest.
type ServiceResponse struct {
	// Error is a failure that the plugin may handle. A missing grant is not
	// one: it ends the call.
	Error string `json:"error,omitempty"`
	// Overflow says that the Error of a model call is for the size of its messages.
	Overflow bool `json:"overflow,omitempty"`

	Value       json.RawMessage `json:"value,omitempty"`
	Handle      int             `json:"handle,omitempty"`
	Size        int             `json:"size,omitempty"`
	Reference   string          `json:"reference,omitempty"`
	ContentType string          `json:"content_type,omitempty"`
	Messages    []Message       `json:"messages,omitempty"`
	Text        string          `json:"text,omitempty"`
	StopReason  StopReason      `json:"stop_reason,omitempty"`
	Memories    []Memory        `json:"memories,omitempty"`
	Artifacts   []ArtifactInfo  `json:"artifacts,omitempty"`
	Tools       []ToolInfo      `json:"tools,omitempty"`
}

// ToolInfo describes one of the agent's tools, under the name that the model knows.
type ToolInfo struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Plugin      string `json:"plugin"`
}

// ArtifactInfo describes one of the session's artifacts.
type ArtifactInfo struct {
	Reference   string `json:"reference"`
	Key         string `json:"key"`
	ContentType string `json:"content_type"`
	Size        int    `json:"size"`
	// File is the name of the file that it came from, by which it can be opened too.
	File string `json:"file,omitempty"`
	// Note is what the plugin that saved it tells other plugins about it.
	Note string `json:"note,omitempty"`
}

// Memory is a passage of a message in one of the user's other sessions.
type Memory struct {
	Session string `json:"session"`
	Role    Role   `json:"role"`
	Text    string `json:"text"`
	// Time is in RFC 3339, or empty if the message has none.
	Time string `json:"time,omitempty"`
}

// HTTPRequest is a request that the host makes for a plugin, to a host in its
// allow.hosts.
type HTTPRequest struct {
	URL     string            `json:"url"`
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    []byte            `json:"-"`
}

// HTTPResponse is the answer to an HTTPRequest. Header names are lower case.
type HTTPResponse struct {
	Status  int
	Headers map[string]string
	Body    []byte
}

// host is what a plugin runs against: the sandbox, or package plugintest.
// Plugins use it through the methods of Call.
type host interface {
	Service(request ServiceRequest, body []byte) (ServiceResponse, []byte)
	HTTP(request HTTPRequest) HTTPResponse
	// Log writes a line to the plugin's log. A warning is shown to the user.
	Log(warning bool, message string)
}
