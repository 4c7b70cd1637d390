package owntools

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/modeltest"
)

func threeHundredTools(origin string) files {
	text := "openapi: 3.1.0\nservers: [{ url: '" + origin + "' }]\npaths:\n"
	for _, thing := range strings.Fields("Invoice Customer Repository Ticket Label Branch Release Team Secret Webhook") {
		for _, part := range strings.Fields("Comment Owner Event Copy Summary Rule Alias Note Version Report") {
			text += fmt.Sprintf("  /%s/%s/{id}:\n", thing, part)
			for method, verb := range map[string]string{"get": "Read", "post": "Create", "delete": "Delete"} {
				text += fmt.Sprintf("    %s: { operationId: %s%s%s, summary: %[2]s the %[4]s of one %[3]s. }\n", method, verb, thing, part)
			}
		}
	}
	return files{"crm.yaml": text + "  /x: { get: { operationId: weather, summary: 明日の天気を調べる } }"}
}

func offered(r *modeltest.Request) (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestToolsAreOfferedOnceFound(t *testing.T) {
	server, done := echo(t), modeltest.Reply{Text: "Done."}
	config, content := entry("./crm.yaml", server.URL), threeHundredTools(server.URL)
	plain := modeltest.New(t, modeltest.Anthropic, done)
	open(t, plain, config, content).run("Go.")

	model := modeltest.New(t, modeltest.Anthropic,
		modeltest.Reply{Calls: []modeltest.Call{{Name: "find_tools", Input: `{"query": "deleting copies of repositories"}`}, {Name: "find_tools", Input: `{"query": "東京の天気"}`}}},
		calling("DeleteRepositoryCopy", `{"id": "7"}`), done, done, done)
	p := open(t, model, config+"[[plugin]]\nsource = 'builtin:toolsearch'\nconfig = { always = ['ReadTeamR*'], max_results = 1 }\n", content)
	p.run("Go.")
	p.run("Again.")
	p.turn.SessionID = "other"
	p.run("Go.")
	requests := model.Requests()
	if first, all := len(requests[0].Raw), len(plain.Requests()[0].Raw); first*20 > all {
		t.Errorf("the first request has %d bytes, against %d with every tool", first, all)
	}
	contains(t, requests[0].System, "299 more tools, for: crm.")
	contains(t, requests[2].Last(), "DELETE /Repository/Copy/7")
	always := []string{"ReadTeamReport", "ReadTeamRule", "find_tools"}
	found := []string{"DeleteRepositoryCopy", "ReadTeamReport", "ReadTeamRule", "weather", "find_tools"}
	for i, want := range [][]string{always, found, found, found, always} {
		if got := offered(requests[i]); !slices.Equal(got, want) {
			t.Errorf("request %d offers %.200s", i, fmt.Sprint(got))
		}
	}
}
