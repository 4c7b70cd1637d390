package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

const (
	bytesPerToken  = 4
	tokensPerImage = 1600
)

// Request is a model call, as it came and in a form that is the same for every
// protocol. OpenAI's tool messages become results in a user message.
type Request struct {
	Protocol Protocol
	Path     string
	Header   http.Header
	Raw      []byte

	Model     string
	System    string
	Messages  []pluginapi.Message
	Tools     []Tool
	MaxTokens int
	// Thinking is the budget for reasoning, or 0.
	Thinking int
	// Adaptive is Claude's thinking without a budget.
	Adaptive    bool
	Effort      string
	Stream      bool
	Temperature *float64
	CachePoints int

	// Tokens is the request's size: a token is four bytes of content.
	Tokens int
	// Refused is why the server turned the request down without asking its script.
	Refused error

	dialect                    dialect
	wantsUsage, wantsReasoning bool
}

// Tool is a tool on offer.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Last returns the text of the newest message, with that of its tool results.
func (r *Request) Last() string { return Text(r.Messages[len(r.Messages)-1].Content) }

// Text joins with newlines the text and JSON in blocks and in their tool results.
func Text(blocks []pluginapi.Block) string {
	var lines []string
	walk(blocks, func(b *pluginapi.Block) {
		if b.Type == pluginapi.TextBlock || b.Type == pluginapi.JSONBlock {
			lines = append(lines, b.Text+string(b.JSON))
		}
	})
	return strings.Join(lines, "\n")
}

// merge adds a message as the servers do that join neighbours of one role.
func (r *Request) merge(role pluginapi.Role, content []pluginapi.Block) {
	if n := len(r.Messages); n > 0 && r.Messages[n-1].Role == role && len(content) > 0 {
		r.Messages[n-1].Content = append(r.Messages[n-1].Content, content...)
		return
	}
	r.Messages = append(r.Messages, pluginapi.Message{ID: len(r.Messages), Role: role, Content: content})
}

func walk(blocks []pluginapi.Block, visit func(*pluginapi.Block)) {
	for i := range blocks {
		visit(&blocks[i])
		walk(blocks[i].Content, visit)
	}
}

func (r *Request) size() int {
	size := len(r.System)
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	for _, m := range r.Messages {
		size += 4 * bytesPerToken
		walk(m.Content, func(b *pluginapi.Block) {
			if b.Type == pluginapi.ImageBlock {
				size += min(len(b.Data), tokensPerImage*bytesPerToken)
			} else {
				size += len(b.Text) + len(b.JSON) + len(b.Name) + len(b.Data)
			}
		})
	}
	return size/bytesPerToken + 1
}

// Sign returns the signature of reasoning that follows the first n messages.
func (r *Request) Sign(n int, reasoning string) string {
	covered := []any{r.Model, r.System, r.Tools, reasoning}
	for _, m := range r.Messages[:n] {
		walk(m.Content, func(b *pluginapi.Block) {
			covered = append(covered, m.Role, b.Type, b.ID, b.Name, b.Text, b.JSON, b.Data, b.IsError)
		})
	}
	return fmt.Sprintf("signed-%x", sha256.Sum256([]byte(encode(covered))))
}

func (r *Request) modelIs(fragments ...string) bool {
	for _, fragment := range fragments {
		if strings.Contains(strings.ToLower(r.Model), fragment) {
			return true
		}
	}
	return false
}

// thinking is Claude's field, on Bedrock as on Anthropic's own API.
type thinking struct {
	Type         string `json:"type"`
	BudgetTokens int    `json:"budget_tokens"`
}

func (t thinking) addTo(req *Request) {
	req.Thinking, req.Adaptive = t.BudgetTokens, t.Type == "adaptive"
}
