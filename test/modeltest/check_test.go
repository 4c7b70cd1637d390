package modeltest

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// Other tests trust the server to refuse these, so each rule is shown to bite.
func TestBedrockServerRefuses(t *testing.T) {
	const (
		hi     = `{"text":"hi"}`
		use    = `{"toolUse":{"toolUseId":"a","name":"f","input":{}}}`
		result = `{"toolResult":{"toolUseId":"a","content":[` + hi + `]}}`
		point  = `{"cachePoint":{"type":"default"}}`
		doc    = `{"document":{"format":"txt","name":"n","source":{"bytes":"eA=="}}}`
		gif    = `{"image":{"format":"gif","source":{"bytes":"R0lGODlhAQABAAAAADs="}}}`
		tools  = `,"toolConfig":{"tools":[{"toolSpec":{"name":"f","inputSchema":{"json":{"type":"object","properties":{}}}}}]}`
	)
	edit := func(text, from, to string) string { return strings.Replace(text, from, to, 1) }
	// turns alternates roles, from user.
	turns := func(contents ...string) string {
		for i, content := range contents {
			contents[i] = `{"role":"` + []string{"user", "assistant"}[i%2] + `","content":[` + content + `]}`
		}
		return `{"messages":[` + strings.Join(contents, ",") + `]` + tools + `}`
	}
	server := Serve(t, Config{Protocol: Bedrock, Script: func(*Request) Reply { return Reply{Text: "accepted"} }})
	for _, c := range []struct{ model, body, want string }{
		{"claude", turns(gif+","+doc+","+hi+","+point, hi+","+use, result+","+hi), "messageStop"},
		{"claude", edit(turns(hi), "user", "assistant"), "must start with a user message"},
		{"claude", edit(turns(hi, hi, hi), "assistant", "user"), "must alternate"},
		{"claude", turns(hi, hi), "prefill"},
		{"claude", turns(hi, use+","+hi, result), "prefill"},
		{"claude", turns(`{"text":" \n"}`), "is blank"},
		{"claude", turns(hi, "", hi), "is empty"},
		{"claude", turns(hi, use, hi), "expected toolResult blocks"},
		{"claude", turns(hi, hi, result), "exceeds the number"},
		{"claude", turns(hi, use+","+use, result+","+result), "duplicate Ids"},
		{"claude", turns(hi, use, hi+","+result), "must come first"},
		{"llama", turns(hi, hi+","+use, result), "same turn"},
		{"claude", edit(turns(hi, use, result), tools, ""), "toolConfig field must be defined"},
		{"claude", turns(hi, edit(use, `"f"`, `"a b"`), result), "does not match"},
		{"claude", edit(turns(hi), `"name"`, `"description":"","name"`), "description"},
		{"claude", edit(turns(hi), `"type":"object",`, ""), "type is object"},
		{"claude", turns(hi, edit(use, "{}", "[]"), result), "json object"},
		{"claude", turns(hi, use, edit(result, hi, `{"json":1}`)), "json object"},
		{"claude", turns(hi, use, edit(result, hi, "")), "content is empty"},
		{"llama", turns(hi, use, edit(result, `"content"`, `"status":"error","content"`)), "status"},
		{"llama", turns(hi, use, edit(result, hi, gif)), "in tool results"},
		{"claude", turns(strings.Repeat(gif+",", 21) + hi), "too many images"},
		{"claude", turns(edit(gif, `"gif"`, `"png"`)), "does not match the data"},
		{"claude", turns(hi, gif, hi), "cannot hold"},
		{"claude", turns(doc), "a text block must be included"},
		{"claude", turns(hi + "," + edit(doc, `"n"`, `"n.txt"`)), "not allowed"},
		{"claude", turns(hi+","+doc, hi, hi+","+doc), "duplicate document names"},
		{"claude", turns(hi + "," + doc + "," + point), "cannot follow a document"},
		{"claude", turns(hi, use, edit(result, hi, hi+","+point)), "inside a tool result"},
		{"llama", turns(hi + "," + point), "prompt caching"},
		{"claude", turns(hi, `{"reasoningContent":{"reasoningText":{"text":"hm"}}},`+hi, hi), "signature"},
		{"claude", turns(hi, `{"reasoningContent":{"reasoningText":{"text":"hm","signature":"signed-0"}}},`+hi, hi), "bound to a different conversation"},
	} {
		request, _ := http.NewRequest(http.MethodPost, server.URL+"/model/"+c.model+"/converse-stream", strings.NewReader(c.body))
		request.Header.Set("Authorization", "any")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(body), c.want) {
			t.Errorf("%s\ngot %q, want %q", c.body, body, c.want)
		}
	}
}
