// Package bedrock speaks Amazon Bedrock's ConverseStream through the AWS SDK.
package bedrock

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
	"github.com/agenthost/agenthost/pluginapi"
)

// Model is a wire.Protocol.
type Model struct {
	cfg    config.Model
	getenv wire.Getenv
	extra  map[string]json.RawMessage
	// An application inference profile's ARN hides the family: it is opaque.
	claude, nova, opaque bool
	cache                bool
	bodies               wire.Bodies

	mu     sync.Mutex
	client *bedrockruntime.Client
}

// New leaves AWS's files and credentials for the first call.
func New(cfg config.Model, getenv wire.Getenv) (*Model, error) {
	extra, err := wire.Extra(cfg.Extra)
	if err != nil {
		return nil, err
	}
	m := &Model{cfg: cfg, getenv: getenv, extra: extra}
	m.bodies.Encode, m.bodies.Hashed = m.serialize, true
	m.claude, m.nova, m.opaque = m.is("claude"), m.is("amazon.nova"), m.is("application-inference-profile/")
	m.cache = m.nova || m.claude && !m.is("claude-v2", "claude-instant", "claude-3-haiku", "claude-3-sonnet", "claude-3-opus", "claude-3-5-sonnet")
	if cfg.PromptCache != nil {
		m.cache = *cfg.PromptCache
	}
	if cfg.ReasoningTokens > 0 && !m.claude && !m.opaque {
		return nil, fmt.Errorf("on Bedrock, reasoning_tokens is for Claude: for %s, put the model's own fields in extra under [model]", cfg.ID)
	}
	return m, nil
}

func (m *Model) is(fragments ...string) bool {
	return slices.ContainsFunc(fragments, func(f string) bool { return strings.Contains(m.cfg.ID, f) })
}

// Target gives the rules of the model's family.
func (m *Model) Target() legal.Target {
	target := legal.Target{
		ErrorStatus: m.claude,
		ResultMedia: m.claude || m.nova,
		ToolsApart:  m.is("meta.llama", "mistral.", "cohere.", "ai21."),
		Documents:   legal.AllDocuments(),
	}
	if m.claude || m.opaque {
		target.Reasoning = legal.SignedReasoning
	}
	return target
}

// Check resolves the region and the credentials.
func (m *Model) Check(ctx context.Context) error {
	_, err := m.connect(ctx)
	return err
}

// Stream makes one ConverseStream call.
func (m *Model) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	client, err := m.connect(ctx)
	if err != nil {
		return err
	}
	input, err := m.encode(req)
	if err != nil {
		return err
	}
	output, err := client.ConverseStream(ctx, input, m.withMessages(&req.Request), withOwnDecoder)
	if err != nil {
		return m.explain(err, client.Options().Region)
	}
	stream := output.GetStream()
	defer stream.Close()
	// Usage comes after messageStop, so read to the end.
	for event := range stream.Events() {
		reply.Alive()
		decode(event, reply)
	}
	if err := stream.Err(); err != nil {
		return m.explainMidStream(err, client.Options().Region)
	}
	return nil
}

// decode ignores the kinds of event and delta that it does not know.
func decode(event types.ConverseStreamOutput, reply *wire.Reply) {
	switch event := event.(type) {
	case *types.ConverseStreamOutputMemberContentBlockStart:
		if start, ok := event.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
			reply.Call(number(event.Value.ContentBlockIndex), aws.ToString(start.Value.ToolUseId), aws.ToString(start.Value.Name))
		}
	case *types.ConverseStreamOutputMemberContentBlockDelta:
		decodeDelta(number(event.Value.ContentBlockIndex), event.Value.Delta, reply)
	case *types.ConverseStreamOutputMemberMessageStop:
		reply.Stop(string(event.Value.StopReason))
	case *types.ConverseStreamOutputMemberMetadata:
		if usage := event.Value.Usage; usage != nil {
			input, output := number(usage.InputTokens), number(usage.OutputTokens)
			read, written := number(usage.CacheReadInputTokens), number(usage.CacheWriteInputTokens)
			reply.Usage = pluginapi.Usage{InputTokens: input + read + written, OutputTokens: output, CacheReadTokens: read, CacheWriteTokens: written}
		}
	}
}

func decodeDelta(index int, delta types.ContentBlockDelta, reply *wire.Reply) {
	switch delta := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		reply.Text(index, delta.Value)
	case *types.ContentBlockDeltaMemberToolUse:
		reply.Call(index, "", "").Append(aws.ToString(delta.Value.Input))
	case *types.ContentBlockDeltaMemberReasoningContent:
		switch piece := delta.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			reply.Reasoning(index, piece.Value)
		case *types.ReasoningContentBlockDeltaMemberSignature:
			reply.Reasoning(index, "").Signature += piece.Value
		case *types.ReasoningContentBlockDeltaMemberRedactedContent:
			part := reply.Reasoning(index, "")
			part.Redacted = append(part.Redacted, piece.Value...)
		}
	}
}

func number(n *int32) int { return int(aws.ToInt32(n)) }
