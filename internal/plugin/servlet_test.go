package plugin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const oneModule = "[[plugin]]\nsource = './m.wasm'\n"

func saying(text string) string { return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text) }

func openModule(t *testing.T, config, module string) *host.Agent {
	return agenttest.Open(t, project(t, nil, oneModule+config, files{"m.wasm": module}), host.Options{NoModel: true})
}

func offered(request *modeltest.Request) string {
	var names []string
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestEachDialectGetsItsEnvelope(t *testing.T) {
	for kind, c := range map[string]struct{ list, call, want string }{
		"hyper-mcp": {"list_tools", "call_tool", `{"request":{"name":"say.hi","arguments":{}},"context":{"id":"1","_meta":{}}}`},
		"servlet":   {"describe", "call", `{"method":"tools/call","params":{"name":"say.hi","arguments":{}}}`},
	} {
		agent := openModule(t, "config = { retries = 3 }", assemble(func(a *assembler) exports {
			setting := a.call(sandbox.KernelModule, "config_get", i64, i64, a.text("retries"))
			return exports{c.list: {a.reply(`{"tools":[{"name":"say.hi"}]}`)}, c.call: {a.log(a.input()), a.log(setting), a.reply(saying("hi"))}, "_start": nil}
		}))
		var log transcript
		if got := shown(callTool(t, agent, host.Turn{OnEvent: log.add}, "say_hi", "")); got != "hi" || agent.Info().Plugins[0].Kind != kind {
			t.Errorf("%s: got %q from %+v", kind, got, agent.Info().Plugins)
		}
		wantText(t, log.String(), c.want, "log: 3\n")
	}
}

func TestServletResults(t *testing.T) {
	const bareTool = `{"name":"t","description":"The old form."}`
	for reply, want := range map[string]string{
		`{"content":[{"type":"text","text":"no such city"}],"isError":true}`:                     "error: no such city",
		`{"content":[],"structuredContent":{"n":12345678901234567890}}`:                          `{"n":12345678901234567890}`,
		`{"content":[{"type":"text","text":"1"}],"structuredContent":{"n":1},"isError":null}`:    "1",
		`{"content":[{"type":"text","text":"Found."}],"structuredContent":{"n":1}}`:              "Found.\n" + `{"n":1}`,
		`{"content":[{"type":"resource","resource":{"uri":"a:b","blob":"aGk="}}]}`:               "hi",
		`{"content":[{"type":"resource_link","uri":"file:///a","name":"A"}]}`:                    "[A](file:///a)",
		`{"content":[{"type":"resource","text":"flat","mimeType":"text/markdown","data":null}]}`: "flat",
		`{}`:    "",
		``:      "error: The tool failed: it returned without a reply",
		`<html`: "error: The tool failed: its reply is malformed: invalid character '<' looking for beginning of value",
	} {
		if got := shown(callTool(t, openModule(t, "", servletOf(bareTool, reply)), host.Turn{}, "t", "{}")); got != want {
			t.Errorf("%s: got %q, want %q", reply, got, want)
		}
	}
	media := `{"content":[{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/jpeg"},{"type":"audio","data":"/wD+","mimeType":"audio/wav"}]}`
	got := callTool(t, openModule(t, "", servletOf(bareTool, media)), host.Turn{}, "t", "{}").Content
	if len(got) != 2 || got[0].Type != api.ImageBlock || got[0].Format != "png" || !strings.Contains(got[1].Text, "3 bytes of audio/wav") {
		t.Errorf("got %+v", got)
	}
}

// growing gains the tool "second" with its first call, and has it on that instance only.
func growing() string {
	return assemble(func(a *assembler) exports {
		notify := a.call(sandbox.UserModule, "notify_tool_list_changed", "", "")
		return exports{
			"list_tools": {ifMarked(a.reply(`{"tools":[{"name":"first"},{"name":"second"}]}`), a.reply(`{"tools":[{"name":"first"}]}`))},
			"call_tool":  {ifMarked(a.reply(saying("again")), slices.Concat(mark, notify, a.reply(saying("new"))))},
		}
	})
}

func TestAChangedListAndTheInstanceBelongToTheSession(t *testing.T) {
	calls := func(names ...string) (reply modeltest.Reply) {
		for _, name := range names {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: name, Input: "{}"})
		}
		return reply
	}
	done := modeltest.Reply{Text: "Done."}
	model := modeltest.New(t, modeltest.Bedrock, calls("first", "first", "first"), done, calls("m_second", "second"), done, calls("first"), done)
	dir := project(t, model, oneModule+"[[plugin]]\nsource = './later.wasm'", files{
		"m.wasm": growing(), "later.wasm": servletOf(`{"tools":[{"name":"second"}]}`, saying("the holder")),
	})
	agent := agenttest.Open(t, dir, host.Options{})
	for _, session := range []string{"a", "a", "b"} {
		agenttest.Run(t, agent, host.Turn{Prompt: "Go.", SessionID: session})
	}
	const before, after = "first second", "first m_second second"
	for i, want := range [][2]string{
		{before, "Go."}, {after, "new\nagain\nagain"}, {after, "Go."}, {after, "again\nthe holder"}, {before, "Go."}, {after, "new"},
	} {
		if request := model.Requests()[i]; offered(request) != want[0] || request.Last() != want[1] {
			t.Errorf("request %d: got %q with the tools %q, want %q", i, request.Last(), offered(request), want)
		}
	}
}

