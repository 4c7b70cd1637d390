package bedrock

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/legal"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

// net/http reads past the end of a body that it has sent, and closes the
// connection if that fails. A fast answer makes the SDK close the body first.
func TestReadingAClosedBodyIsNoError(t *testing.T) {
	m, err := New(wire.Setup{Model: config.Model{ID: "model"}})
	if err != nil {
		t.Fatal(err)
	}
	var body io.Reader
	m.client = bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider("id", "secret", ""),
		HTTPClient: smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			body = r.Body
			return nil, errors.New("not sent")
		}),
	})
	if err := m.Stream(t.Context(), legal.Legalize(&model.Request{}, m.Target()), &wire.Reply{}); body == nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, body); err != nil {
		t.Error(err)
	}
}
