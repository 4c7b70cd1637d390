package mcpclient_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestSeveralServersServeOneTurn(t *testing.T) {
	model := modeltest.New(t, modeltest.Anthropic, modeltest.Reply{Calls: []modeltest.Call{
		{Name: "echo", Input: `{"text":"by stdio"}`},
		{Name: "old_echo", Input: `{"text":"with a session"}`},
		{Name: "new_echo", Input: `{"text":"without one"}`},
		{Name: "echo", Input: `{"text":[1]}`},
	}}, modeltest.Reply{Text: "Done."})
	config := stdioEntry("local") + webEntry("old", newWebServer(t, false).URL) + webEntry("new", newWebServer(t, true).URL)
	agenttest.Run(t, agenttest.Open(t, agenttest.Project(t, model, config), host.Options{}), host.Turn{Prompt: "Go."})

	last := model.Requests()[1]
	if want := "by stdio\nwith a session\nwithout one\nThe arguments do not fit the tool's schema"; !strings.HasPrefix(last.Last(), want) {
		t.Errorf("the model got %q", last.Last())
	}
	if len(last.Tools) != 3*8 {
		t.Errorf("the model was offered %d tools, not those of every page", len(last.Tools))
	}
}

func TestOlderServersThatMishandleTheProbe(t *testing.T) {
	t.Parallel()
	for _, quirk := range []string{"crash-at-probe", "ignore-probe"} {
		open(t, strings.Replace(stdioEntry("old"), "'mcp-server'", "'mcp-server', '"+quirk+"'", 1)).succeed("pid", "")
	}
}

func TestContent(t *testing.T) {
	p := open(t, stdioEntry("local"))
	text, encode := pluginapi.Text, base64.StdEncoding.EncodeToString
	asJSON := func(text string) pluginapi.Block {
		return pluginapi.Block{Type: pluginapi.JSONBlock, JSON: json.RawMessage(text)}
	}
	for result, want := range map[string][]pluginapi.Block{
		`{"content":[{"type":"image","mimeType":"image/jpeg","data":"` + encode(picture()) + `"}]}`:                           {{Type: pluginapi.ImageBlock, Format: "png", Data: picture()}},
		`{"content":[{"type":"image","mimeType":"image/svg+xml","data":"` + encode([]byte("<svg/>")) + `"}]}`:                 {text("<svg/>")},
		`{"content":[{"type":"audio","mimeType":"audio/wav","data":"AAAA"}]}`:                                                 {text("(Left out 3 bytes of audio/wav, which models cannot read.)")},
		`{"content":[{"type":"resource_link","name":"a","uri":"file:///a"}]}`:                                                 {text("[a](file:///a)")},
		`{"content":[{"type":"resource","resource":{"uri":"file:///a","text":"inside"}}]}`:                                    {text("inside")},
		`{"content":[{"type":"resource","resource":{"uri":"file:///a.pdf","mimeType":"application/pdf","blob":"JVBERg=="}}]}`: {{Type: pluginapi.DocumentBlock, Format: "pdf", Name: "a.pdf", Data: []byte("%PDF")}},
		`{"structuredContent":{"a":"<1>"}}`:                                                                                   {asJSON(`{"a":"<1>"}`)},
		`{"content":[{"type":"text","text":"Found one."}],"structuredContent":{"a":1}}`:                                       {text("Found one."), asJSON(`{"a":1}`)},
		`{"content":[{"type":"text","text":"{ \"b\": 2, \"a\": 1 }"}],"structuredContent":{"a":1,"b":2}}`:                     {text(`{ "b": 2, "a": 1 }`)},
		`{"content":[{"type":"text","text":"x"},{"type":"text","text":"2"}],"structuredContent":{"result":["x",2]}}`:          {text("x"), text("2")},
		`{"content":[{"type":"text","text":"x"}],"structuredContent":{"result":["x",2]}}`:                                     {text("x"), asJSON(`{"result":["x",2]}`)},
	} {
		if got := p.call("reply", result); got.IsError || !reflect.DeepEqual(got.Content, want) {
			t.Errorf("%s became %+v", result, got)
		}
	}
	p.fail("reply", `{"isError":true,"content":[{"type":"text","text":"no such city"}]}`, "no such city")
}

