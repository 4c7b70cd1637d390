package catalog

type row struct {
	// family has - for any punctuation.
	family          string
	context, output int
	traits          Traits
}

const (
	claude3   = Claude | MediaInResults | PlainKeys
	claude4   = claude3 | CachePoints | Citations | LargePDFs
	claude4_6 = claude4 | Adaptive | AlsoBudget
	claude5   = claude4 | Adaptive | FixedSampling
	nova      = MediaInResults | LargePDFs | CachePoints | PointsAfterText
	reasoner  = CompletionTokens | FixedSampling
	llama     = ToolsApart | NoToolStreaming
	mistral   = ToolsApart | ReplyAfterTools | ShortIDs
)

// The limits are those of LiteLLM 1.115's table of models. Where a family's
// members or hosts differ, a row has the lower.
var table = []row{
	{"claude", 200_000, 32_000, claude5}, // one that is newer than this table
	{"claude-v2", 100_000, 4096, claude3},
	{"claude-instant", 100_000, 4096, claude3},
	{"claude-3", 200_000, 4096, claude3},
	{"claude-3-5-haiku", 200_000, 8192, claude3 | CachePoints},
	{"claude-3-7", 200_000, 8192, claude3 | CachePoints | Citations},
	{"claude-haiku-4", 200_000, 64_000, claude4},
	{"claude-sonnet-4", 200_000, 64_000, claude4},
	{"claude-opus-4", 200_000, 32_000, claude4},
	{"claude-sonnet-4-6", 1_000_000, 128_000, claude4_6},
	{"claude-opus-4-6", 1_000_000, 128_000, claude4_6},
	{"claude-opus-4-7", 1_000_000, 128_000, claude5},
	{"claude-opus-4-8", 1_000_000, 128_000, claude5},
	{"claude-haiku-5", 1_000_000, 128_000, claude5},
	{"claude-sonnet-5", 1_000_000, 128_000, claude5},
	{"claude-opus-5", 1_000_000, 128_000, claude5},
	{"claude-fable-5", 1_000_000, 128_000, claude5},
	{"claude-mythos-5", 1_000_000, 128_000, claude5},
	// This ARN hides its model, which is most often Claude.
	{"application-inference-profile", 128_000, 4096, Claude | PlainKeys},

	{"nova", 300_000, 10_000, nova},
	{"nova-micro", 128_000, 10_000, nova | TextOnly},
	{"nova-premier", 1_000_000, 10_000, nova},
	{"nova-2", 1_000_000, 64_000, nova | ReasoningConfig},

	{"gpt-3-5", 16_000, 4096, NoEffort | TextOnly},
	{"gpt-4o", 128_000, 16_384, NoEffort},
	{"gpt-4-1", 1_000_000, 32_768, NoEffort},
	{"o1", 200_000, 100_000, reasoner},
	{"o3", 200_000, 100_000, reasoner},
	{"o3-mini", 200_000, 100_000, reasoner | TextOnly},
	{"o4", 200_000, 100_000, reasoner},
	{"gpt-5", 272_000, 128_000, reasoner},
	// These take a temperature, as they reason only when asked.
	{"gpt-5-1", 272_000, 128_000, CompletionTokens},
	{"gpt-5-2", 272_000, 128_000, CompletionTokens},
	{"gpt-5-4", 272_000, 128_000, CompletionTokens},
	{"gpt-5-5", 922_000, 128_000, reasoner},
	{"gpt-5-6", 922_000, 128_000, reasoner},
	{"gpt-6", 922_000, 128_000, reasoner},
	{"gpt-oss", 128_000, 16_000, TextOnly},

	{"gemini", 1_000_000, 65_536, 0},
	{"deepseek", 128_000, 8000, ReturnsReasoning},
	{"deepseek-chat", 128_000, 8000, ReturnsReasoning | TextOnly},
	{"deepseek-reasoner", 128_000, 65_536, ReturnsReasoning | TextOnly},
	{"deepseek-flash", 1_000_000, 393_216, ReturnsReasoning},
	{"deepseek-v4", 1_000_000, 393_216, ReturnsReasoning},
	{"deepseek-v4-pro", 1_000_000, 393_216, ReturnsReasoning | TextOnly},
	{"kimi", 128_000, 16_000, ReturnsReasoning},
	{"kimi-k2", 128_000, 16_000, ReturnsReasoning | IndexedIDs},
	{"kimi-k2-5", 256_000, 16_000, ReturnsReasoning | IndexedIDs},
	{"kimi-k2-6", 256_000, 16_000, ReturnsReasoning | IndexedIDs},
	{"kimi-k3", 868_000, 131_072, ReturnsReasoning},
	{"glm", 128_000, 32_000, 0},
	{"qwen3", 128_000, 8000, 0},

	{"llama", 128_000, 4096, llama},
	{"llama3-8b", 8000, 4096, llama | TextOnly},
	{"llama3-70b", 8000, 4096, llama | TextOnly},
	{"llama3-1", 128_000, 4096, llama | TextOnly},
	{"llama3-3", 128_000, 4096, llama | TextOnly},
	{"llava-llama3", 8000, 4096, llama},
	{"llama4", 1_000_000, 8192, llama},
	{"mistral", 32_000, 4096, mistral},
	{"mistral-large-2407", 128_000, 8191, mistral},
	{"mistral-large-3", 256_000, 32_000, mistral},
	{"mistral-large-latest", 256_000, 32_000, mistral},
	{"mistral-medium", 262_144, 32_000, mistral},
	{"mistral-small-latest", 262_144, 32_000, mistral},
	{"ministral", 128_000, 8000, mistral},
	{"magistral", 128_000, 40_000, mistral},
	{"devstral", 256_000, 32_000, mistral},
	{"codestral", 128_000, 32_000, mistral},
	{"cohere", 128_000, 4096, ToolsApart},
	{"ai21", 128_000, 4096, ToolsApart},
}
