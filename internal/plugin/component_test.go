package plugin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wabin/wasm"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	ct "github.com/agenthost/agenthost/test/componenttest"
	"github.com/agenthost/agenthost/test/registrytest"
)

// loaded is the code for the word at an address.
func loaded(address int) []byte { return append(ct.I32(address), wasm.OpcodeI32Load, 0, 0) }

func calculator() ct.Component {
	add := slices.Concat(ct.Arg(0), ct.Arg(2), []byte{wasm.OpcodeI32Add})
	count := slices.Concat(ct.I32(100), loaded(100), ct.I32(1), []byte{wasm.OpcodeI32Add, wasm.OpcodeI32Store, 0, 0}, loaded(100))
	return ct.Component{
		Imports: []ct.Func{{Name: "wasi:config/store@0.2.0-draft#get", Signature: "(string) result<option<string>,variant{upstream:string,io:string}>"}},
		Exports: []ct.Func{
			{Name: "add", Signature: "(a:u8,b:option<s32>) s32", Body: add},
			{Name: "my:calc/text@1.0.0#check", Signature: "(fail:bool,text:string) result<string,string>", Body: ct.Return(ct.Arg(0), ct.Arg(1), ct.Arg(2))},
			{Name: "my:calc/text@1.0.0#count", Signature: "() u32", Body: count},
			{Name: "my:calc/other#count", Signature: "() u32", Body: []byte{wasm.OpcodeUnreachable}},
			{Name: "setting", Signature: "(key:string) option<string>", Body: append(ct.Call(0, ct.Arg(0), ct.Arg(1), ct.I32(0)), ct.I32(4)...)},
			{Name: "exports#init", Signature: "()"},
		},
		Docs: `{"worlds":{"w":{"func_exports":{"add":{"docs":"Adds."}}}},"interfaces":{"text":{"funcs":{"check":"Checks."}}}}`,
	}
}

func TestAComponentsFunctionsAreTools(t *testing.T) {
	steps := []step{
		{"add", `{"a":2,"b":-5}`, "-3"},
		{"add", `{"a":2}`, "2"},
		{"add", `{"a":256}`, "error: …255"},
		{"check", `{"fail":false,"text":"né \"x\""}`, `né "x"`},
		{"check", `{"fail":true,"text":"no such city"}`, "error: no such city"},
		{"text_count", "{}", "1"},
		{"text_count", "{}", "2"},
		{"other_count", "{}", "error: …unreachable"},
		{"text_count", "{}", "1"},
		{"get_setting", `{"key":"unit"}`, `"metres"`},
		{"get_setting", `{"key":"other"}`, "null"},
	}
	model, registry := modelFor(t, steps), registrytest.Start(t, "")
	source := registry.Latest(registry.WasmArtifact(registry.Put("application/wasm", string(calculator().Bytes())), registry.Put("application/vnd.wasm.policy.v1+yaml", "version: 1")))
	runSteps(t, project(t, model, fmt.Sprintf(`[[plugin]]
source = %q
config = { unit = "metres" }
  [[plugin.tool]]
  name = "get_setting"
  export = "setting"
  description = "Reads."
  params = { key = "Its name." }`, source), nil), model, steps)
	var tools string
	for _, tool := range model.Requests()[0].Tools {
		tools += fmt.Sprintf("%s %s %s\n", tool.Name, tool.Description, tool.Schema)
	}
	wantText(t, tools, "add Adds. ", `"minimum":0`, `"maximum":255`, `"required":["a"]`, "check Checks. ", "get_setting Reads. ", `"description":"Its name."`)
	if strings.Contains(tools, "init") {
		t.Error(tools)
	}
}

// greeter is a command that prints its first argument, and fails without one.
func greeter(more ...ct.Func) string {
	secondArgument := func(offset byte) []byte { return append(loaded(0), wasm.OpcodeI32Load, 0, 8+offset) }
	return string(ct.Component{
		Imports: []ct.Func{
			{Name: "wasi:cli/environment#get-arguments", Signature: "() list<string>"},
			{Name: "wasi:cli/stdout#get-stdout", Signature: "() output-stream"},
			{Name: "wasi:io/streams#[method]output-stream.write", Signature: "(&output-stream,list<u8>) result<_,variant{last-operation-failed:error,closed}>"},
		},
		Exports: append(more, ct.Func{Name: "wasi:cli/run@0.2.6#run", Signature: "() result<_,_>", Body: slices.Concat(
			ct.Call(0, ct.I32(0)), loaded(4), ct.I32(1), []byte{wasm.OpcodeI32Eq, wasm.OpcodeIf, 0x40}, ct.I32(1), []byte{wasm.OpcodeReturn, wasm.OpcodeEnd},
			ct.Call(2, ct.Call(1), secondArgument(0), secondArgument(4), ct.I32(16)), ct.I32(0),
		)}),
	}.Bytes())
}

