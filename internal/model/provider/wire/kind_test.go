package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/model"
)

func TestOverflowIsKnownByItsKind(t *testing.T) {
	for overflows, wordings := range map[bool]string{
		true: `Input Tokens Exceeded
			input length exceeds the context length
			prompt too long; exceeded max context length by 12 tokens
			The decoder prompt (length 9000) exceeds the max_model_len of 8192
			Input tokens exceed model maximum
			Please reduce the length of the messages or completion.
			The input (9000 tokens) is longer than the model's context length (8192 tokens).
			you have passed the model's maximum context limit
			This model's maximum prompt length is 131072 but the request contains 537812 tokens.
			Input validation error: inputs tokens + max_new_tokens must be <= 4096. Given: 5000 inputs tokens
			too many tokens: total number of tokens in the prompt cannot exceed 4081
			Range of input length should be [1, 30720]
			Prompt exceeds max length
			invalid params, context window exceeds limit (2013)
			Your request exceeded model token limit: 262144
			Prompt contains 66385 tokens, too large for model with 32768 maximum context length
			The conversation is too long. Please start a new one.
			Trying to keep the first 9000 tokens when context overflows.
			Request has 140,000 tokens, but this deployment allows at most 128,000
			the 9000 prompt tokens do not fit in n_ctx
			Token count is above what the model can take
			Total message size 5943865 is greater than the limit
			Input is too long for requested model. See the documentation.
			Prompt is too long for the model named x
			Context length exceeded: shorten the input and try again later
			Your messages hold 140k tokens; this model can handle 128k
			Requested 9000 tokens, only 8192 available
			Not enough room in the context window
			input must have less than 8192 tokens
			Prompt has 9000 tokens, limit is 8192 tokens (including tool schemas).
			Context window full; please start a new session
			The number of tokens 9000 is over 8192
			Conversation too long to fit in memory: 9000 tokens > 8192
			Input is 9000 tokens. Shorten the input and try again later.
			max_tokens must be at least 1, got -1523.
			Prompt 超长`,
		false: `Too many tokens, please wait before trying again.
			Rate limit reached: 31000 tokens per min, limit 30000
			You have exceeded your token quota
			Token limit exceeded: 1000000 tokens per day
			You have exceeded your token limit for this month
			Weekly token limit exceeded
			context deadline exceeded
			The access token has exceeded its maximum lifetime
			max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens
			max_tokens is too large: 32000. This model supports at most 16384 completion tokens
			The maximum tokens you requested exceeds the model limit of 4096
			thinking.budget_tokens must be less than max_tokens
			image exceeds 5 MB maximum
			A maximum of 100 PDF pages may be provided.
			Invalid 'tools': array too long. Expected an array with maximum length 128
			Invalid 'input[1].call_id': string too long.
			Unexpected token < in JSON at position 0
			Unknown parameter: 'context_management'. See https://example.com/limits
			Special tokens are not allowed in the prompt
			Extra inputs are not permitted: max_completion_tokens
			CUDA out of memory while creating context
			Invalid schema for function 'f': In context=('properties', 'limit'), array schema missing items.
			Cached content is too small. total_token_count=2000, min_total_token_count=4096
			You have used all 1000000 free tokens; the limit resets tomorrow
			max_tokens must be less than or equal to 8192, the maximum value for max_tokens is less than the context_window
			temperature must be at most 1`,
	} {
		for wording := range strings.Lines(wordings) {
			body := fmt.Appendf(nil, `{"error":{"message":%q,"code":400}}`, wording)
			if got := new(Endpoint).Refusal(400, body).Kind == model.Overflow; got != overflows {
				t.Errorf("overflow is %v for: %s", got, strings.TrimSpace(wording))
			}
		}
	}
}

func TestAGatewaysBudgetIsAQuota(t *testing.T) {
	for wording, status := range map[string]int{
		"Budget has been exceeded! Current cost: 11, Max budget: 10": 400, "Key limit exceeded (total limit)": 403,
		"You exceeded your current quota, please check your plan": 400, "ExceededBudget: User over budget": 400,
		"Weekly token limit exceeded": 400, "Quota exceeded": 403, "Out of call volume quota": 403,
	} {
		if !Sort(status, wording).Down {
			t.Errorf("no fallback for: %s", wording)
		}
	}
	if Sort(403, "Quota exceeded for requests per minute").Down {
		t.Error("a limit by the minute counts as spent")
	}
}
