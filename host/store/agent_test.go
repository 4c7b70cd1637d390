package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

const turnCounter = `
[[plugin]]
source = "builtin:state"
config = { rules = [{ hook = "before_invocation", jq = '.turns += 1 | ."user:turns" += 1 | ."app:turns" += 1' }] }
`

const agentConfig = `
[[plugin]]
source = "builtin:offloader"
[[plugin]]
source = "builtin:memory"
[[plugin]]
source = "builtin:largedata"
`

// obedientModel takes the prompt "TOOL {…}" as an order to call that tool, and
// answers with the result. To any other, it says how many messages it got.
func obedientModel(t *testing.T) *modeltest.Server {
	return modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) modeltest.Reply {
		if r.Messages[len(r.Messages)-1].Content[0].Text == "" {
			return modeltest.Reply{Text: r.Last()}
		}
		if tool, input, _ := strings.Cut(r.Last(), " "); strings.HasPrefix(input, "{") {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: tool, Input: input}}}
		}
		return modeltest.Reply{Text: fmt.Sprint(len(r.Messages), " messages")}
	}})
}

// projectOn returns an agent's folder, with sessions and artifacts in one place.
func projectOn(t *testing.T, location string, env map[string]string) string {
	dir := agenttest.Project(t, obedientModel(t), fmt.Sprintf("[storage]\nsessions = %q\nartifacts = %[1]q\n", location)+turnCounter+agentConfig)
	dotenv := "OPENAI_API_KEY=test-key\n"
	for name, value := range env {
		dotenv += name + "=" + value + "\n"
	}
	agenttest.Write(t, filepath.Join(dir, ".env"), dotenv)
	return dir
}

func TestAgentOnAFolder(t *testing.T) {
	testProcessesOn(t, t.TempDir(), nil)
	file := filepath.Join(t.TempDir(), "file")
	agenttest.Write(t, file, "")
	wantCheckToFail(t, file, nil, "not a")
}

func wantCheckToFail(t *testing.T, location string, env map[string]string, cause string) {
	output, err := agenttest.Command(t, projectOn(t, location, env), "check").CombinedOutput()
	if _, message, _ := strings.Cut(string(output), "storage for sessions: "); err == nil || !strings.Contains(message, cause) {
		t.Errorf("check gives %v, and %s; want %q", err, output, cause)
	}
}

// testProcessesOn gives each turn a process of its own.
func testProcessesOn(t *testing.T, location string, env map[string]string) {
	dir := projectOn(t, location, env)
	sessions, err := host.OpenSessions(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml")})
	must(t, err)
	defer sessions.Close()
	testAgent(t, dir, sessions, func(turn host.Turn) (result host.Result, _ error) {
		args := []string{"run", "--json", "--user", turn.UserID, turn.Prompt}
		if turn.SessionID != "" {
			args = append(args, "--session", turn.SessionID)
		}
		var stderr strings.Builder
		command := agenttest.Command(t, dir, args...)
		command.Stderr = &stderr
		output, err := command.Output()
		if err != nil || strings.Contains(stderr.String(), "warning") {
			return result, errors.Join(err, errors.New(stderr.String()))
		}
		return result, json.Unmarshal(output, &result)
	})
}

// testAgent uses all that a store serves: sessions, artifacts, shared state and memory.
// run counts its turns in the state of each scope.
func testAgent(t *testing.T, dir string, sessions *host.Sessions, run func(host.Turn) (host.Result, error)) {
	say := func(user, session, prompt, want string) host.Result {
		t.Helper()
		result, err := run(host.Turn{UserID: user, SessionID: session, Prompt: prompt})
		if err != nil || !strings.Contains(result.Text, want) {
			t.Errorf("%s says %q, and gets %q, %v; want %q", user, prompt, result.Text, err, want)
		}
		return result
	}

	expectNewest := func(query host.SessionQuery, id string, total int) {
		t.Helper()
		query.Limit = 1
		if page, all, err := sessions.Find(t.Context(), query); err != nil || all != total || page[0].ID != id {
			t.Errorf("%+v finds %v of %d, %v", query, page, all, err)
		}
	}

	say("alice", "a", "私の犬の名前はポチです。", "1 messages")
	expectNewest(host.SessionQuery{}, "a", 1)
	var group sync.WaitGroup
	for _, session := range []string{"b", "b", "b", "c", "d"} {
		group.Go(func() { say("bob", session, "私の犬の名前はハチです。", "messages") })
	}
	group.Wait()
	state := say("bob", "b", "Hello.", "7 messages").State
	if got := fmt.Sprintf("%s %s %s", state["turns"], state["user:turns"], state["app:turns"]); got != "4 6 7" {
		t.Errorf("the session, the user and the app count %s turns", got)
	}

	expectNewest(host.SessionQuery{User: "bob"}, "b", 3)
	must(t, sessions.Rename(t.Context(), "c", "Dogs"))
	expectNewest(host.SessionQuery{Search: "dog"}, "c", 1)

	say("alice", "a", `generate_large_data {"count": 200}`, "")
	artifacts, err := sessions.Artifacts(t.Context(), "a")
	if err != nil || len(artifacts) != 1 {
		t.Fatalf("artifacts: %v, %v", artifacts, err)
	}
	retrieve := fmt.Sprintf(`retrieve_offloaded_content {"reference": %q, "query": ".users[176].name"}`, artifacts[0].Reference)
	say("alice", "a", retrieve, "User_177")
	say("bob", "b", retrieve, "no artifact")

	const search = `load_memory {"query": "犬の名前"}`
	if found := say("alice", "", search, "ポチ").Text; strings.Contains(found, "ハチ") {
		t.Errorf("alice finds bob's words: %s", found)
	}
	must(t, sessions.Remove(t.Context(), "a"))
	say("alice", "", search, "Nothing")
	say("bob", "", search, "ハチ")

	if left, err := sessions.Artifacts(t.Context(), "a"); err != nil || len(left) > 0 {
		t.Errorf("the removed session has the artifacts %v, %v", left, err)
	}
	expectNewest(host.SessionQuery{}, "b", 3)
	if left, err := sessions.List(t.Context()); err != nil || len(left) != 3 {
		t.Errorf("the sessions are %v, %v", left, err)
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 2 {
		t.Errorf("more than agent.toml and .env is in the agent's folder: %v, %v", files, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
