// Package agenthost only embeds the source of the SDK and the bundled plugins,
// which has to happen at the module's root. The Go API is package host.
package agenthost

import (
	"embed"

	"github.com/agenthost/agenthost/internal/base/sources"
)

//go:embed go.mod go.sum pluginapi plugins tools-wasm/*/*.go internal/base/contract internal/base/jsonline internal/base/tokens internal/base/excerpt internal/base/gunzip internal/base/textenc internal/base/wildcard internal/base/word
var files embed.FS

func init() { sources.Files = files }
