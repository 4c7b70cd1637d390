// Package agenthost only embeds the source of the SDK and the bundled plugins,
// which has to happen at the module's root. The Go API is package host.
package agenthost

import (
	"embed"

	"github.com/agenthost/agenthost/internal/sources"
)

//go:embed go.mod go.sum pluginapi plugins tools-wasm/*/*.go internal/contract internal/jsonline internal/tokens internal/excerpt internal/gunzip internal/textenc
var files embed.FS

func init() { sources.Files = files }
