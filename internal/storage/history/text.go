package history

import (
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

// Text joins a message's text blocks, as they were streamed.
func Text(content []pluginapi.Block) string {
	var text strings.Builder
	for _, block := range content {
		if block.Type == pluginapi.TextBlock {
			text.WriteString(block.Text)
		}
	}
	return text.String()
}
