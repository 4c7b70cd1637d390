package bedrock

import (
	"cmp"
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
	status = cmp.Or(map[string]int{
		"throttlingexception": http.StatusTooManyRequests, "servicequotaexceededexception": http.StatusTooManyRequests,
		"modelerrorexception": http.StatusInternalServerError, "modelnotreadyexception": http.StatusInternalServerError,
		"validationexception": http.StatusBadRequest,
	}[code], status)
	failure, remedy := wire.Sort(status, message), ""
	if failure.Kind == model.Overflow && status >= http.StatusInternalServerError {
		failure.Kind = model.Transient
	}
	switch said := failure.Said; {
	case failure.Down:
		remedy = wire.SpentRemedy
	case wire.Says(said, `legacy|end of its life`):
		remedy = wire.RetiredRemedy
	case wire.Says(said, `use case details`):
		remedy = "fill in the model's form in Bedrock's console"
	case wire.Says(said, `guardrail`):
		remedy = "check guardrail under [model]"
	case wire.Says(said, `on-demand throughput`):
		remedy = fmt.Sprintf("use an inference profile as the id, such as us.%[1]s or global.%[1]s", m.ID)
	case code == "resourcenotfoundexception", wire.Says(said, `model identifier`):
		remedy = "check id and region under [model]"
	case code == "accessdeniedexception":
		remedy = fmt.Sprintf("check that this account has access to %s in %s, and that its IAM policy allows bedrock:InvokeModelWithResponseStream and bedrock:InvokeModel, perhaps only with a guardrail", m.ID, region)
	case code == "unrecognizedclientexception", code == "invalidsignatureexception", code == "expiredtokenexception":
		remedy = "the AWS credentials are wrong or have expired: renew them, as with `aws sso login`"
	}
	if remedy != "" {
		message += " (" + remedy + ")"
	}
	failure.Message, failure.Err = "Bedrock: "+message, err
	return failure
}
