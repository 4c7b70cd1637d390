// Package bedrock speaks Amazon Bedrock's ConverseStream through the AWS SDK.
package bedrock

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"

	"github.com/agenthost/agenthost/internal/model/catalog"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

// Model is a wire.Protocol.
type Model struct {
	wire.Setup
	extra  map[string]json.RawMessage
	bodies wire.Bodies

	mu     sync.Mutex
	client *bedrockruntime.Client
}

// New leaves AWS's files and credentials for the first call.
func New(setup wire.Setup) (*Model, error) {
	extra, err := wire.Extra(setup.Extra)
	if err != nil {
		return nil, err
	}
	m := &Model{Setup: setup, extra: extra}
	m.bodies.Encode, m.bodies.Hashed = m.serialize, true
	if m.ReasoningTokens > 0 && !m.Has(catalog.Claude) {
		return nil, fmt.Errorf("on Bedrock, reasoning_tokens is for Claude: for %s, set effort under [model]", m.ID)
	}
	return m, nil
}

// Target gives the rules of the model's family.
func (m *Model) Target() legal.Target {
	target := legal.Target{
		Traits:      m.Traits &^ (catalog.IndexedIDs | catalog.ShortIDs),
		ErrorStatus: m.takesStatus(), Documents: legal.AllDocuments(), PDFPages: m.PDFPages(),
	}
	if m.Has(catalog.Claude) {
		target.Reasoning = legal.SignedReasoning
	}
	return target
}

func (m *Model) takesStatus() bool { return m.Has(catalog.Claude) && m.Has(catalog.MediaInResults) }

// Check resolves the region and the credentials.
func (m *Model) Check(ctx context.Context) error {
	_, err := m.connect(ctx)
	return err
}

// Stream makes one call of ConverseStream, or of Converse where that is refused.
func (m *Model) Stream(ctx context.Context, req *legal.Result, reply *wire.Reply) error {
	client, err := m.connect(ctx)
	if err != nil {
		return err
	}
	input, err := m.encode(req)
	if err != nil {
		return err
	}
	d := decoder{reply: reply}
	if !m.Streams() || m.Has(catalog.NoToolStreaming) && len(req.Tools) > 0 {
		output, err := client.Converse(ctx, unstreamed(input), m.withMessages(&req.Request))
		if err != nil {
			return m.explain(err, client.Options().Region)
		}
		d.whole(output)
		return nil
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
		d.event(event)
	}
	if err := stream.Err(); err != nil {
		return m.explainMidStream(err, client.Options().Region)
	}
	return nil
}