func TestAChangedListReachesTheNextModelCall(t *testing.T) {
	for name, entry := range map[string]string{
		"stdio": stdioEntry("s"), "session": webEntry("s", newWebServer(t, false).URL), "stateless": webEntry("s", newWebServer(t, true).URL),
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.New(t, modeltest.OpenAI,
				modeltest.Reply{Calls: []modeltest.Call{{Name: "learn", Input: `{"text":"new.trick"}`}}},
				modeltest.Reply{Calls: []modeltest.Call{{Name: "new_trick", Input: `{"text":"it works"}`}}},
				modeltest.Reply{Text: "Done."})
			agent := agenttest.Open(t, agenttest.Project(t, model, entry), host.Options{})
			warnings := 0
			agenttest.Run(t, agent, host.Turn{Prompt: "Go.", OnEvent: func(event pluginapi.Event) {
				switch {
				case event.Type == pluginapi.WarningEvent && strings.Contains(event.Text, "is offered as new_trick"):
					warnings++
				case event.Type == pluginapi.ToolResultEvent: // this server sends its notice after the result
					agenttest.Eventually(t, "the tool is listed", func() bool { return slices.Contains(agent.Info().Plugins[0].Tools, "new_trick") })
				}
			}})
			requests := model.Requests()
			if offers(requests[0], "new_trick") || !offers(requests[1], "new_trick") || requests[2].Last() != "it works" || warnings == 0 {
				t.Errorf("offered %+v, then got %q, with %d warnings", requests[1].Tools, requests[2].Last(), warnings)
			}
			agenttest.Eventually(t, "the old tool has gone", func() bool { return !slices.Contains(agent.Info().Plugins[0].Tools, "learn") })
		})
	}
}

func TestAProcessThatDiesIsStartedAgain(t *testing.T) {
	p := open(t, stdioEntry("local"))
	first := p.succeed("pid", "")
	p.fail("refuse", "", "refused the call: not today")
	if p.succeed("pid", "") != first {
		t.Error("a refusal restarted the server")
	}

	broken := filepath.Join(p.dir, "broken")
	agenttest.Write(t, broken, "")
	p.fail("die", "", "the outcome is unknown")
	p.fail("pid", "", "the MCP server local is down, so the tool did not run")
	agenttest.Eventually(t, "the user is told", func() bool { return strings.Contains(p.heard(), "exit status 7") })
	if !strings.Contains(p.heard(), "cannot log in with [hidden]") {
		t.Errorf("the user heard:\n%s", p.heard())
	}

	if err := os.Remove(broken); err != nil {
		t.Fatal(err)
	}
	pids := make([]string, 8)
	var calls sync.WaitGroup
	for i := range pids {
		calls.Go(func() {
			result, _ := p.CallTool(t.Context(), host.Turn{}, "pid", nil)
			pids[i] = modeltest.Text(result.Content)
		})
	}
	calls.Wait()
	if pids = slices.Compact(pids); len(pids) != 1 || pids[0] == first || !running(t, pids[0]) {
		t.Errorf("after process %s, the calls were answered by %q", first, pids)
	}
}

func TestAWebServerIsReachedAgain(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		server := newWebServer(t, stateless)
		p := open(t, webEntry("web", server.URL))
		server.restart()
		p.succeed("echo", `{"text":"a forgotten session costs no call"}`)
		server.takeDown()
		p.fail("echo", "", "MCP server web")
		p.fail("echo", "", "is down")
		server.restart()
		p.succeed("echo", `{"text":"back"}`)

		server.takeDown()
		server.restart()
		server.cutListen.Store(true)
		p.call("echo", `{"text":"this may still use the old connection"}`)
		p.call("echo", `{"text":"and this a new one, which gets no notices"}`)
		agenttest.Eventually(t, "notices arrive again", func() bool {
			p.call("learn", `{"text":"trick"}`)
			return slices.Contains(p.Info().Plugins[0].Tools, "trick")
		})
	}
}

