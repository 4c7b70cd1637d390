package bedrock

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/agenthost/agenthost/internal/model"
	"github.com/agenthost/agenthost/internal/model/provider/wire"
)

// explain sorts an error from before the stream opened.
func (m *Model) explain(err error, region string) *model.Error {
	var (
		unsent    *smithyhttp.RequestSendError
		answered  *smithyhttp.ResponseError
		operation *smithy.OperationError
	)
	switch {
	case errors.As(err, &unsent):
		return wire.Unreachable(unsent.Err, "start it, or correct base_url under [model] or AWS_ENDPOINT_URL")
	case errors.As(err, &answered):
		failure := m.refusal(err, answered.HTTPStatusCode(), region)
		failure.RetryAfter = wire.RetryAfter(answered.Response.Header)
		return failure
	case errors.As(err, &operation):
		err = operation.Err
	}
	return wire.Errorf(model.Fatal, "cannot call Bedrock: %w", err)
}

// explainMidStream takes whatever it does not know for a fault of the server,
// which had accepted the request.
func (m *Model) explainMidStream(err error, region string) *model.Error {
	if exception := smithy.APIError(nil); errors.As(err, &exception) {
		return m.refusal(err, http.StatusInternalServerError, region)
	}
	return wire.Errorf(model.Transient, "Bedrock's stream broke: %w", err)
}

// refusal goes by the exception's type, and only then by status and wording.
func (m *Model) refusal(err error, status int, region string) *model.Error {
	code, message := "", fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	if exception := smithy.APIError(nil); errors.As(err, &exception) && exception.ErrorCode() != "UnknownError" {
		code, message = strings.ToLower(exception.ErrorCode()), wire.Brief(exception.ErrorMessage())
		if message == "" {
			message = exception.ErrorCode()
		}
	}
	kind, remedy := wire.KindOf(status, ""), ""
	checkID := "check id and region under [model]"
	switch code {
	case "throttlingexception", "servicequotaexceededexception":
		kind = model.Throttled
	case "modelerrorexception", "modelnotreadyexception":
		kind = model.Transient
	case "validationexception":
		kind = wire.KindOf(http.StatusBadRequest, message)
		if strings.Contains(message, "on-demand throughput") {
			remedy = fmt.Sprintf("use an inference profile as the id, such as us.%[1]s or global.%[1]s", m.cfg.ID)
		} else if strings.Contains(message, "model identifier") {
			remedy = checkID
		}
	case "accessdeniedexception":
		remedy = fmt.Sprintf("check that this account has access to %s in %s, and that its IAM policy allows bedrock:InvokeModelWithResponseStream", m.cfg.ID, region)
	case "resourcenotfoundexception":
		remedy = checkID
	case "unrecognizedclientexception", "invalidsignatureexception", "expiredtokenexception":
		remedy = "the AWS credentials are wrong or have expired: renew them, as with `aws sso login`"
	}
	if remedy != "" {
		message += " (" + remedy + ")"
	}
	return &model.Error{Kind: kind, Message: "Bedrock: " + message, Err: err}
}
