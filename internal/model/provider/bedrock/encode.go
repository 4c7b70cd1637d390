package bedrock

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/catalog"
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
		ModelId:         &m.ID,
		InferenceConfig: &types.InferenceConfiguration{},
		ToolConfig:      m.encodeTools(&req.Request),
	}
	if req.System != "" {
		input.System = []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: req.System}}
	}
	// Cache points mark the end of what never changes, and the end of the
	// history, which the next call extends.
	switch {
	case !m.Has(catalog.CachePoints):
	case input.System != nil:
		input.System = append(input.System, &types.SystemContentBlockMemberCachePoint{Value: cachePoint})
	case input.ToolConfig != nil && m.takesStatus():
		input.ToolConfig.Tools = append(input.ToolConfig.Tools, &types.ToolMemberCachePoint{Value: cachePoint})
	}
	if m.Has(catalog.CachePoints) && m.Has(catalog.PointsAfterText) {
		markPrompts(req.Messages)
	}
	if g := m.Guardrail; g.ID != "" {
		input.GuardrailConfig = &types.GuardrailStreamConfiguration{
			GuardrailIdentifier: &g.ID, GuardrailVersion: &g.Version, Trace: types.GuardrailTraceEnabled, StreamProcessingMode: types.GuardrailStreamProcessingModeSync,
		}
	}

	fields, plan := map[string]json.RawMessage{}, m.Plan(req)
	if m.Has(catalog.Claude) {
		plan = m.ClaudePlan(req)
	}
	switch {
	case plan.Effort == "", plan.Effort == "none":
	case m.Has(catalog.ReasoningConfig):
		fields["reasoningConfig"] = fmt.Appendf(nil, `{"type":"enabled","maxReasoningEffort":%q}`, plan.Effort)
	default:
		input.OutputConfig = &types.OutputConfig{Effort: &plan.Effort}
	}
	if plan.Thinking != nil {
		fields["thinking"] = plan.Thinking
	}
	if plan.Temperature != nil {
		input.InferenceConfig.Temperature = aws.Float32(float32(*plan.Temperature))
	}
	input.InferenceConfig.MaxTokens = aws.Int32(int32(min(plan.MaxTokens, math.MaxInt32)))
	for name, value := range m.Headers {
		if strings.EqualFold(name, "anthropic-beta") { // Bedrock reads it from the body
			fields["anthropic_beta"], _ = jsonline.Marshal(strings.Fields(strings.ReplaceAll(value, ",", " ")))
		}
	}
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

func unstreamed(in *bedrockruntime.ConverseStreamInput) *bedrockruntime.ConverseInput {
	out := &bedrockruntime.ConverseInput{
		ModelId: in.ModelId, System: in.System, InferenceConfig: in.InferenceConfig, ToolConfig: in.ToolConfig,
		OutputConfig: in.OutputConfig, AdditionalModelRequestFields: in.AdditionalModelRequestFields,
	}
	if g := in.GuardrailConfig; g != nil {
		out.GuardrailConfig = &types.GuardrailConfiguration{GuardrailIdentifier: g.GuardrailIdentifier, GuardrailVersion: g.GuardrailVersion, Trace: g.Trace}
	}
	return out
}

// pointFollows, as the Format of a text, puts a cache point after it.
const pointFollows = "cached"

// markPrompts marks the last text of the two newest prompts. Nova reads its
// cache only at a point that an earlier call had too.
func markPrompts(messages []pluginapi.Message) {
	for i, left := len(messages)-1, 2; i >= 0 && left > 0; i -= 2 {
		for j, block := range slices.Backward(messages[i].Content) {
			if block.Type == pluginapi.TextBlock {
				messages[i].Content[j].Format, left = pointFollows, left-1
				break
			}
		}
	}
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
	if m.Has(catalog.PointsAfterText) {
		at, last = slices.IndexFunc(message.Content, func(b pluginapi.Block) bool { return b.Type == pluginapi.TextBlock && b.Format == pointFollows })+1, true
	}
	if m.Has(catalog.CachePoints) && last && at > 0 {
		content = slices.Insert(content, at, types.ContentBlock(&types.ContentBlockMemberCachePoint{Value: cachePoint}))
	}
	return types.Message{Role: types.ConversationRole(message.Role), Content: content}
}

func (m *Model) encodeBlock(b *pluginapi.Block) types.ContentBlock {
	switch b.Type {
	case pluginapi.ImageBlock:
		return &types.ContentBlockMemberImage{Value: encodeImage(b)}
	case pluginapi.DocumentBlock:
		return &types.ContentBlockMemberDocument{Value: m.encodeDocument(b)}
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
	if m.takesStatus() {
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
			result.Content[i] = &types.ToolResultContentBlockMemberDocument{Value: m.encodeDocument(c)}
		default:
			result.Content[i] = &types.ToolResultContentBlockMemberText{Value: c.Text}
		}
	}
	return result
}

func encodeImage(b *pluginapi.Block) types.ImageBlock {
	return types.ImageBlock{Format: types.ImageFormat(b.Format), Source: &types.ImageSourceMemberBytes{Value: b.Data}}
}

func (m *Model) encodeDocument(b *pluginapi.Block) types.DocumentBlock {
	document := types.DocumentBlock{Format: types.DocumentFormat(b.Format), Name: &b.Name, Source: &types.DocumentSourceMemberBytes{Value: b.Data}}
	if b.Format == "pdf" && m.Has(catalog.Citations) {
		document.Citations = &types.CitationsConfig{Enabled: aws.Bool(true)}
	}
	return document
}
