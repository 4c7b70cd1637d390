package bedrock

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

var cachePoint = types.CachePointBlock{Type: types.CachePointTypeDefault}

// rawDocument sends JSON as it is. The SDK's own documents round large
// numbers, sort keys and break on an empty key. The embedded interface is nil:
// it only supplies the unexported method that the SDK's types ask for.
type rawDocument struct {
	document.Interface
	json []byte
}

func (d *rawDocument) MarshalSmithyDocument() ([]byte, error) { return d.json, nil }

// encode returns all of a request but its messages.
func (m *Model) encode(req *legal.Result) (*bedrockruntime.ConverseStreamInput, error) {
	input := &bedrockruntime.ConverseStreamInput{
		ModelId:         &m.cfg.ID,
		InferenceConfig: &types.InferenceConfiguration{},
		ToolConfig:      m.encodeTools(&req.Request),
	}
	if req.System != "" {
		input.System = []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: req.System}}
	}
	// Cache points mark the end of what never changes, and the end of the
	// history, which the next call extends.
	if m.cache && input.System != nil {
		input.System = append(input.System, &types.SystemContentBlockMemberCachePoint{Value: cachePoint})
	} else if m.cache && input.ToolConfig != nil && m.claude {
		input.ToolConfig.Tools = append(input.ToolConfig.Tools, &types.ToolMemberCachePoint{Value: cachePoint})
	}

	fields, maxTokens := map[string]json.RawMessage{}, req.MaxTokens
	if m.cfg.ReasoningTokens > 0 && req.MayThink {
		fields["thinking"], maxTokens = wire.Thinking(m.cfg.ReasoningTokens, maxTokens)
	} else if m.cfg.Temperature != nil { // refused beside thinking
		input.InferenceConfig.Temperature = aws.Float32(float32(*m.cfg.Temperature))
	}
	input.InferenceConfig.MaxTokens = aws.Int32(int32(min(maxTokens, math.MaxInt32)))
	maps.Copy(fields, m.extra)
	if !req.MayThink && wire.HasBudget(m.extra) {
		delete(fields, "thinking")
	}
	if len(fields) > 0 {
		encoded, err := jsonline.Marshal(fields)
		if err != nil {
			return nil, wire.CannotEncode(err)
		}
		input.AdditionalModelRequestFields = &rawDocument{json: encoded}
	}
	return input, nil
}

func (m *Model) encodeTools(req *model.Request) *types.ToolConfiguration {
	if len(req.Tools) == 0 {
		return nil
	}
	config := &types.ToolConfiguration{}
	for _, tool := range req.Tools {
		spec := types.ToolSpecification{Name: &tool.Name, InputSchema: &types.ToolInputSchemaMemberJson{Value: &rawDocument{json: tool.Schema}}}
		if tool.Description != "" {
			spec.Description = &tool.Description
		}
		config.Tools = append(config.Tools, &types.ToolMemberToolSpec{Value: spec})
	}
	return config
}

func (m *Model) encodeMessage(message *pluginapi.Message, last bool) types.Message {
	content := make([]types.ContentBlock, len(message.Content))
	for i := range content {
		content[i] = m.encodeBlock(&message.Content[i])
	}
	// Bedrock refuses a point right after most kinds of document.
	at := len(content)
	for at > 0 && message.Content[at-1].Type == pluginapi.DocumentBlock {
		at--
	}
	if m.cache && last && at > 0 {
		content = slices.Insert(content, at, types.ContentBlock(&types.ContentBlockMemberCachePoint{Value: cachePoint}))
	}
	return types.Message{Role: types.ConversationRole(message.Role), Content: content}
}

func (m *Model) encodeBlock(b *pluginapi.Block) types.ContentBlock {
	switch b.Type {
	case pluginapi.ImageBlock:
		return &types.ContentBlockMemberImage{Value: encodeImage(b)}
	case pluginapi.DocumentBlock:
		return &types.ContentBlockMemberDocument{Value: encodeDocument(b)}
	case pluginapi.ToolUseBlock:
		return &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: &b.ID, Name: &b.Name, Input: &rawDocument{json: b.JSON}}}
	case pluginapi.ToolResultBlock:
		return &types.ContentBlockMemberToolResult{Value: m.encodeResult(b)}
	case pluginapi.ReasoningBlock:
		if len(b.Data) > 0 {
			return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberRedactedContent{Value: b.Data}}
		}
		text := types.ReasoningTextBlock{Text: &b.Text, Signature: &b.Origin.Signature}
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{Value: text}}
	}
	return &types.ContentBlockMemberText{Value: b.Text}
}

func (m *Model) encodeResult(b *pluginapi.Block) types.ToolResultBlock {
	result := types.ToolResultBlock{ToolUseId: &b.ID, Content: make([]types.ToolResultContentBlock, len(b.Content))}
	if m.claude {
		result.Status = types.ToolResultStatusSuccess
		if b.IsError {
			result.Status = types.ToolResultStatusError
		}
	}
	for i := range b.Content {
		switch c := &b.Content[i]; c.Type {
		case pluginapi.ImageBlock:
			result.Content[i] = &types.ToolResultContentBlockMemberImage{Value: encodeImage(c)}
		case pluginapi.DocumentBlock:
			result.Content[i] = &types.ToolResultContentBlockMemberDocument{Value: encodeDocument(c)}
		default:
			result.Content[i] = &types.ToolResultContentBlockMemberText{Value: c.Text}
		}
	}
	return result
}

func encodeImage(b *pluginapi.Block) types.ImageBlock {
	return types.ImageBlock{Format: types.ImageFormat(b.Format), Source: &types.ImageSourceMemberBytes{Value: b.Data}}
}

func encodeDocument(b *pluginapi.Block) types.DocumentBlock {
	return types.DocumentBlock{Format: types.DocumentFormat(b.Format), Name: &b.Name, Source: &types.DocumentSourceMemberBytes{Value: b.Data}}
}
