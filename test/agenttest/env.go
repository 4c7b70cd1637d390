package agenttest

import (
	"os"
	"strings"
)

// The real environment wins over a project's .env, so a developer's own
// credentials and endpoints would otherwise reach the tests.
func init() {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"AWS_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "OTEL_"} {
			if strings.HasPrefix(name, prefix) {
				os.Unsetenv(name)
			}
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}
