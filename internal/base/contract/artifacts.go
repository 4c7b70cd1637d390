package contract

import (
	"path"
	"slices"
	"strings"

	api "github.com/agenthost/agenthost/pluginapi"
)

// ArtifactOfFile returns the reference of the newest artifact that came from a file
// of this name, or "". Models ask by that name, with or without its folder and extension.
func ArtifactOfFile(stored []api.ArtifactInfo, name string) string {
	name = path.Base(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"))
	for _, info := range slices.Backward(stored) {
		stem, _, _ := strings.Cut(info.File, ".")
		if info.File != "" && (strings.EqualFold(info.File, name) || strings.EqualFold(stem, name)) {
			return info.Reference
		}
	}
	return ""
}
