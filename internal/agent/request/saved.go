package request

import (
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/internal/base/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
)

// Saved estimates the tokens that offloading keeps out of the request: what its
// placeholders stand for, less what they take.
func (r *Request) Saved() (saved int) {
	for _, m := range r.Messages() {
		for i, block := range m.Content {
			content := m.Content[i : i+1]
			if block.Type == api.ToolResultBlock {
				content = block.Content // the original's size includes the blocks that stayed
			}
			if m.Role != api.User || len(content) == 0 {
				continue
			}
			if original := originalTokens(content[0].Text); original > 0 {
				saved += max(original-tokens.Blocks(content), 0)
			}
		}
	}
	return saved
}

// originalTokens reads "[Offloaded: 1 blocks, ~21,301 tokens]", which Strands writes too.
func originalTokens(text string) int {
	const longest = 64
	header, found := strings.CutPrefix(text[:min(len(text), longest)], "[Offloaded: ")
	if !found {
		return 0
	}
	_, size, _ := strings.Cut(header, ", ~")
	size, _, _ = strings.Cut(size, " tokens]")
	original, err := strconv.ParseInt(strings.ReplaceAll(size, ",", ""), 10, 32)
	if err != nil {
		return 0
	}
	return int(original)
}
