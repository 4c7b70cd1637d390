package plugin_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
)

func TestAGuestsListsAreBoundedButNotItsBodies(t *testing.T) {
	const refusal = "more than 250000 items"
	many := "[" + strings.Repeat("{},", 250_000) + "{}]"
	native := func(call func(a *assembler) code) string {
		return nativeOf(`{"abi":1,"tools":[{"name":"do"}]}`, func(a *assembler) []code { return []code{call(a)} })["m.wasm"]
	}
	replying := func(reply string) string { return native(func(a *assembler) code { return a.reply(reply) }) }
	for name, c := range map[string]struct{ module, want string }{
		"a reply":           {replying(`{"decision":"continue","CONTENT":` + many + "}"), refusal},
		"after a body":      {replying(`{"input":{"a":["]"]},"reason":"\"json\":","content":` + many + "}"), refusal},
		"a request":         {native(func(a *assembler) code { return a.log(a.ask("agenthost_service", `{"messages":`+many+"}")) }), refusal},
		"a servlet's reply": {servletOf(`{"name":"do"}`, `{"content":`+many+"}"), refusal},
		"a body":            {replying(`{"decision":"continue","content":[{"type":"text","text":"fine"},{"type":"json","json" : ` + many + "}]}"), "fine"},
	} {
		if got := shown(callTool(t, openModule(t, "", c.module), host.Turn{}, "do", "{}")); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.200q, want %q", name, got, c.want)
		}
	}
}

func TestTheItemsOfAResultShareOneLimitOnUnpacking(t *testing.T) {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if _, err := packer.Write(make([]byte, 17<<20)); err != nil || packer.Close() != nil {
		t.Fatal("it cannot be packed:", err)
	}
	item := `{"blob":"` + base64.StdEncoding.EncodeToString(packed.Bytes()) + `"}`
	result := callTool(t, openModule(t, "", servletOf(`{"name":"do"}`, `{"content":[`+item+","+item+"]}")), host.Turn{}, "do", "{}")
	wantText(t, shown(result), "Left out 17825792 bytes", "Left out gzipped data: it unpacks to more than 15 MiB")
}
