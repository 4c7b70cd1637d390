package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
)

// Plan is how one call is to think and sample.
type Plan struct {
	MaxTokens   int
	Temperature *float64
	Effort      string
	// Thinking is Claude's field of that name.
	Thinking json.RawMessage
}

// Plan puts the settings into the terms of a model that takes an effort.
func (s *Setup) Plan(req *legal.Result) Plan {
	p := Plan{MaxTokens: s.limit(req.MaxTokens, s.ReasoningTokens)}
	if !s.Has(catalog.NoEffort) {
		p.Effort = cmp.Or(s.Effort, effortOf(s.ReasoningTokens))
	}
	if !s.Has(catalog.FixedSampling) {
		p.Temperature = s.Temperature
	}
	return p
}

// ClaudePlan puts them into the form of thinking that this Claude takes.
func (s *Setup) ClaudePlan(req *legal.Result) Plan {
	const leastBudget = 1024
	p := s.Plan(req)
	effort := p.Effort
	p.Effort, p.MaxTokens = "", s.limit(req.MaxTokens, 0)
	switch {
	case effort == "", effort == "none":
		return p
	case s.Has(catalog.Adaptive) && (s.Effort != "" || !s.Has(catalog.AlsoBudget)):
		if p.Effort = effort; effort == "minimal" {
			p.Effort = "low"
		}
		p.Thinking = json.RawMessage(`{"type":"adaptive","display":"summarized"}`)
	case req.MayThink:
		budget := max(cmp.Or(s.ReasoningTokens, budgets()[effort]), leastBudget)
		p.MaxTokens = s.limit(req.MaxTokens, budget)
		p.Thinking = fmt.Appendf(nil, `{"type":"enabled","budget_tokens":%d}`, min(budget, p.MaxTokens-1))
	default:
		return p
	}
	p.Temperature = nil // refused beside thinking
	return p
}

// limit leaves room for an answer after the reasoning, which counts against it.
func (s *Setup) limit(maxTokens, reasoning int) int {
	if maxTokens <= reasoning {
		maxTokens += reasoning
	}
	return min(maxTokens, cmp.Or(s.Ceiling, maxTokens))
}

func budgets() map[string]int {
	return map[string]int{"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_000, "max": 28_000}
}

func effortOf(budget int) string {
	switch {
	case budget == 0:
		return ""
	case budget <= 2048:
		return "low"
	case budget <= 8192:
		return "medium"
	}
	return "high"
}

// HasBudget reports whether extra turns on the kind of thinking that Claude
// refuses in a turn begun without it.
func HasBudget(extra map[string]json.RawMessage) bool {
	return bytes.Contains(extra["thinking"], []byte(`"budget_tokens"`))
}

// PDFPages is the most that Claude reads of one document.
func (s *Setup) PDFPages() int {
	switch {
	case !s.Has(catalog.Citations):
		return 0
	case s.Context <= 200_000:
		return 100
	}
	return 600
}
