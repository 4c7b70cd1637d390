// Command approval allows a tool call, denies it or asks the user, by rules on
// its plugin, tool and final arguments.
package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agenthost/agenthost/pluginapi"
)

type config struct {
	Default pluginapi.Decision `json:"default" default:"ask" enum:"allow,deny,ask" description:"What happens to a call that no rule matches."`
	Rules   []rule             `json:"rules,omitempty" description:"The first that matches decides."`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, c config) error {
	p.Description = "Allows, denies or asks about each tool call."
	rules := append(slices.Clip(c.Rules), rule{Action: c.Default})
	for i, r := range rules {
		if err := r.check(); err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
		p.Mentions = append(p.Mentions, pluginapi.Mention{Plugins: r.Plugin, Tools: r.Tool, Arguments: slices.Sorted(maps.Keys(r.Args))})
	}
	p.Modify(pluginapi.AuthorizeTool, func(call *pluginapi.Call) (pluginapi.Reply, error) { return authorize(call, rules) },
		pluginapi.Filter{ExceptTools: alwaysAllowed(rules)})
	return nil
})

// alwaysAllowed names tools for which this plugin need not even be loaded.
func alwaysAllowed(rules []rule) (tools []string) {
	for _, r := range rules {
		if r.Action != pluginapi.Allow {
			break
		}
		if r.Plugin == nil && len(r.Args) == 0 {
			tools = append(tools, r.Tool...)
		}
	}
	return tools
}

func authorize(call *pluginapi.Call, rules []rule) (pluginapi.Reply, error) {
	arguments, err := parseArguments(call.Tool.Input)
	if err != nil {
		return pluginapi.Reply{}, err
	}
	r, found := firstMatch(rules, call.Tool, arguments)
	for _, a := range accessesOf(call.Tool, arguments, r, rules) {
		other, how := firstMatch(rules, &pluginapi.ToolCall{Plugin: call.Tool.Plugin, Name: a.tool}, []argument{{name: "path", value: a.path}})
		if other.strictness() > r.strictness() {
			r, found = other, how
		}
	}
	switch {
	case r.Action == pluginapi.Allow:
		return pluginapi.Reply{Decision: pluginapi.Allow}, nil
	case r.Action == pluginapi.Ask:
		return ask(call, r, arguments), nil
	case found == maybe && r.hasPaths():
		return deny(cmp.Or(r.Reason, "a rule may forbid this call") + " (paths can only be checked in full, starting with /)"), nil
	}
	return deny(cmp.Or(r.Reason, "the rules forbid this call")), nil
}

func deny(reason string) pluginapi.Reply {
	return pluginapi.Reply{Decision: pluginapi.Deny, Reason: reason}
}

func ask(call *pluginapi.Call, r rule, arguments []argument) pluginapi.Reply {
	// "always" holds for this tool under this rule: a stricter rule still asks.
	key := call.Tool.Plugin + " " + call.Tool.Name + " " + r.fingerprint()
	var always bool
	switch call.Recall(pluginapi.ForSession, key, &always); {
	case always && len(call.Answers) == 0: // a paused turn may have asked before "always" was said
	case len(call.Answers) == 0:
		question := pluginapi.Question{Text: questionText(call.Tool, r, arguments), Choices: []string{"yes", "no", "always"}}
		return pluginapi.Reply{Decision: pluginapi.Ask, Question: &question}
	case !call.Answers[0].Answered:
		return deny("this call needs approval, and nobody was there to give it")
	case call.Answers[0].Text == "always":
		call.Keep(pluginapi.ForSession, key, true)
	case call.Answers[0].Text != "yes":
		return deny("the user said no")
	}
	return pluginapi.Reply{Decision: pluginapi.Allow}
}

// questionText shows every argument whole and with controls escaped: what the
// user cannot see, they cannot approve.
func questionText(tool *pluginapi.ToolCall, r rule, arguments []argument) string {
	lines := []string{"Run " + tool.Name + " (" + tool.Plugin + ")?"}
	if r.Reason != "" {
		lines[0] += " " + r.Reason
	}
	arguments, changes := cutEdit(arguments)
	for _, a := range arguments {
		value, isText := a.value.(string)
		if isText {
			value = strconv.Quote(value)
		} else {
			value = visible(string(a.raw))
		}
		lines = append(lines, "  "+visible(a.name)+": "+value)
	}
	return strings.Join(append(lines, changes...), "\n")
}

func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func main() {}