func TestASharedEntryHasOneInstance(t *testing.T) {
	agent := openModule(t, "shared = true", growing())
	callTool(t, agent, host.Turn{SessionID: "a"}, "first", "{}")
	if got := shown(callTool(t, agent, host.Turn{SessionID: "b"}, "first", "{}")); got != "again" {
		t.Errorf("got %q", got)
	}
}

func TestAListThatOutlivedItsInstanceIsCorrected(t *testing.T) {
	module := assemble(func(a *assembler) exports {
		notify := a.call(sandbox.UserModule, "notify_tool_list_changed", "", "")
		return exports{
			"describe": {ifMarked(a.reply(`{"tools":[]}`), a.reply(`{"tools":[{"name":"t"}]}`))},
			"call":     {ifMarked(notify, slices.Concat(mark, a.fail("unknown tool")))},
		}
	})
	agent := openModule(t, "", module)
	if got := shown(callTool(t, agent, host.Turn{}, "t", "{}")); got != "error: unknown tool" || len(agent.Tools()) != 0 {
		t.Errorf("got %q, and then the tools %v", got, agent.Tools())
	}
}

func TestClashesAndFaultySchemas(t *testing.T) {
	const faulty = `{"tools":[{"name":"get","inputSchema":{"type":"object","properties":{"url":{"type":"string"},"required":["url"]}}}]}`
	const sound = `{"tools":[{"name":"get","inputSchema":{"type":"object","required":["id"]}}]}`
	model := modeltest.New(t, modeltest.Bedrock,
		modeltest.Reply{Calls: []modeltest.Call{{Name: "get", Input: "{}"}, {Name: "other_get", Input: "{}"}, {Name: "other_get", Input: `{"id":1}`}}},
		modeltest.Reply{Text: "Done."})
	config := oneModule + "[[plugin]]\nsource = './other.wasm'\n"
	dir := project(t, model, config, files{"m.wasm": servletOf(faulty, saying("from m")), "other.wasm": servletOf(sound, saying("from other"))})
	var log transcript
	agent := agenttest.Open(t, dir, host.Options{OnEvent: log.add, NoWatch: true})
	agenttest.Run(t, agent, host.Turn{Prompt: "Go."})
	wantText(t, log.String(), `warning: plugin m: tool "get" has a faulty schema`, `warning: plugin other: tool "get" is offered as other_get`)
	wantText(t, model.Requests()[1].Last(), "from m\nThe arguments do not fit", "\nfrom other")
	wantText(t, string(model.Requests()[0].Tools[0].Schema), `"url"`)

	agenttest.Write(t, dir+"/agent.toml", "[[plugin]]\nname = 'new'\nsource = './other.wasm'\n"+config+model.TOML())
	if err := agent.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := shown(callTool(t, agent, host.Turn{}, "get", "{}")); got != "from m" || agent.Tools()[0].Name != "new_get" {
		t.Errorf("a newcomer displaced a tool: got %q from %v", got, agent.Tools())
	}
}

func TestHyperMCPsHostFunctions(t *testing.T) {
	module := assemble(func(a *assembler) exports {
		body := []code{a.log(a.call(sandbox.UserModule, "list_roots", "", i64))}
		for _, name := range []string{"notify_prompt_list_changed", "notify_resource_list_changed"} {
			body = append(body, a.call(sandbox.UserModule, name, "", ""))
		}
		for _, name := range []string{"notify_progress", "notify_logging_message", "notify_resource_updated", "notify_url_elicitation_completed"} {
			body = append(body, a.call(sandbox.UserModule, name, i64, "", a.text(`{"data":"`+name+`"}`)))
		}
		for _, name := range []string{"create_elicitation", "get_keyring_secret", "get_access_token"} {
			body = append(body, a.log(a.ask(name, "{}")))
		}
		sample := a.ask("create_message", `{"maxTokens":9,"messages":[{"role":"user","content":{"type":"text","text":"Say yes."}}]}`)
		return exports{"list_tools": {a.reply(`{"tools":[{"name":"t"}]}`)}, "call_tool": append(body, a.log(sample), a.reply(saying("served")))}
	})
	model := modeltest.New(t, modeltest.OpenAI, modeltest.Reply{Text: "Yes."})
	call := func(config string) (string, string) {
		var log transcript
		agent := agenttest.Open(t, project(t, model, oneModule+config, files{"m.wasm": module}), host.Options{})
		return shown(callTool(t, agent, host.Turn{OnEvent: log.add}, "t", "{}")), log.String()
	}
	result, log := call("")
	wantText(t, result, "error: ", `allow = { services = ["model"] }`)
	wantText(t, log, `{"roots":[]}`, "notify_logging_message", `log: {"action":"decline"}`+"\nlog: \nlog: null\n")

	result, log = call(`allow = { services = ["model"], read = { "/data" = "." } }`)
	wantText(t, result+log, "served", `{"roots":[{"uri":"file:///data"}]}`, `"text":"Yes."`)
	if requests := model.Requests(); len(requests) != 1 || requests[0].Last() != "Say yes." || requests[0].MaxTokens != 9 {
		t.Errorf("the model got %+v", requests)
	}
}
