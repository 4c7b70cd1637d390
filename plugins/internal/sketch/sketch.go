// Package sketch lets tests write a conversation as a line of words, one for
// each message: P for a prompt, A an answer, C a tool call, R its result and S an
// inserted summary. A number gives the size in tokens, as in "P C R5000 A".
package sketch

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Messages builds the conversation. A message's text starts with its name: its
// letter and its id, as in R2.
func Messages(line string) (messages []api.Message) {
	id := 0
	for word := range strings.FieldsSeq(line) {
		size, _ := strconv.Atoi(word[1:])
		body := api.Text(word[:1] + strconv.Itoa(id) + strings.Repeat(" abc", size))
		m := api.Message{ID: id, Role: api.User, Content: []api.Block{body}}
		switch word[0] {
		case 'S':
			m.ID, id = -1, id-1
		case 'A':
			m.Role = api.Assistant
		case 'C':
			m.Role, m.Content[0] = api.Assistant, api.Block{Type: api.ToolUseBlock, ID: "call" + strconv.Itoa(id), Name: "tool", JSON: json.RawMessage("{}")}
		case 'R':
			m.Content[0] = api.Block{Type: api.ToolResultBlock, ID: "call" + strconv.Itoa(id-1), Content: []api.Block{body}}
		}
		messages, id = append(messages, m), id+1
	}
	return messages
}

// Request sums up a request for the messages, whose last prompt is the task.
func Request(messages []api.Message, contextTokens int) *api.RequestSummary {
	request := &api.RequestSummary{Messages: len(messages), ContextTokens: contextTokens}
	for _, m := range messages {
		request.Tokens += tokens.Message(m)
		switch name(m)[0] {
		case 'P':
			request.TaskID, request.Cycle = m.ID, 1
		case 'R':
			request.Cycle++
		}
	}
	request.Fill = float64(request.Tokens) / float64(contextTokens)
	return request
}

// After names the messages that edits leave in view. A * marks a changed one.
func After(messages []api.Message, edits []api.Edit) string {
	var ids []int
	var names []string
	for _, m := range messages {
		ids, names = append(ids, m.ID), append(names, name(m))
	}
	for _, edit := range edits {
		switch at := slices.Index(ids, edit.ID); edit.Op {
		case api.EditHide:
			from, to := slices.Index(ids, edit.From), slices.Index(ids, edit.To)+1
			ids, names = slices.Delete(ids, from, to), slices.Delete(names, from, to)
		case api.EditReplace:
			names[at] += "*"
		case api.EditInsert:
			if edit.AtEnd {
				at = len(ids)
			}
			ids, names = slices.Insert(ids, at, -2), slices.Insert(names, at, "S*")
		}
	}
	return strings.Join(names, " ")
}

func name(m api.Message) string {
	letter := "P"
	switch kind := m.Content[0].Type; {
	case m.ID < 0:
		return "S"
	case kind == api.ToolUseBlock:
		letter = "C"
	case kind == api.ToolResultBlock:
		letter = "R"
	case m.Role == api.Assistant:
		letter = "A"
	}
	return letter + strconv.Itoa(m.ID)
}
