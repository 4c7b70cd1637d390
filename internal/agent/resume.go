package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/agent/dispatch"
	"github.com/agenthost/agenthost/internal/agent/loop"
	"github.com/agenthost/agenthost/internal/agent/turn"
	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/names"
	"github.com/agenthost/agenthost/internal/config"
	"github.com/agenthost/agenthost/internal/storage/history"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

const maxAnswerBytes = 64 << 10

// Package host exports and explains these.
var (
	ErrPaused   = errors.New("the session is paused")
	ErrFinished = errors.New("there is no turn to resume")
)

// checkLasting refuses what needs a session and has none, before one is made.
func (a *Agent) checkLasting(ctx context.Context, options turn.Options, prompt Prompt) error {
	switch {
	case options.Parent != nil || !options.Pause && !prompt.Resume:
		return nil
	case options.SessionID == "":
		return Invalid(errors.New("only a turn in a session can pause or be resumed; give a session id"))
	case !prompt.Resume:
		return nil
	case prompt.Text != "" || prompt.Attachments != nil || prompt.Schema != nil:
		return Invalid(errors.New("a turn that is resumed has its prompt and schema already"))
	}
	if err := names.CheckID("session", options.SessionID); err != nil {
		return err
	}
	_, err := cmp.Or(options.Scratch, a.Storage).Sessions.Identify(ctx, options.SessionID)
	if errors.Is(err, session.ErrNotFound) {
		return fmt.Errorf("%w: %q", err, options.SessionID)
	}
	return err
}

// admit decides, with the session held, whether the turn is a new one or goes on.
func admit(ctx context.Context, t *turn.Turn, prompt Prompt, in *loop.Input) (err error) {
	p := t.Session.Progress()
	begun := p != nil && (p.Task < t.Session.Next() || p.Held != nil)
	switch pending := t.Session.Pending(); {
	case t.Parent != nil:
		in.Resume = begun
		return nil
	case !prompt.Resume && len(pending) > 0 && !prompt.CancelPending:
		return fmt.Errorf("%w: it waits for an answer to %s; resume it with that, or cancel the question (--cancel-pending)", ErrPaused, idsOf(pending))
	case !prompt.Resume:
		return nil
	case p != nil && !begun:
		return fmt.Errorf("%w: the last one of session %q stopped before its prompt was stored, so send that again", ErrFinished, t.SessionID)
	case !begun:
		return fmt.Errorf("%w: the last one of session %q has ended", ErrFinished, t.SessionID)
	}
	if other := otherKind(t, p); other != "" {
		return Invalid(fmt.Errorf("the turn of session %q was begun by %s; resume it with that file (--config)", t.SessionID, other))
	}
	if missing, err := missingTool(ctx, t, p); err != nil {
		return err
	} else if missing != "" {
		return Invalid(fmt.Errorf("the turn of session %q waits at %s, which %s does not offer now; resume it with the file that began it (--config), or give it up with a new prompt (--cancel-pending)",
			t.SessionID, missing, filepath.Base(t.Config.File)))
	}
	if t.Answers, err = withAnswers(p, prompt.Answers); err != nil {
		return Invalid(err)
	}
	if in.Resume, t.Pause = true, t.Pause || p.Pause; p.Schema != "" {
		in.Format, err = loop.NewFormat(json.RawMessage(p.Schema))
	}
	return err
}

// otherKind says what began a turn, if this config would drop its progress and its questions.
func otherKind(t *turn.Turn, p *session.Progress) string {
	switch steps := t.Config.Steps; {
	case p.Flow == nil && len(steps) > 0 && len(p.Pending) > 0 && t.Session.Next() > p.Task+1:
		return "an agent, not a workflow"
	case p.Flow != nil && len(p.Flow.Steps) > 0 && !slices.ContainsFunc(steps, func(step config.Step) bool { return p.Flow.Steps[step.Name] != nil }):
		return "a workflow with the steps " + strings.Join(slices.Sorted(maps.Keys(p.Flow.Steps)), ", ")
	}
	return ""
}

// missingTool names what a question is about, if this config lacks it and so would drop the answer.
func missingTool(ctx context.Context, t *turn.Turn, p *session.Progress) (string, error) {
	switch {
	case len(t.Session.Pending()) == 0:
		return "", nil
	case len(p.Holder) > 0 && memberOf(t.Plugins, handoffKind, p.Holder[0]) == nil:
		return "a handoff to " + p.Holder[0], nil
	case len(p.Holder) > 0 || p.Calls == nil:
		return "", nil
	}
	last, err := t.Session.LogFrom(ctx, t.Session.Next()-1)
	if len(last) == 0 {
		return "", err
	}
	tools := dispatch.RestoreTools(t.Plugins, t.Session.Private(dispatch.ToolsPrivate))
	calls := slices.DeleteFunc(slices.Clone(last[0].Content), func(block api.Block) bool { return !history.IsCall(block) })
	for i, call := range calls {
		if i < len(p.Calls) && p.Calls[i].Held != nil && tools.Find(call.Name) == nil {
			return "a call of " + call.Name, nil
		}
	}
	return "", nil
}

// withAnswers returns the stored answers and the new ones, which it takes all or none.
func withAnswers(p *session.Progress, given map[string]string) (map[string]string, error) {
	answers := map[string]string{}
	maps.Copy(answers, p.Answers)
	for _, id := range slices.Sorted(maps.Keys(given)) {
		text := given[id]
		at := slices.IndexFunc(p.Pending, func(q session.Pending) bool { return q.ID == id })
		switch earlier, answered := answers[id]; {
		case answered && earlier == text && !p.Waiting: // the same command again, after a crash
			continue
		case answered:
			return nil, fmt.Errorf("the question %s has been answered already", id)
		case at < 0:
			return nil, fmt.Errorf("there is no open question %.40q; the turn waits for %s", id, cmp.Or(idsOf(p.Pending), "none, so resume it with no answer"))
		case len(text) > maxAnswerBytes:
			return nil, fmt.Errorf("the answer to %s is longer than %d KiB", id, maxAnswerBytes>>10)
		}
		choices := p.Pending[at].Choices
		if i, _ := contract.Choose(choices, text); i < 0 && len(choices) > 0 {
			return nil, fmt.Errorf("the answer to %s is %.40q; it must be one of %s, and a reason may follow a colon", id, text, strings.Join(choices, ", "))
		}
		answers[id] = text
	}
	return answers, nil
}

func idsOf(pending []session.Pending) string {
	var ids []string
	for _, q := range pending {
		ids = append(ids, q.ID)
	}
	return strings.Join(ids, ", ")
}