func TestAComponentRunsAsACommand(t *testing.T) {
	for _, module := range []string{greeter(), greeter(ct.Func{Name: "other", Signature: "()"})} {
		agent := openModule(t, "[[plugin.tool]]\nname = 't'\nschema = { properties = { who = {} } }\nargs = ['{who}']", module)
		for arguments, want := range map[string]string{`{"who":"you"}`: "you", "{}": "error: exit status 1"} {
			if got := shown(callTool(t, agent, host.Turn{}, "t", arguments)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func ironClaw(c ct.Component, schema, response string, execute func(ct.Component) []byte) string {
	c.Data += "Fetches." + schema
	c.Exports = []ct.Func{
		{Name: "near:agent/tool@0.4.1#description", Signature: "() string", Body: ct.Return(c.Text("Fetches."))},
		{Name: "near:agent/tool@0.4.1#schema", Signature: "() string", Body: ct.Return(c.Text(schema))},
		{Name: "near:agent/tool@0.4.1#execute", Signature: "(req:record{params:string,context:option<string>})" + response, Body: execute(c)},
	}
	return string(c.Bytes())
}

func TestAnIronClawToolGetsItsHost(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method, " ", r.Header.Get("X-Key")) }))
	defer web.Close()
	const request = "(string,string,string,option<list<u8>>,option<u32>) result<record{status:u16,headers-json:string,body:list<u8>},string>"
	// Its output is the body of a response, and its error the file note.txt.
	module := ironClaw(ct.Component{Data: "PUT note.txt " + web.URL, Imports: []ct.Func{
		{Name: "near:agent/host@0.3.0#http-request", Signature: request},
		{Name: "near:agent/host@0.3.1#workspace-read", Signature: "(string) option<string>"},
	}}, `{"type":"object"}`, "record{output:option<string>,error:option<string>}", func(c ct.Component) []byte {
		text, zero := func(part string) []byte { a, n := c.Text(part); return append(a, n...) }, ct.I32(0)
		return slices.Concat(
			ct.Call(0, text("PUT"), text(web.URL), zero, zero, zero, zero, zero, zero, zero, ct.I32(100)),
			ct.Call(1, text("note.txt"), ct.I32(12)), ct.Return(ct.I32(1), loaded(116), loaded(120)),
		)
	})
	hosts := fmt.Sprintf("hosts = [%q], secrets = [{ host = %[1]q, header = 'X-Key', value = 'very-s3cret' }]", web.URL)
	for allow, want := range map[string]string{
		"":    "this line would grant it",
		hosts: "PUT [secret]",
		hosts + ", read = { '/workspace' = './data' }": "error: a note",
	} {
		dir := project(t, nil, oneModule+"name = 'fetcher'\nallow = { "+allow+" }", files{"m.wasm": module, "data/note.txt": "a note"})
		wantText(t, shown(callTool(t, agenttest.Open(t, dir, host.Options{NoModel: true}), host.Turn{}, "fetcher", "{}")), want)
	}
}

