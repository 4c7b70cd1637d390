package wire

import (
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
			Prompt 超长`,
		false: `Too many tokens, please wait before trying again.
			Rate limit reached: 31000 tokens per min, limit 30000
			You have exceeded your token quota
			Token limit exceeded: 1000000 tokens per day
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
			temperature must be at most 1`,
	} {
		for wording := range strings.Lines(wordings) {
			if got := Sort(400, wording+" | invalid_request_error").Kind == model.Overflow; got != overflows {
				t.Errorf("overflow is %v for: %s", got, strings.TrimSpace(wording))
			}
		}
	}
}
