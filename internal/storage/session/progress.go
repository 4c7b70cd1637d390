package session

import "github.com/agenthost/agenthost/pluginapi"

// Progress is what another process needs, beside the log, to go on with a turn.
// It is part of the head, so it commits together with state. JSON that is not
// ours is kept in strings, which a file's indentation leaves alone.
type Progress struct {
	// ID names the turn's inner conversations.
	ID string `json:"id,omitempty"`
	// Task is the id that the prompt has, or is about to get.
	Task   int    `json:"task"`
	Schema string `json:"schema,omitempty"`
	Pause  bool   `json:"pause,omitempty"`

	// Tally covers the messages below Counted.
	Tally
	Counted int `json:"counted,omitempty"`
	// Recorded counts, by step, the cycles that the journal has already.
	Recorded map[string]int `json:"recorded,omitempty"`
	// Private is the plugins' stores for the turn, and Scripts where scripted models stand.
	Private string `json:"private,omitempty"`
	Scripts string `json:"scripts,omitempty"`
	// Void is the id of a reply that was cut off, and so is no answer.
	Void int `json:"void,omitempty"`

	// The next four hold only while At is the id of the log's next message.
	At int `json:"at"`
	// Holder is the agent that Calls and Held are of.
	Holder []string `json:"holder,omitempty"`
	// Calls are those of the newest message. If it is nil, any of them may have run.
	Calls []Call `json:"calls,omitempty"`
	// Held is a question at a hook that is not a call's.
	Held *Held `json:"held,omitempty"`
	// Pending is every question without an answer, those of inner conversations too.
	Pending []Pending `json:"pending,omitempty"`

	// Answers are by id. Waiting says that the turn has paused since the last came.
	Answers map[string]string `json:"answers,omitempty"`
	Waiting bool              `json:"waiting,omitempty"`
	Flow    *Flow             `json:"flow,omitempty"`
	// Done keeps the end of an inner conversation, until the outer turn has ended.
	Done *Done `json:"done,omitempty"`
}

// Tally is what a turn, or a part of it, has done and spent.
type Tally struct {
	Cycles      []Cycle                    `json:"cycles,omitempty"`
	PluginUsage map[string]pluginapi.Usage `json:"plugin_usage,omitempty"`
	ToolCalls   []ToolCall                 `json:"tool_calls,omitempty"`
}

// ToolCall reports a call. host.ToolCall explains the fields.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Outcome   string `json:"outcome"`
	Result    string `json:"result,omitempty"`
	Step      string `json:"step,omitempty"`
}

// Call is how far a tool call has come. The zero value has not begun.
type Call struct {
	// Started is committed before the tool starts.
	Started bool             `json:"started,omitempty"`
	Held    *Held            `json:"held,omitempty"`
	Result  *pluginapi.Block `json:"result,omitempty"`
}

// Held is a hook or a tool that a question has stopped.
type Held struct {
	Hook    pluginapi.Hook `json:"hook,omitempty"`
	Plugin  string         `json:"plugin,omitempty"`
	Retries int            `json:"retries,omitempty"`
	// Digest is of the plugins and grants that the question was about.
	Digest   string             `json:"digest,omitempty"`
	Question pluginapi.Question `json:"question,omitzero"`
	Pending  []Pending          `json:"pending,omitempty"`
	// Answers are those so far, by hook, plugin and retry.
	Answers map[string][]Answer `json:"answers,omitempty"`
	// Ahead says that it was asked before the call's turn had come, and Stale that
	// an answer was dropped, so the call may not run unless it is asked about again.
	Ahead bool `json:"ahead,omitempty"`
	Stale bool `json:"stale,omitempty"`
	// Inside says that the tool is an inner conversation, which knows how far it
	// came. Spent is the part of its usage that has been counted.
	Inside bool            `json:"inside,omitempty"`
	Spent  pluginapi.Usage `json:"spent,omitzero"`
	// Remote is the task of another server's agent that waits for the answer.
	Remote RemoteTask `json:"remote,omitzero"`

	// The rest is what the hook was about, as the plugins before had left it.
	Attempt    int                  `json:"attempt,omitempty"`
	Input      string               `json:"input,omitempty"`
	Content    []pluginapi.Block    `json:"content,omitempty"`
	IsError    bool                 `json:"is_error,omitempty"`
	ReplacedBy string               `json:"replaced_by,omitempty"`
	StopReason pluginapi.StopReason `json:"stop_reason,omitempty"`
	Usage      pluginapi.Usage      `json:"usage,omitzero"`
}

// RemoteTask is an A2A task, and how many answers it has been sent.
type RemoteTask struct {
	ID      string `json:"id"`
	Context string `json:"context"`
	Answers int    `json:"answers,omitempty"`
	// Asked is the question that the user was shown.
	Asked string `json:"asked,omitempty"`
}

// Answer is one that a plugin gets, with the user's reason for it.
type Answer struct {
	Text   string `json:"text"`
	Reason string `json:"reason,omitempty"`
}

// Pending is a question as the user sees it.
type Pending struct {
	ID       string   `json:"id"`
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty"`
	Plugin   string   `json:"plugin"`
	Call     string   `json:"call,omitempty"`
}

// Flow is how far a workflow has come. Its tally is of the finished steps.
type Flow struct {
	Steps map[string]*Step `json:"steps"`
	Tally
}

// Step is how far one step has come.
type Step struct {
	State StepState `json:"state,omitempty"`
	// Runs counts its finished runs, and Round those since its own loop began.
	Runs  int `json:"runs,omitempty"`
	Round int `json:"round,omitempty"`
	// Items are those of for_each, as they were when it started.
	Items []string `json:"items,omitempty"`
}

// StepState is empty for a step that is yet to start.
type StepState string

// The states of a step.
const (
	StepStarted StepState = "started"
	StepDone    StepState = "done"
	StepSkipped StepState = "skipped"
)

// Done is how an inner conversation ended.
type Done struct {
	Text       string               `json:"text"`
	IsJSON     bool                 `json:"is_json,omitempty"`
	StopReason pluginapi.StopReason `json:"stop_reason"`
	Error      string               `json:"error,omitempty"`
}
