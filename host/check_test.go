package host_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/plugin/builtin/tighten"
	"github.com/agenthost/agenthost/internal/storage/stores"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

func TestCheckFindsANameThatMatchesNothing(t *testing.T) {
	deny := func(rule string) string { return approval + "config.rules = [{ action = 'deny', " + rule + " }]" }
	for config, want := range map[string]string{
		deny("tool = 'write_flie'"):                                                      `the tool "write_flie", and there is none; did you mean "write_file"?`,
		deny("tool = ['read_file', 'wrote_*']"):                                          `the tool "wrote_*"`,
		deny("tool = 'write_fil?'"):                                                      `the tool "write_fil?"`,
		deny("plugin = 'fils'"):                                                          `the plugin "fils"`,
		deny("plugin = 'approval', tool = 'read_file'"):                                  `the tool "read_file"`,
		deny("tool = 'write_*', args.pth = '/project/'"):                                 `the argument "pth", and there is none; did you mean "path"?`,
		"[[plugin]]\nsource = 'builtin:offloader'\nconfig.tools.read_flie.exempt = true": `the tool "read_flie"`,
		"[[plugin]]\nsource = 'builtin:state'\nconfig.rules = [{ hook = 'after_tool', jq = '.', tools = ['red'] }]": `the tool "red"`,
	} {
		failsWith(t, newStage(t, writableFiles+config).Check(t.Context()), want)
	}
	s := newStage(t, writableFiles+deny("plugin = 'f*', tool = '*_file', args = { Path = '/project/*', 'content.x' = 1 }"))
	same(t, s.Check(t.Context()), nil)
	left, _ := os.ReadDir(s.dir)
	same(t, len(left), 2) // agent.toml and .env
}

type readOnly struct{ store.Store }

func (readOnly) Put(context.Context, string, []byte, store.PutOptions) (string, error) {
	return "", os.ErrPermission
}

func TestCheckFindsAStoreThatCannotBeWritten(t *testing.T) {
	sound := stores.NewMemory()
	agent := agenttest.Open(t, agenttest.Project(t, nil, ""), host.Options{NoModel: true, SessionStore: sound, ArtifactStore: readOnly{sound}})
	failsWith(t, agent.Check(t.Context()), "storage for artifacts: permission denied")
	left, err := sound.List(t.Context(), store.Query{})
	same(t, []any{len(left.Entries), err}, []any{0, nil})
}

func TestACodeCacheThatCannotBeWrittenIsReported(t *testing.T) {
	s := &stage{t: t, dir: agenttest.Project(t, nil, versionEntry)}
	s.replace("version.wasm", versionTool(0))
	agenttest.Write(t, filepath.Join(s.dir, "cache", "code"), "a file in the folder's place")
	agent, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(s.dir, "agent.toml"), CacheDir: filepath.Join(s.dir, "cache"), NoModel: true, OnEvent: s.record})
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	same(t, agent.Check(t.Context()), nil)
	same(t, len(s.seen(api.WarningEvent)), 1)
	holds(t, s.text(api.WarningEvent), "every start compiles", "AGENTHOST_CACHE_DIR")
}

func TestTheDigestShownIsThatOfTheCodeThatRuns(t *testing.T) {
	plugins := newStage(t, "[[plugin]]\nsource = 'builtin:printer'\n").Info().Plugins
	joined, err := os.ReadFile(checkout.Path("bin", "joined.wasm"))
	same(t, err, nil)
	joined, err = tighten.Module(joined)
	same(t, err, nil)
	same(t, plugins[0].SHA256, checkout.Digest(joined))
}
