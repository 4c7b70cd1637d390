package contract

import api "github.com/agenthost/agenthost/pluginapi"

// The names by which host and guest find each other.
const (
	DescribeExport = "agenthost_describe"
	CallExport     = "agenthost_call"
	ServiceImport  = "agenthost_service"
)

// Services lists the services that can be granted.
func Services() []api.Service {
	return []api.Service{api.StateService, api.HistoryService, api.ArtifactsService, api.MemoryService, api.ModelService, api.StdoutService}
}
