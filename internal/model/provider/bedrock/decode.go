package bedrock

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// decoder ignores the kinds of event and block that it does not know.
type decoder struct {
	reply *wire.Reply
	// text numbers a run of text blocks, which is one: citations cut a sentence into several.
	text int
}

func (d *decoder) event(event types.ConverseStreamOutput) {
	switch event := event.(type) {
	case *types.ConverseStreamOutputMemberContentBlockStart:
		if start, ok := event.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
			d.reply.Call(number(event.Value.ContentBlockIndex), aws.ToString(start.Value.ToolUseId), aws.ToString(start.Value.Name))
			d.text++
		}
	case *types.ConverseStreamOutputMemberContentBlockDelta:
		d.delta(number(event.Value.ContentBlockIndex), event.Value.Delta)
	case *types.ConverseStreamOutputMemberMessageStop:
		d.stop(event.Value.StopReason)
	case *types.ConverseStreamOutputMemberMetadata:
		if d.count(event.Value.Usage); event.Value.Trace != nil {
			d.assess(event.Value.Trace.Guardrail)
		}
	}
}

func (d *decoder) delta(index int, delta types.ContentBlockDelta) {
	switch delta := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		d.reply.Text(d.text, delta.Value)
	case *types.ContentBlockDeltaMemberToolUse:
		d.reply.Call(index, "", "").Append(aws.ToString(delta.Value.Input))
	case *types.ContentBlockDeltaMemberReasoningContent:
		d.text++
		switch piece := delta.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			d.reply.Reasoning(index, piece.Value)
		case *types.ReasoningContentBlockDeltaMemberSignature:
			d.reply.Reasoning(index, "").Signature += piece.Value
		case *types.ReasoningContentBlockDeltaMemberRedactedContent:
			part := d.reply.Reasoning(index, "")
			part.Redacted = append(part.Redacted, piece.Value...)
		}
	}
}

func (d *decoder) whole(output *bedrockruntime.ConverseOutput) {
	if message, ok := output.Output.(*types.ConverseOutputMemberMessage); ok {
		for i, block := range message.Value.Content {
			d.block(i, block)
		}
	}
	d.stop(output.StopReason)
	if d.count(output.Usage); output.Trace != nil {
		d.assess(output.Trace.Guardrail)
	}
}

func (d *decoder) block(index int, block types.ContentBlock) {
	switch block := block.(type) {
	case *types.ContentBlockMemberText:
		d.reply.Text(d.text, block.Value)
	case *types.ContentBlockMemberCitationsContent:
		for _, content := range block.Value.Content {
			if text, ok := content.(*types.CitationGeneratedContentMemberText); ok {
				d.reply.Text(d.text, text.Value)
			}
		}
	case *types.ContentBlockMemberToolUse:
		call := d.reply.Call(index, aws.ToString(block.Value.ToolUseId), aws.ToString(block.Value.Name))
		if input := block.Value.Input; input != nil {
			arguments, _ := input.MarshalSmithyDocument() // they came as JSON
			call.Append(string(arguments))
		}
	case *types.ContentBlockMemberReasoningContent:
		switch reasoning := block.Value.(type) {
		case *types.ReasoningContentBlockMemberReasoningText:
			d.reply.Reasoning(index, aws.ToString(reasoning.Value.Text)).Signature = aws.ToString(reasoning.Value.Signature)
		case *types.ReasoningContentBlockMemberRedactedContent:
			d.reply.Reasoning(index, "").Redacted = reasoning.Value
		}
	}
}

// stop blames the request for a guardrail's intervention, until a trace clears it.
func (d *decoder) stop(reason types.StopReason) {
	d.reply.Stop(string(reason))
	d.reply.InputBlocked = reason == types.StopReasonGuardrailIntervened
}

func (d *decoder) assess(trace *types.GuardrailTraceAssessment) {
	if trace != nil && len(trace.OutputAssessments)+len(trace.ModelOutput) > 0 {
		d.reply.InputBlocked = false
	}
}

func (d *decoder) count(usage *types.TokenUsage) {
	if usage != nil {
		read, written := number(usage.CacheReadInputTokens), number(usage.CacheWriteInputTokens)
		d.reply.Usage = pluginapi.Usage{InputTokens: number(usage.InputTokens) + read + written, OutputTokens: number(usage.OutputTokens), CacheReadTokens: read, CacheWriteTokens: written}
	}
}

func number(n *int32) int { return int(aws.ToInt32(n)) }
