package plugin_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/checkout"
)

// guestEntry offers the sandbox's test guest as a tool that does what it is told.
func guestEntry(name, settings string) string {
	return fmt.Sprintf("[[plugin]]\nname = %q\nsource = './guest.wasm'\n%s\n[[plugin.tool]]\nname = %[1]q\nexport = 'do'\nparams = { action = '' }\ninput = '{action}'\n", name, settings)
}

func guestModule(t *testing.T) string {
	return string(checkout.Build(t, "sandbox/testdata/guest"))
}

func act(tool, action, want string) step {
	return step{tool, fmt.Sprintf(`{"action":%q}`, action), want}
}

func TestWritingToTheProjectsOwnFolder(t *testing.T) {
	t.Parallel()
	steps := []step{
		act("none", "read /p/notes.txt", "error: "),
		act("reader", "read /p/notes.txt", "old"),
		act("reader", "write /p/notes.txt x", "error: …Read-only"),
		act("writer", "write /p/notes.txt new", "done"),
		act("writer", "list /p", "guest.wasm notes.txt sub"),
		act("writer", "read /p/sub/mine/main.go", "package main"),
	}
	for _, hidden := range []string{"agent.toml", ".env", ".git/config", "sessions", "artifacts", "cache", "sub/../agent.toml", "sub/agent.toml"} {
		steps = append(steps, act("writer", "read /p/"+hidden, "error: …No such file"), act("writer", "write /p/"+hidden+" x", "error: "))
	}
	for _, action := range []string{
		"write /p/guest.wasm x", "remove /p/guest.wasm", "rename /p/notes.txt /p/guest.wasm", "rename /p/notes.txt /p/agent.toml",
		"write /p/sub/mine/main.go x", "write /p/sub/mine/more.go x", "rename /p/sub /p/other", "write /p/sub/go.mod x", "mkdir /p/sub/vendor",
		"symlink agent.toml /p/link", "write /p/../outside.txt x",
	} {
		steps = append(steps, act("writer", action, "error: "))
	}
	model := modelFor(t, steps)
	config := guestEntry("none", "") + guestEntry("reader", "allow.read = { '/p' = '.' }") + guestEntry("writer", "allow.write = { '/p' = '.' }") +
		"[[subagent]]\nname = 'sub'\nconfig = './sub/agent.toml'\n"
	before := files{
		"guest.wasm": guestModule(t), ".git/config": "[core]", "sub/go.mod": "module mine", "sub/mine/main.go": "package main",
		"sub/agent.toml": "[[plugin]]\nsource = './mine'\n" + model.TOML(),
	}
	dir := project(t, model, config, before)
	agenttest.Write(t, filepath.Join(dir, "notes.txt"), "old")
	before["agent.toml"], before[".env"] = readFile(t, dir, "agent.toml"), readFile(t, dir, ".env")
	runSteps(t, dir, model, steps, "AGENTHOST_CACHE_DIR="+filepath.Join(dir, "cache"))

	before["notes.txt"] = "new"
	for name, want := range before {
		if readFile(t, dir, name) != want {
			t.Errorf("%s is not as it should be", name)
		}
	}
}

func TestALinkCannotBeMovedIntoThePlaceOfAnotherEntrysFolder(t *testing.T) {
	t.Parallel()
	steps := []step{
		act("writer", "rename /p/data/docs /p/old", "error: "),
		act("writer", "rename /p/data /p/old", "error: "),
		act("writer", "rename /p/link /p/data/docs", "error: "),
		act("writer", "write /p/data/docs/new.txt x", "done"),
		act("reader", "read /docs/a.txt", "inside"),
	}
	model := modelFor(t, steps)
	config := guestEntry("writer", "allow.write = { '/p' = '.' }") + guestEntry("reader", "allow.read = { '/docs' = './data/docs' }")
	dir := project(t, model, config, files{"guest.wasm": guestModule(t), "data/docs/a.txt": "inside"})
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	runSteps(t, dir, model, steps)
}

