package script

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

// referencePattern matches the name of an artifact, which is new in every run.
const referencePattern = `\d{13}_\d{6}_[\pL\pN_.-]*[\pL\pN]`

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(referencePattern) })

// Recorder makes a script of a model's replies. It is safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	replies []recorded
}

type recorded struct {
	Agent      string            `toml:"agent,omitempty"`
	Capture    map[string]string `toml:"capture,omitempty"`
	Text       string            `toml:"text,omitempty"`
	Tools      []recordedCall    `toml:"tools,omitempty"`
	StopReason string            `toml:"stop_reason,omitempty"`
	Error      string            `toml:"error,omitempty"`
	// shown are the references in the message that it replies to, in order.
	shown []string
}

type recordedCall struct {
	Name  string `toml:"name"`
	Input string `toml:"input"`
}

// Add takes the outcome of a call. Of failures, it keeps an overflow, which plugins answer.
func (r *Recorder) Add(req *model.Request, response *model.Response, err error) {
	if err != nil && !model.IsOverflow(err) || len(req.Messages) == 0 {
		return
	}
	one := recorded{Agent: req.Speaker, shown: reference().FindAllString(newestText(req), -1), Capture: map[string]string{}}
	if err != nil {
		one.Error, response = "overflow", &model.Response{}
	}
	for _, block := range response.Content {
		switch block.Type {
		case pluginapi.TextBlock:
			one.Text += block.Text
		case pluginapi.ToolUseBlock:
			one.Tools = append(one.Tools, recordedCall{block.Name, cmp.Or(string(block.JSON), block.Text)})
		}
	}
	if slices.Contains([]pluginapi.StopReason{pluginapi.StopMaxTokens, pluginapi.StopSequence, pluginapi.StopContentFiltered}, response.StopReason) {
		one.StopReason = string(response.StopReason)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies = append(r.replies, one)
	added := &r.replies[len(r.replies)-1]
	added.Text = r.template(added.Text)
	for i := range added.Tools {
		added.Tools[i].Input = r.template(added.Tools[i].Input)
	}
}

// template keeps text from being taken for placeholders, and makes one of each
// reference that the model has repeated.
func (r *Recorder) template(text string) string {
	text = placeholder().ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "{{braces}}$1}}")
	return reference().ReplaceAllStringFunc(text, func(found string) string {
		for i, earlier := range r.replies {
			if at := slices.Index(earlier.shown, found); at >= 0 {
				name := fmt.Sprintf("artifact-%d-%d", i+1, at+1)
				earlier.Capture[name] = "(?s)" + strings.Repeat(referencePattern+".*?", at) + "(" + referencePattern + ")"
				return "{{" + name + "}}"
			}
		}
		return found
	})
}

// Write writes the script, or nothing if no model has replied.
func (r *Recorder) Write(to io.Writer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.replies) == 0 {
		return nil
	}
	_, err := io.WriteString(to, "# Recorded replies, for --model script:FILE. Give one expect = \"…\" to check what the model is sent.\n\n")
	encoder := toml.NewEncoder(to)
	encoder.Indent = ""
	return errors.Join(err, encoder.Encode(map[string]any{"reply": r.replies}))
}
