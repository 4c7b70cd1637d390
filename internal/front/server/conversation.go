package server

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
)

const maxClientMessages = 10_000

// turnExtras is what each protocol carries in its place for fields of one's own.
type turnExtras struct {
	State   stateDelta        `json:"state"`
	Secrets map[string]string `json:"secrets"`
}

// clientMessage is a message as OpenAI's chat has it, or AG-UI, which respells a few fields.
type clientMessage struct {
	Role       string        `json:"role"`
	Content    clientContent `json:"content"`
	Calls      []clientCall  `json:"tool_calls"`
	CallID     string        `json:"tool_call_id"`
	AGUICalls  []clientCall  `json:"toolCalls"`
	AGUICallID string        `json:"toolCallId"`
}

type clientCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// clientContent is a list of parts, or a string that stands for one.
type clientContent []clientPart

func (c *clientContent) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*c = clientContent{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	case '{': // one part, or what an AG-UI activity shows
		*c = clientContent{{}}
		_ = json.Unmarshal(data, &(*c)[0]) // a part with no type is refused where it counts
		return nil
	}
	return json.Unmarshal(data, (*[]clientPart)(c))
}

type clientPart struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
	Image   struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file"`
	Source struct {
		Type      string `json:"type"`
		Value     string `json:"value"`
		MediaType string `json:"mimeType"`
	} `json:"source"`
}

var errNotInline = errors.New("the server fetches no file and stores no upload; send the content itself, in base64")

// conversationOf makes a turn of a client's messages. Those of the user at the
// end are the prompt, and system messages the instruction.
func (s *Server) conversationOf(r *http.Request, messages []clientMessage) (turn host.Turn, _ error) {
	if len(messages) > maxClientMessages {
		return turn, refuse(http.StatusBadRequest, "there are %d messages, and the limit is %d", len(messages), maxClientMessages)
	}
	var instructions []string
	for i, m := range messages {
		if m.Role == "reasoning" || m.Role == "activity" {
			continue // for the screen alone
		}
		content, err := s.blocksOf(r, m.Content)
		if err != nil {
			return turn, at(fmt.Sprintf("messages[%d]", i), err)
		}
		if m.Role != "user" && m.Role != "system" && m.Role != "developer" && turn.Attachments != nil {
			turn.History, turn.Attachments = append(turn.History, pluginapi.Message{Role: pluginapi.User, Content: turn.Attachments}), nil
		}
		switch m.Role {
		case "system", "developer":
			instructions = append(instructions, textOf(content, "\n"))
		case "user":
			turn.Attachments = append(turn.Attachments, content...)
		case "assistant":
			for _, call := range append(m.Calls, m.AGUICalls...) {
				content = append(content, pluginapi.Block{Type: pluginapi.ToolUseBlock, ID: call.ID, Name: call.Function.Name, JSON: json.RawMessage(cmp.Or(call.Function.Arguments, "{}"))})
			}
			turn.History = append(turn.History, pluginapi.Message{Role: pluginapi.Assistant, Content: content})
		case "tool":
			result := pluginapi.Block{Type: pluginapi.ToolResultBlock, ID: cmp.Or(m.CallID, m.AGUICallID), Content: content}
			turn.History = append(turn.History, pluginapi.Message{Role: pluginapi.User, Content: []pluginapi.Block{result}})
		default:
			return turn, refuse(http.StatusBadRequest, "messages[%d] has the role %.40q; use system, developer, user, assistant or tool", i, m.Role)
		}
	}
	turn.Instruction = strings.TrimSpace(strings.Join(instructions, "\n\n"))
	return turn, nil
}

// at says where in a request a fault lies. One with no status is the client's.
func at(where string, err error) error {
	status := statusOf(err)
	if status == http.StatusInternalServerError {
		status = http.StatusBadRequest
	}
	return refuse(status, "%s: %v", where, err)
}

func (s *Server) blocksOf(r *http.Request, content clientContent) (blocks []pluginapi.Block, err error) {
	for _, part := range content {
		var block pluginapi.Block
		switch part.Type {
		case "text", "refusal":
			if block = pluginapi.Text(part.Text + part.Refusal); strings.TrimSpace(block.Text) == "" {
				continue
			}
		case "image_url":
			block, err = s.inlineFile(r, "", "", part.Image.URL)
		case "file":
			block, err = s.inlineFile(r, part.File.Name, "", part.File.Data)
		case "image", "document":
			if block, err = s.inlineFile(r, "", part.Source.MediaType, part.Source.Value); part.Source.Type == "file" {
				err = errNotInline
			}
		default:
			err = fmt.Errorf("content of the type %.40q cannot be read; send text, an image or a document", part.Type)
		}
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// inlineFile reads base64, or a data: URL of it.
func (s *Server) inlineFile(r *http.Request, name, mediaType, encoded string) (pluginapi.Block, error) {
	if rest, isURL := strings.CutPrefix(encoded, "data:"); isURL {
		if mediaType, encoded, _ = strings.Cut(rest, ","); !strings.HasSuffix(strings.ToLower(mediaType), ";base64") {
			return pluginapi.Block{}, errors.New(`a data: URL is not base64; it needs ";base64" before its comma`)
		}
	} else if encoded == "" || strings.Contains(encoded, ":") {
		return pluginapi.Block{}, errNotInline
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return pluginapi.Block{}, errors.New("a file's content is not base64")
	}
	return s.fileBlock(r, name, mediaType, data)
}

// extensions has the formats that host.Attachment knows only by a file's name.
var extensions = map[string]string{
	"text/csv": ".csv", "text/html": ".html", "text/markdown": ".md", "application/msword": ".doc", "application/vnd.ms-excel": ".xls",
	"application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":       ".xlsx",
}

func (s *Server) fileBlock(r *http.Request, name, mediaType string, data []byte) (pluginapi.Block, error) {
	if mediaType, _, _ = strings.Cut(mediaType, ";"); !strings.Contains(name, ".") {
		name = cmp.Or(name, "attachment") + extensions[strings.ToLower(mediaType)]
	}
	return s.attachment(r, name, data)
}

// textOf is all that can be shown of blocks as text.
func textOf(blocks []pluginapi.Block, between string) string {
	var texts []string
	for _, block := range blocks {
		switch block.Type {
		case pluginapi.TextBlock, pluginapi.JSONBlock:
			texts = append(texts, block.Text+string(block.JSON))
		case pluginapi.ImageBlock, pluginapi.DocumentBlock:
			texts = append(texts, "["+string(block.Type)+"]")
		}
	}
	return strings.Join(texts, between)
}

func isAbsent(value json.RawMessage) bool {
	return len(value) == 0 || bytes.Equal(value, []byte("null"))
}
