package remote

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/storage/history"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Outcome is a task that has stopped: with a Question, or else with Content.
type Outcome struct {
	Task
	Question *api.Question
	Content  []api.Block
	// Unfinished says that Content is no answer, but tells why there is none.
	Unfinished bool
}

func outcomeOf(task *a2a.Task) Outcome {
	outcome := Outcome{Task: Task{ID: string(task.ID), Context: task.ContextID}}
	var status a2a.ContentParts
	if task.Status.Message != nil {
		status = task.Status.Message.Parts
	}
	if task.Status.State == a2a.TaskStateInputRequired {
		outcome.Question = questionIn(status)
		return outcome
	}
	for _, artifact := range task.Artifacts {
		if artifact != nil {
			outcome.Content = append(outcome.Content, blocksOf(artifact.Parts, "")...) // a stream's chunks are its parts
		}
	}
	if outcome.Unfinished = task.Status.State != a2a.TaskStateCompleted; outcome.Unfinished {
		state := strings.ToLower(strings.TrimPrefix(string(task.Status.State), "TASK_STATE_"))
		why := fmt.Sprintf("The subagent stopped early (%s). %s", state, history.Text(blocksOf(status, "\n")))
		outcome.Content = slices.Insert(outcome.Content, 0, api.Text(strings.TrimSpace(why)))
		return outcome
	}
	outcome.Content = append(outcome.Content, blocksOf(status, "\n")...)
	if last := len(task.History) - 1; outcome.Content == nil && last >= 0 && task.History[last] != nil && task.History[last].Role == a2a.MessageRoleAgent {
		outcome.Content = blocksOf(task.History[last].Parts, "\n")
	}
	outcome.Content = orNoAnswer(outcome.Content)
	return outcome
}

func orNoAnswer(content []api.Block) []api.Block {
	if content == nil {
		return []api.Block{api.Text("(no answer)")}
	}
	return content
}

// questionIn finds the choices too, if another agenthost asks.
func questionIn(parts a2a.ContentParts) *api.Question {
	blocks := blocksOf(parts, "\n")
	var texts []string
	for _, block := range blocks {
		var ours struct {
			Pending []struct {
				Question string
				Choices  []string
			}
		}
		if json.Unmarshal(block.JSON, &ours) == nil && len(ours.Pending) > 0 && ours.Pending[0].Question != "" {
			return &api.Question{Text: ours.Pending[0].Question, Choices: ours.Pending[0].Choices}
		}
		texts = append(texts, block.Text+string(block.JSON))
	}
	return &api.Question{Text: cmp.Or(strings.TrimSpace(strings.Join(texts, "\n")), "It needs more input, and does not say what.")}
}

// blocksOf joins neighbouring texts with between.
func blocksOf(parts a2a.ContentParts, between string) (blocks []api.Block) {
	var texts []string
	flush := func() {
		if text := strings.Join(texts, between); text != "" {
			blocks = append(blocks, api.Text(text))
		}
		texts = nil
	}
	for _, part := range parts {
		if part == nil {
			continue
		}
		if text, is := part.Content.(a2a.Text); is {
			texts = append(texts, string(text))
			continue
		}
		flush()
		if blocks = append(blocks, blockOf(part)); mayBeRounded(part.Data()) {
			blocks = append(blocks, api.Text("[A2A's data holds numbers as floats, so those here of 16 digits or more may be rounded.]"))
		}
	}
	flush()
	return blocks
}

func mayBeRounded(value any) bool {
	switch value := value.(type) {
	case float64:
		return math.Abs(value) >= 1<<53
	case []any:
		return slices.ContainsFunc(value, mayBeRounded)
	case map[string]any:
		return mayBeRounded(slices.Collect(maps.Values(value)))
	}
	return false
}

func blockOf(part *a2a.Part) api.Block {
	name, data := cmp.Or(part.Filename, "file"), part.Raw()
	if part.URL() != "" {
		return api.Text(fmt.Sprintf("[%s, not fetched: %s]", name, part.URL()))
	}
	if part.Data() != nil {
		value, _ := jsonline.Marshal(part.Data()) // it came from JSON
		return api.Block{Type: api.JSONBlock, JSON: value}
	}
	switch mediaType := http.DetectContentType(data); mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return api.Block{Type: api.ImageBlock, Format: strings.TrimPrefix(mediaType, "image/"), Data: data}
	case "application/pdf":
		return api.Block{Type: api.DocumentBlock, Format: "pdf", Name: name, Data: data}
	}
	if len(data) > 0 && utf8.Valid(data) && !slices.Contains(data, 0) {
		return api.Text(string(data))
	}
	return api.Text(fmt.Sprintf("[%s, of %d bytes, is left out: it is not text, an image or a PDF]", name, len(data)))
}