func TestASlowToolCostsOneResult(t *testing.T) {
	p := open(t, stdioEntry("quick")+"timeout = '50ms'\n"+stdioEntry("patient"))
	p.fail("hang", "", "did not answer within 50ms (timeout)")

	before := p.succeed("patient_pid", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := p.CallTool(ctx, host.Turn{OnEvent: func(pluginapi.Event) { go cancel() }}, "patient_hang", nil)
	if !errors.Is(err, context.Canceled) || p.succeed("patient_pid", "") != before {
		t.Errorf("a cancelled call gave %v, or restarted the server", err)
	}
}

func TestASwapRestartsOnlyWhatChanged(t *testing.T) {
	p := open(t, stdioEntry("kept")+stdioEntry("changed"))
	kept, changed := p.succeed("pid", ""), p.succeed("changed_pid", "")
	swap := func(config string) error {
		agenttest.Write(t, filepath.Join(p.dir, "agent.toml"), config)
		return p.Reload(t.Context())
	}
	if err := swap(stdioEntry("kept") + "[[mcp]]\nname = 'changed'\ncommand = ['no-such-program']\n"); err == nil || p.succeed("changed_pid", "") != changed {
		t.Fatalf("a broken entry gave %v, or changed something", err)
	}
	if err := swap("# moved down\n" + stdioEntry("added") + stdioEntry("kept") + stdioEntry("changed") + "timeout = '5m'\n"); err != nil {
		t.Fatal(err)
	}
	if p.succeed("pid", "") != kept || p.succeed("changed_pid", "") == changed || running(t, changed) {
		t.Error("the wrong servers were restarted")
	}
	if !strings.Contains(p.heard(), "reloaded: added added, changed changed\n") {
		t.Errorf("the user heard:\n%s", p.heard())
	}
	if err := p.Close(); err != nil || running(t, kept) {
		t.Errorf("Close gave %v, or left a server running", err)
	}
}

func running(t *testing.T, pid string) bool {
	number, err := strconv.Atoi(pid)
	if err != nil {
		t.Fatal(err)
	}
	process, err := os.FindProcess(number)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

func TestAServerGetsOnlyItsOwnSecrets(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "the agent's")
	p := open(t, stdioEntry("local"))
	for name, want := range map[string]string{"OPENAI_API_KEY": "", "TOKEN": "secret-of-local", "PATH": os.Getenv("PATH")} {
		if got := p.succeed("getenv", fmt.Sprintf(`{"text":%q}`, name)); got != "="+want {
			t.Errorf("%s%s", name, got)
		}
	}
}

func TestAServerThatCannotBeReachedFailsTheLoad(t *testing.T) {
	down := newWebServer(t, false)
	down.takeDown()
	// The other origin would accept the header, if it got it.
	redirect := httptest.NewServer(http.RedirectHandler(newWebServer(t, false).URL, http.StatusTemporaryRedirect))
	defer redirect.Close()
	for config, want := range map[string]string{
		"[[mcp]]\nname = 's'\ncommand = ['no-such-program']": `it cannot be started: exec: "no-such-program"`,
		stdioEntry("s"): "exit status 3; its last output:\ncannot log in with [hidden]",
		webEntry("s", down.URL+"/mcp?key=secret-of-s"): down.URL + "/…",
		webEntry("s", redirect.URL):                    "Unauthorized",
	} {
		dir := agenttest.Project(t, nil, config)
		agenttest.Write(t, filepath.Join(dir, "broken"), "")
		_, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), NoModel: true, CacheDir: t.TempDir()})
		if got := fmt.Sprint(err); !strings.Contains(got, "agent.toml:1: MCP server s: ") || !strings.Contains(got, want) || strings.Contains(got, "secret-of-s") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
