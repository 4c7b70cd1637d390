// Command puppet is a plugin for tests that does what its config tells it, and
// logs every call that it gets.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	api "github.com/agenthost/agenthost/pluginapi"
)

// rule is agenttest.Rule.
type rule struct {
	Hook      api.Hook
	Tool      string
	Observe   bool
	Filter    api.Filter
	Do, Reply string
	Times     int
}

type config struct {
	Rules string `json:"rules"`
}

type args struct {
	Text string `json:"text,omitempty"`
}

var _ = api.Define(func(p *api.Plugin, cfg config) error {
	var rules []rule
	if err := json.Unmarshal([]byte(cfg.Rules), &rules); err != nil {
		return err
	}
	for _, r := range rules {
		switch {
		case r.Tool != "":
			api.AddTool(p, r.Tool, "A test tool.", func(c *api.Call, a args) (api.Reply, error) { return r.follow(c, a.Text) })
		case r.Observe:
			p.Observe(r.Hook, func(c *api.Call) error {
				_, err := r.follow(c, "")
				return err
			}, r.Filter)
		default:
			p.Modify(r.Hook, func(c *api.Call) (api.Reply, error) { return r.follow(c, "") }, r.Filter)
		}
	}
	return nil
})

// callsServed is the one thing that this plugin keeps in guest memory.
var callsServed int

func (r rule) follow(c *api.Call, text string) (reply api.Reply, err error) {
	callsServed++
	seen := *c
	seen.Config = nil
	line, _ := json.Marshal(seen)
	c.Log(string(line))
	if r.Times > 0 && c.Retries >= r.Times {
		return reply, nil
	}
	if r.Do == "ask" && len(c.Answers) == 0 {
		return api.Reply{Decision: api.Ask, Question: &api.Question{Text: "Go \x1b[2Jon?", Choices: []string{"yes", "no"}}}, nil
	}
	var outcome any = text
	for action := range strings.FieldsSeq(r.Do) {
		if outcome, err = act(c, action, text); err != nil {
			return reply, err
		}
	}
	if r.Reply == "" {
		return reply, nil
	}
	if _, isText := outcome.(string); !isText {
		encoded, _ := json.Marshal(outcome)
		outcome = string(encoded)
	}
	quoted, _ := json.Marshal(outcome)
	err = json.Unmarshal([]byte(strings.ReplaceAll(r.Reply, "@", string(quoted))), &reply)
	return reply, err
}

func act(c *api.Call, action, text string) (outcome any, err error) {
	switch action {
	case "panic":
		panic("the puppet's string broke")
	case "exit":
		os.Exit(3)
	case "fail":
		return nil, errors.New("the puppet refuses")
	case "ask":
		return c.Answers, nil
	case "who":
		return c.SessionID + " " + c.UserID + " " + c.Agent, nil
	case "count":
		return callsServed, nil
	case "hoard":
		return hoard(text)
	case "get":
		return string(c.HTTP(api.HTTPRequest{URL: text}).Body), nil
	case "append":
		file := cmp.Or(text, "/out/log")
		before, _ := os.ReadFile(file)
		return "appended", os.WriteFile(file, append(before, 'x'), 0o666)
	case "read":
		if c.Result != nil {
			return c.Text(c.Result.Content)
		}
		return c.Text(c.Message.Content)
	case "state":
		return c.AllState()
	case "history":
		return c.History(0, 0)
	case "model":
		outcome, _, err = c.CallModel("Be brief.", []api.Message{{Role: api.User, Content: []api.Block{api.Text("aside")}}}, 0)
		return outcome, err
	case "write":
		return nil, writeEverywhere(c)
	case "keep":
		var turn, session int
		c.Recall(api.ForTurn, "n", &turn)
		c.Recall(api.ForSession, "n", &session)
		c.Keep(api.ForTurn, "n", turn+1)
		c.Keep(api.ForSession, "n", session+1)
		return []int{turn + 1, session + 1}, nil
	}
	return nil, errors.New("there is no action " + action)
}

// hoard fills so many MiB, and keeps them for a moment.
func hoard(mib string) (string, error) {
	count, err := strconv.Atoi(mib)
	held := make([][]byte, count)
	for i := range held {
		held[i] = bytes.Repeat([]byte{1}, 1<<20)
	}
	time.Sleep(300 * time.Millisecond)
	return "held " + strconv.Itoa(len(held)), err
}

func writeEverywhere(c *api.Call) error {
	c.ChangeState(api.OpSet, "written", true)
	c.Print("written\n")
	handle, err := c.Put([]byte("written"))
	if err == nil {
		_, err = c.SaveArtifact("written", "text/plain", handle)
	}
	return err
}

func main() {}