func TestAnIronClawToolIsToldItsActionInTheContext(t *testing.T) {
	const schema = `{"title":"MyDocsAction","oneOf":[{"description":"Reads.","properties":{"action":{"const":"read"},"id":{"type":"string"}},"required":["action","id"]},{"title":"Docs write input"}]}`
	const missing, unsupported, known = "missing_invocation_context", "unsupported_capability", `{"capability_id":"my-docs.read"}`
	// It returns its context, if that is as long as the known one.
	module := ironClaw(ct.Component{Data: missing + unsupported}, schema, "variant{success:string,failure:record{kind:enum{input},code:option<string>,message:option<string>}}", func(c ct.Component) []byte {
		failIf := func(condition []byte, code string) []byte {
			address, length := c.Text(code)
			return slices.Concat(condition, []byte{wasm.OpcodeIf, 0x40}, ct.Return(ct.I32(1), ct.I32(0), ct.I32(1), address, length, ct.I32(0)), []byte{wasm.OpcodeReturn, wasm.OpcodeEnd})
		}
		return slices.Concat(
			failIf(append(ct.Arg(2), wasm.OpcodeI32Eqz), missing), failIf(slices.Concat(ct.Arg(4), ct.I32(len(known)), []byte{wasm.OpcodeI32Ne}), unsupported),
			ct.Return(ct.I32(0), ct.Arg(3), ct.Arg(4)),
		)
	})
	agent := openModule(t, "", module)
	wantText(t, shown(callTool(t, agent, host.Turn{}, "read", `{"id":"1"}`)), known)
	wantText(t, shown(callTool(t, agent, host.Turn{}, "write", "{}")), "error: input: "+unsupported)
	wantText(t, shown(callTool(t, openModule(t, "config = { extension = 'another' }", module), host.Turn{}, "read", `{"id":"1"}`)), "another.read")
	wantText(t, openError(t, project(t, nil, oneModule+"config = { extension = 'x' }", files{"m.wasm": module})), "the id in its manifest.toml")
}

func TestAnIronClawToolsActionsCannotMultiplyItsSchema(t *testing.T) {
	schema := `{"$defs":{"a":{"title":"` + strings.Repeat("a", 30_000) + `"}},"oneOf":[{}` + strings.Repeat(`,{"title":"Docs read input","properties":{"a":{"$ref":"#/$defs/a"}}}`, 41) + "]}"
	module := ironClaw(ct.Component{}, schema, "string", func(ct.Component) []byte { return ct.Return(ct.I32(0), ct.I32(0)) })
	wantText(t, openError(t, project(t, nil, oneModule, files{"m.wasm": module})), "its actions take more than 1 MiB")
}

func TestEntriesThatDoNotSuitTheirComponent(t *testing.T) {
	module := string(calculator().Bytes())
	const tool = "[[plugin.tool]]\nname = 'add'\n"
	for _, c := range []struct{ module, config, want string }{
		{module, "[[plugin.tool]]\nname = 'sum'", `no function "sum"; it has add, setting, check, text_count, other_count`},
		{module, tool + "args = []", "not args or input"},
		{module, tool + "params = { c = '' }", `no parameter "c"; it has ["a" "b"]`},
		{module, tool + "export = 'setting'", "two tools would have this name"},
		{module[:len(module)-1], "", "the component is invalid: it is cut short"},
		{greeter(), "", "a WASI command, which does not describe itself"},
		{greeter(ct.Func{Name: "f", Signature: "()"}), "config = { a = 1 }", "cannot read config"},
		{string(ct.Component{Imports: []ct.Func{{Name: "my:own/db@1.0.0#get", Signature: "()"}}}.Bytes()), "", "imports my:own/db@1.0.0#get, which this host does not have"},
	} {
		wantText(t, openError(t, project(t, nil, oneModule+c.config, files{"m.wasm": c.module})), "agent.toml:1: plugin m: ", c.want)
	}
}

func TestAComponentIsAddedAndSwapped(t *testing.T) {
	t.Parallel()
	answering := func(n int) string {
		return string(ct.Component{
			Imports: []ct.Func{{Name: "wasi:cli/environment#get-environment", Signature: "() list<tuple<string,string>>"}},
			Exports: []ct.Func{{Name: "answer", Signature: "() u8", Body: ct.I32(n)}},
		}.Bytes())
	}
	dir := project(t, nil, "", files{"m.wasm": answering(1)})
	if output, err := agenttest.Command(t, dir, "plugin", "add", "./m.wasm", "--yes").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantText(t, readFile(t, dir, "agent.toml"), "it could use: env.")
	agent := agenttest.Open(t, dir, host.Options{NoModel: true})
	wantText(t, shown(callTool(t, agent, host.Turn{}, "answer", "{}")), "1")
	agenttest.Write(t, filepath.Join(dir, "m.wasm"), answering(2))
	if err := agent.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantText(t, shown(callTool(t, agent, host.Turn{}, "answer", "{}")), "2")
}