func TestHostsSecretsAndVariables(t *testing.T) {
	t.Parallel()
	const token = "s3cret-t0ken"
	var strayed atomic.Int32
	serve := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	forbidden := serve(func(http.ResponseWriter, *http.Request) { strayed.Add(1) })
	friend := serve(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "%d secrets", len(r.Header["X-Key"])) })
	keyed := serve(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to+"/"+r.Header.Get("X-Key"), http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Header.Get("X-Key") == token, " ", r.Header.Get("X-Key"))
	})
	port := forbidden[strings.LastIndex(forbidden, ":"):]
	steps := []step{
		act("none", "get "+forbidden, fmt.Sprintf("error: …allow = { hosts = [%q] }", forbidden)),
		act("none", "env", "(no output)"),
		act("web", "env", "TZ=Asia/Tokyo"),
		act("web", "get "+keyed, "true [secret]"),
		act("web", "get "+keyed+"?to="+friend, "0 secrets"),
		act("web", "get "+keyed+"?to="+forbidden, fmt.Sprintf(`error: …allow = { hosts = [%q, %q, %q], env = ["TZ"], secrets = [`, keyed, friend, forbidden)),
		act("web", "get "+keyed+"?to=%25zz", "error: …[secret]"),
		act("web", "get "+strings.Replace(keyed, "http:", "https:", 1), "error: …not granted"),
		act("wild", "get http://localhost"+port, "error: …a wildcard never reaches"),
	}
	model := modelFor(t, steps)
	grants := fmt.Sprintf(`allow = { hosts = [%q, %q], env = ["TZ"], secrets = [{ host = %[1]q, header = "X-Key", value = "${KEY}" }] }`, keyed, friend)
	dir := project(t, model, guestEntry("none", "")+guestEntry("web", grants)+guestEntry("wild", "allow.hosts = ['http://*"+port+"']"), files{"guest.wasm": guestModule(t)})
	env := []string{"KEY=" + token, "TZ=Asia/Tokyo"}
	seen := runSteps(t, dir, model, steps, env...)
	wantText(t, seen, "warning: plugin none: HTTP request to "+forbidden+" denied")

	check := agenttest.Command(t, dir, "check", "--json")
	check.Env = append(check.Env, env...)
	report, err := check.CombinedOutput()
	seen += string(report) + string(model.Requests()[len(steps)].Raw)
	if err == nil {
		err = filepath.WalkDir(filepath.Join(dir, "sessions"), func(path string, _ fs.DirEntry, err error) error {
			stored, _ := os.ReadFile(path) // a folder adds nothing
			seen += string(stored)
			return err
		})
	}
	if err != nil || strings.Contains(seen, token) || strayed.Load() > 0 {
		t.Errorf("error %v, %d stray requests, and this was shown or stored:\n%s", err, strayed.Load(), seen)
	}
}

func TestAToolPastALimitCostsOneErrorResult(t *testing.T) {
	t.Parallel()
	var steps []step
	for _, s := range []step{
		act("brief", "spin", `error: …timeout = "1s"`),
		act("brief", "sleep", `error: …timeout = "1s"`),
		act("brief", "babble", `error: …timeout = "1s"`),
		act("small", "hoard -1", `error: …memory = "32MiB"`),
		act("small", "recurse", `error: …memory = "32MiB"`),
		act("small", "flood 1025", `error: …max_output = "1KiB"`),
		act("small", "panic out of cheese", "error: …panic: out of cheese"),
	} {
		steps = append(steps, s, act(s.tool, "count", "1"))
	}
	model := modelFor(t, steps)
	config := guestEntry("brief", "timeout = '1s'") + guestEntry("small", "memory = '32MiB'\nmax_output = '1KiB'")
	runSteps(t, project(t, model, config, files{"guest.wasm": guestModule(t)}), model, steps)
}

func TestAGrantThatCannotWorkFailsTheLoad(t *testing.T) {
	module := servletOf(`{"tools":[]}`, "")
	for grant, want := range map[string]string{
		"read = { '/s' = './sessions' }":          "hidden from plugins",
		"secrets = [{ host = '*', value = 'x' }]": "would go to any host",
	} {
		dir := project(t, nil, oneModule+"allow = { "+grant+" }", files{"m.wasm": module, "sessions/x": ""})
		wantText(t, openError(t, dir), "agent.toml:1: plugin m: ", want)
	}
}

func nativeOf(manifest string, call func(a *assembler) []code) files {
	return files{"m.wasm": assemble(func(a *assembler) exports {
		return exports{"agenthost_describe": {a.reply(manifest)}, "agenthost_call": call(a)}
	})}
}

func TestDeclaredNeedsFailTheLoadWithTheLineThatGrantsThem(t *testing.T) {
	module := nativeOf(`{"abi":1,"hooks":[{"hook":"message_added"},{"hook":"before_tool","modify":true}],"needs":{"services":["history"],"env":["TZ"]}}`,
		func(*assembler) []code { return nil })
	const line = `allow = { env = ["TZ"], observe = ["message_added"], modify = ["before_tool"], services = ["history"] }`
	wantText(t, openError(t, project(t, nil, oneModule, module)), line)
	onlyObserving := `allow = { env = ["TZ"], observe = ["message_added", "before_tool"], services = ["history"] }`
	wantText(t, openError(t, project(t, nil, oneModule+onlyObserving, module)), `modify = ["before_tool"]`)
	agenttest.Open(t, project(t, nil, oneModule+line, module), host.Options{NoModel: true})
}

func TestAToolCannotUseWhatItDidNotDeclare(t *testing.T) {
	const fine = `{"decision":"continue","content":[{"type":"text","text":"fine"}]`
	for service, call := range map[string]func(a *assembler) []code{
		"history": func(a *assembler) []code {
			return []code{a.log(a.ask("agenthost_service", `{"method":"history.list"}`)), a.reply(fine + "}")}
		},
		"stdout": func(a *assembler) []code { return []code{a.reply(fine + `,"stdout":"x"}`)} },
	} {
		module := nativeOf(`{"abi":1,"tools":[{"name":"t"}]}`, call)
		line := fmt.Sprintf("allow = { services = [%q] }", service)
		for config, want := range map[string]string{"": "error: ", line: "fine"} {
			var log transcript
			agent := agenttest.Open(t, project(t, nil, oneModule+config, module), host.Options{NoModel: true})
			got := shown(callTool(t, agent, host.Turn{OnEvent: log.add}, "t", "{}"))
			if wantText(t, got, want); config == "" {
				wantText(t, got, line)
				wantText(t, log.String(), "warning: plugin m: ", line)
			}
		}
	}
}
