// Package contract enforces the plugin contract: which calls a plugin gets,
// what it sees of them, and what it may answer. The host and package
// plugintest share it, so a plugin's own tests meet the real rules.
package contract

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	api "github.com/agenthost/agenthost/pluginapi"
)

// The names by which host and guest find each other.
const (
	DescribeExport = "agenthost_describe"
	CallExport     = "agenthost_call"
	ServiceImport  = "agenthost_service"
)

// Wants reports whether any subscription matches the call, and whether one of
// those that match is a modifying one.
func Wants(subscriptions []api.Subscription, call *api.Call) (wanted, modify bool) {
	for _, s := range subscriptions {
		if s.Hook == call.Hook && matches(s.Filter, call) {
			wanted, modify = true, modify || s.Modify
		}
	}
	return wanted, modify
}

func matches(f api.Filter, call *api.Call) bool {
	var request api.RequestSummary
	if call.Request != nil {
		request = *call.Request
	}
	size, tool, event := request.Tokens, call.Tool, api.EventType("")
	var content []api.Block
	switch {
	case call.Result != nil:
		size, content = call.Result.Tokens, call.Result.Content
	case call.Message != nil:
		size, content = call.Message.Tokens, call.Message.Content
	case call.Event != nil:
		tool, event = call.Event.Tool, call.Event.Type
	}
	switch {
	case len(f.Tools) > 0 && (tool == nil || !slices.Contains(f.Tools, tool.Name)),
		tool != nil && slices.Contains(f.ExceptTools, tool.Name),
		len(f.Documents) > 0 && !slices.ContainsFunc(content, func(b api.Block) bool { return isDocument(b, f.Documents) }),
		f.Contains != "" && !slices.ContainsFunc(content, func(b api.Block) bool { return b.Type == api.TextBlock && strings.Contains(b.Text, f.Contains) }),
		len(f.Events) > 0 && !slices.Contains(f.Events, event):
		return false
	}
	return size >= f.MinTokens && request.Messages >= f.MinMessages && request.Fill >= f.MinFill
}

// isDocument reports whether a block is a document whose format or extension is one of kinds.
func isDocument(b api.Block, kinds []string) bool {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(b.Name), "."))
	return b.Type == api.DocumentBlock && (slices.Contains(kinds, b.Format) || slices.Contains(kinds, extension))
}

// rule is what a modifier may answer at one hook.
type rule struct {
	decisions []api.Decision
	// contentWith lists the decisions that may come with content.
	contentWith []api.Decision
	// contentRole is whose words that content is; it is empty for a tool result.
	contentRole api.Role
}

func ruleFor(hook api.Hook) rule {
	type list = []api.Decision
	switch hook {
	case api.BeforeInvocation:
		return rule{list{api.Continue, api.Respond, api.Cancel, api.Ask}, list{api.Continue, api.Respond}, api.User}
	case api.AfterInvocation:
		return rule{list{api.Continue, api.Retry, api.Ask}, list{api.Retry}, api.User}
	case api.BeforeModel:
		return rule{list{api.Continue, api.Respond, api.Cancel, api.Ask}, list{api.Respond}, api.Assistant}
	case api.AfterModel:
		return rule{list{api.Continue, api.Retry, api.Cancel, api.Ask}, list{api.Continue}, api.Assistant}
	case api.BeforeTool:
		return rule{list{api.Continue, api.Respond, api.Cancel, api.Ask}, list{api.Respond}, ""}
	case api.AuthorizeTool:
		return rule{decisions: list{api.Allow, api.Deny, api.Ask}}
	case api.AfterTool:
		return rule{list{api.Continue, api.Retry, api.Ask}, list{api.Continue}, ""}
	case api.ContextOverflow:
		return rule{decisions: list{api.Continue, api.Retry, api.Cancel, api.Ask}}
	case api.RunTool:
		return rule{list{api.Continue, api.Ask}, list{api.Continue}, ""}
	}
	return rule{decisions: list{api.Continue}}
}

// CheckReply refuses a reply that the hook does not allow. Its blocks must
// have their bodies.
func CheckReply(hook api.Hook, modify bool, reply *api.Reply) error {
	r := ruleFor(hook)
	patches := reply.Content != nil || reply.IsError != nil || reply.Input != nil || reply.Instruction != "" || len(reply.Edits) > 0 || reply.Offer != nil
	switch {
	case reply.Decision == "":
		return errors.New(`its reply has no "decision"`)
	case !modify && (reply.Decision != api.Continue || patches):
		return errors.New(`it subscribed as an observer, so it can only answer "continue", with no patch`)
	case modify && !slices.Contains(r.decisions, reply.Decision):
		return fmt.Errorf("it answered %.40q; the decisions here are %q", reply.Decision, r.decisions)
	case reply.Decision == api.Ask && (reply.Question == nil || reply.Question.Text == ""):
		return errors.New(`it answered "ask" with no question`)
	case reply.Content != nil && !slices.Contains(r.contentWith, reply.Decision):
		return fmt.Errorf(`"content" does not go with %q here`, reply.Decision)
	case len(reply.Content) == 0 && (reply.Decision == api.Respond || reply.Decision == api.Retry && hook == api.AfterInvocation):
		return fmt.Errorf(`%q needs "content" here`, reply.Decision)
	case reply.Input != nil && (hook != api.BeforeTool || !bytes.HasPrefix(reply.Input, []byte("{"))):
		return errors.New(`"input" must be an object, and is for before_tool only`)
	case reply.Instruction != "" && hook != api.BeforeModel:
		return errors.New(`"instruction" is for before_model only`)
	}
	role := r.contentRole
	if hook == api.BeforeInvocation && reply.Decision == api.Respond {
		role = ""
	}
	return errors.Join(checkBlocks(reply.Content, role), checkEdits(hook, reply.Edits))
}

func checkBlocks(blocks []api.Block, role api.Role) error {
	for _, b := range blocks {
		switch b.Type {
		case api.TextBlock, api.JSONBlock, api.OtherBlock:
		case api.ImageBlock, api.DocumentBlock:
			if b.Format == "" || len(b.Data) == 0 {
				return fmt.Errorf(`a block of type %q needs "format" and "data"`, b.Type)
			}
		case api.ToolUseBlock, api.ReasoningBlock:
			if role != api.Assistant {
				return fmt.Errorf("a block of type %q belongs in the model's reply only", b.Type)
			}
			if b.Type == api.ToolUseBlock && (b.ID == "" || b.Name == "") {
				return errors.New(`a tool_use block needs "id" and "name"`)
			}
		default:
			return fmt.Errorf("a block of type %.40q is not allowed here", b.Type)
		}
	}
	return nil
}

func checkEdits(hook api.Hook, edits []api.Edit) error {
	for _, edit := range edits {
		if !edit.Lasting && hook != api.BeforeModel && hook != api.ContextOverflow {
			return errors.New("only before_model and context_overflow have a request to edit; an edit here must be lasting")
		}
		role := edit.Role
		if edit.Op == api.EditReplace {
			role = api.Assistant // the widest choice; a request is made legal before it is sent
		}
		if err := checkBlocks(edit.Content, role); err != nil {
			return err
		}
	}
	return nil
}
