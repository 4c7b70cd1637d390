package bedrock

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/schemas"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/restjson1"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/pluginapi"
)

// withMessages adds the messages to the body that the SDK has made of the other
// fields. Left to itself, the SDK would serialize and hash the whole history for
// every call, which was two thirds of a call's CPU time.
func (m *Model) withMessages(req *model.Request) func(*bedrockruntime.Options) {
	add := func(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (out middleware.BuildOutput, meta middleware.Metadata, err error) {
		request := in.Request.(*smithyhttp.Request)
		fields, err := io.ReadAll(request.GetStream())
		if err != nil {
			return out, meta, err
		}
		body, sum, err := m.bodies.Build(req, nil, fields)
		if err != nil {
			return out, meta, err
		}
		// Hide WriteTo. The SDK closes the body once the answer starts, and then
		// fails that method, upon which net/http may drop the live stream.
		if in.Request, err = request.SetStream(struct{ io.ReadSeeker }{bytes.NewReader(body)}); err != nil {
			return out, meta, err
		}
		return next.HandleBuild(v4.SetPayloadHash(ctx, hex.EncodeToString(sum)), in)
	}
	return func(o *bedrockruntime.Options) {
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Build.Add(middleware.BuildMiddlewareFunc("Messages", add), middleware.Before)
		})
	}
}

// withOwnDecoder keeps concurrent streams apart: the SDK gives all of a client's
// calls one event decoder, which has no lock.
func withOwnDecoder(o *bedrockruntime.Options) {
	o.Protocol = restjson1.New(schemas.AmazonBedrockFrontendService)
}

// serialize has the SDK write a request of one message, and returns the message.
func (m *Model) serialize(message *pluginapi.Message, last bool) ([]byte, error) {
	input := &bedrockruntime.ConverseStreamInput{Messages: []types.Message{m.encodeMessage(message, last)}}
	operation := smithy.NewOperationSchema(schemas.ConverseStream, schemas.ConverseStreamRequest, schemas.ConverseStreamResponse)
	request := smithyhttp.NewStackRequest().(*smithyhttp.Request)
	if err := restjson1.New(schemas.AmazonBedrockFrontendService).SerializeRequest(context.Background(), operation, input, request); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	if _, err := io.Copy(&body, request.GetStream()); err != nil {
		return nil, err
	}
	encoded, opens := bytes.CutPrefix(body.Bytes(), []byte(`{"messages":[`))
	encoded, closes := bytes.CutSuffix(encoded, []byte(`]}`))
	if !opens || !closes {
		return nil, errors.New("the AWS SDK serialized a message in an unknown form")
	}
	return encoded, nil
}
