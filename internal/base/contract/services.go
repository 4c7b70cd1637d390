package contract

import (
	"path"
	"slices"
	"strings"

	api "github.com/agenthost/agenthost/pluginapi"
)

// Services lists the services that can be granted.
func Services() []api.Service {
	return []api.Service{api.StateService, api.HistoryService, api.ArtifactsService, api.MemoryService, api.ModelService, api.StdoutService, api.ToolsService}
}

// ServiceOf names the grant that a method needs, if it needs one.
func ServiceOf(method api.Method) (service api.Service, needed bool) {
	name, _, _ := strings.Cut(string(method), ".")
	return api.Service(name), slices.Contains(Services(), api.Service(name))
}

// ServicesUsed lists the grants that a reply's fields need.
func ServicesUsed(reply *api.Reply) []api.Service {
	var used []api.Service
	if len(reply.State) > 0 {
		used = append(used, api.StateService)
	}
	if len(reply.Edits) > 0 {
		used = append(used, api.HistoryService)
	}
	if reply.Stdout != "" {
		used = append(used, api.StdoutService)
	}
	if reply.Offer != nil {
		used = append(used, api.ToolsService)
	}
	return used
}

// MemoryLimit is how many hits a search returns that asked for length.
func MemoryLimit(length int) int {
	if length <= 0 {
		return 5
	}
	return min(length, 50)
}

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
