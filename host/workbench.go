package host

import (
	"context"
	"crypto/rand"

	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/manage"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/workbench"
	"github.com/agenthost/agenthost/pluginapi"
)

func init() { workbench.Open = openWorkbench }

func openWorkbench(configFile string, onEvent func(pluginapi.Event)) (workbench.Bench, error) {
	emit := oneAtATime(onEvent)
	loader, err := newLoader("", emit)
	if err != nil {
		return nil, err
	}
	stage := func(ctx context.Context, cfg *config.Config, call workbench.Call, act func(context.Context, loop.Input) error) error {
		options := Options{NoModel: true, NoWatch: true, OnEvent: emit, config: cfg}
		if call.SessionID == "" {
			options.SessionStore, options.ArtifactStore = stores.NewMemory(), stores.NewMemory()
		}
		agent, err := open(ctx, options, lineage{loader: loader})
		if err != nil {
			return err
		}
		defer agent.Close()
		in, leave, err := agent.enter(ctx, Turn{SessionID: call.SessionID, UserID: call.UserID, OnEvent: call.OnEvent, Ask: call.Ask}, rand.Text())
		if err != nil {
			return err
		}
		defer leave()
		return act(withParent(ctx, in), in)
	}
	return &manage.Bench{ConfigFile: configFile, Loader: loader, Stage: stage}, nil
}
