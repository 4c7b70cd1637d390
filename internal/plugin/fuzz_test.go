package plugin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/plugin/sandbox"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// Two guests, ours and a servlet, fetch what they are to say: two requests to the
// host, and then their reply. Whatever that is, the call has a result.
func FuzzWhatAGuestSays(f *testing.F) {
	const put = `{"method":"body.put"}` + "\nbytes"
	f.Add(put, `{"method":"body.read","handle":1,"offset":2,"length":9223372036854775807}`, `{"decision":"continue","content":[{"type":"text","handle":1}]}`)
	f.Add(put, `{"method":"artifacts.put","key":"../k","handle":1}`, `{"decision":"continue","state":[{"op":"add","key":"n","value":1}],"stdout":"\u001b["}`)
	f.Add(`{"method":"history.list","offset":-1}`, `{"method":"artifacts.open","reference":"../x"}`, `{"decision":"continue","edits":[{"op":"hide","lasting":true}]}`)
	f.Add(`{"method":"state.all"}`, `{"method":"model.call","messages":[{"role":"x","content":[{"type":"image"}]}]}`, `{"decision":"ask","question":{"text":"?"}}`)
	f.Add(`{"messages":[{"role":"user","content":{"resource":{"blob":"AA"}}}]}`, `{}`, `{"content":[{"data":"=","resource":null}],"isError":true}`)

	said := make(chan map[string]string, 1)
	said <- nil
	words := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := <-said
		said <- now
		fmt.Fprint(w, now[r.URL.Path])
	}))
	f.Cleanup(words.Close)
	relay := func(a *assembler, function string) []code {
		fetch := func(path string) code {
			return a.call(sandbox.KernelModule, "http_request", i64+i64, i64, a.text(`{"url":"`+words.URL+path+`"}`), a.text(""))
		}
		ask := func(path string) code { return a.log(a.call(sandbox.UserModule, function, i64, i64, fetch(path))) }
		return []code{ask("/first"), ask("/second"), a.output(fetch("/reply"))}
	}
	modules := nativeOf(`{"abi":1,"tools":[{"name":"ours"}]}`, func(a *assembler) []code { return relay(a, "agenthost_service") })
	modules["servlet.wasm"] = assemble(func(a *assembler) exports {
		return exports{"describe": {a.reply(`{"name":"theirs"}`)}, "call": relay(a, "create_message")}
	})
	model := modeltest.Serve(f, modeltest.Config{Protocol: modeltest.OpenAI, Forget: true, Script: func(*modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "Yes."} }})
	grants := fmt.Sprintf("allow = { hosts = [%q], services = ['state', 'history', 'artifacts', 'memory', 'model', 'stdout'] }\n", words.URL)
	agent := agenttest.Open(f, project(f, model, oneModule+grants+"[[plugin]]\nsource = './servlet.wasm'\n"+grants, modules), host.Options{NoWatch: true})

	f.Fuzz(func(t *testing.T, first, second, reply string) {
		<-said
		said <- map[string]string{"/first": first, "/second": second, "/reply": reply}
		for _, tool := range []string{"ours", "theirs"} {
			if got := shown(callTool(t, agent, host.Turn{}, tool, "{}")); strings.Contains(got, "runtime error") && !strings.Contains(first+second+reply, "runtime") {
				t.Errorf("the host panicked: %s", got)
			}
		}
	})
}
