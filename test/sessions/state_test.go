package scenarios

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
)

func TestEachWriteIsAnEventWithItsAuthor(t *testing.T) {
	t.Parallel()
	p := newProject(t, "[agent]\ninstruction = '{city}, {early}, {calls?}'\noutput_key = 'last'\n[state]\ncity = 'Nara'\n")
	p.addTool()
	p.addConstant("hook", `"hooks": [{"hook": "before_invocation", "modify": true}]`, `{"decision": "continue", "state": [{"op": "set", "key": "early", "value": true}]}`)
	agent := p.open(host.Options{})
	var events []string
	agenttest.Run(t, agent, host.Turn{
		SessionID: "s", Prompt: withTool("a", 1), State: []api.StateChange{{Op: api.OpSet, Key: "city", Value: []byte(`"Osaka"`)}},
		OnEvent: func(event api.Event) {
			switch event.Type {
			case api.StateEvent:
				events = append(events, fmt.Sprintf("%s: %s=%s", event.Plugin, event.Key, event.Value))
			case api.RequestEvent:
				events = append(events, "request: "+event.Text)
			case api.TurnEndEvent:
				events = append(events, "end")
			}
		},
	})
	p.equal(strings.Join(events, "; "), `user: city="Osaka"; hook: early=true; request: Osaka, true, ; `+
		`tool: calls=1; request: Osaka, true, 1; output_key: last="re a"; end`)

	_, err := agent.SetState(t.Context(), host.Turn{SessionID: "s", State: []api.StateChange{{Op: api.OpDelete, Key: "calls"}}})
	p.check(err)
	stored := p.stored()
	var caused []string
	for _, m := range stored.Messages {
		caused = append(caused, fmt.Sprintf("%s", m.State))
	}
	p.equal(strings.Join(caused, " "), `[{city "Nara" initial} {city "Osaka" user} {early true hook}] [{calls 1 tool}] [] [{last "re a" output_key}]`)
	p.equal(fmt.Sprintf("%s %s", stored.Turns[1].State, stored.State), `[{calls  user}] map[city:"Osaka" early:true last:"re a"]`)
}

func TestATemporaryKeyLastsOneTurnAndIsNeverStored(t *testing.T) {
	t.Parallel()
	p := newProject(t, "[agent]\ninstruction = '<{temp:token?}{temp:reply?}>'\noutput_key = 'temp:reply'\n"+
		builtin("state", `rules = [{ hook = "after_invocation", jq = '.seen = .["temp:reply"]' }]`))
	p.contains(p.run("--json", "--state", "temp:token=hunter2", "one").stdout.String(), `"state":{"seen":"re one"}`)
	p.equal(p.lastRequest().System, "<hunter2>")
	p.run("two")
	p.equal(p.lastRequest().System, "<>")
	p.check(filepath.WalkDir(filepath.Join(p.dir, "sessions"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "temp:") || strings.Contains(string(data), "hunter2") {
			t.Errorf("%s holds a temporary key: %s", path, data)
		}
		return err
	}))
}
