package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/internal/storage/session"
	api "github.com/agenthost/agenthost/pluginapi"
)

// ErrPaused says that a question waits in its Place.
var ErrPaused = errors.New("the turn waits for an answer")

// ask gives the call the answer to its question. It is false if the turn pauses instead.
func (d *Dispatcher) ask(ctx context.Context, v *invocation) bool {
	if v.place != nil && v.place.Inside {
		v.place.Hook, v.place.Plugin, v.place.Retries = v.call.Hook, v.plugin.Name(), v.call.Retries
		return false
	}
	question := *v.reply.Question
	if v.place != nil {
		v.place.Stale = false
	}
	d.report(v, api.Event{Type: api.QuestionEvent, Text: shown(question).Text})
	if text, err := d.Ask(ctx, v.plugin.Name(), shown(question)); err == nil {
		if v.answer(question, text) {
			d.report(v, api.Event{Type: api.AnswerEvent, Text: text})
			return true
		}
		d.Emit(api.Event{Type: api.WarningEvent, Plugin: v.plugin.Name(), Text: fmt.Sprintf("%.40q is not one of the choices %q, so the question stays unanswered", text, shown(question).Choices)})
	}
	if d.Pause && v.place != nil && ctx.Err() == nil {
		d.hold(v)
		return false
	}
	d.report(v, api.Event{Type: api.AnswerEvent, IsError: true})
	v.call.Answers, v.reason = append(slices.Clip(v.call.Answers), api.Answer{}), ""
	return true
}

// report emits an event about a call's question.
func (d *Dispatcher) report(v *invocation, event api.Event) {
	if event.Plugin, event.Hook = d.Below(v.plugin.Name()), v.call.Hook; v.call.Tool != nil {
		event.Tool = new(*v.call.Tool)
	}
	d.Emit(event)
}

func shown(question api.Question) api.Question {
	safe := api.Question{Text: termsafe.Strip(question.Text)}
	for _, choice := range question.Choices {
		safe.Choices = append(safe.Choices, termsafe.Strip(choice))
	}
	return safe
}

// answer reports whether the text is an answer to the question.
func (v *invocation) answer(question api.Question, text string) bool {
	answer := session.Answer{Text: text}
	if len(question.Choices) > 0 {
		i, reason := contract.Choose(shown(question).Choices, text)
		if i < 0 {
			return false
		}
		answer = session.Answer{Text: question.Choices[i], Reason: reason}
	}
	v.take(answer)
	if place := v.place; place != nil {
		answers := map[string][]session.Answer{} // the stored progress may share the old one
		maps.Copy(answers, place.Answers)
		answers[v.key()] = append(slices.Clip(answers[v.key()]), answer)
		if place.Answers = answers; v.isHeld() {
			place.Pending = nil
		}
	}
	return true
}

func (v *invocation) take(answer session.Answer) {
	v.call.Answers, v.reason = append(slices.Clip(v.call.Answers), api.Answer{Answered: true, Text: answer.Text}), answer.Reason
}

// addReason passes the user's reason on with a refusal, whichever plugin asked.
func (v *invocation) addReason() {
	if v.reason != "" && (v.reply.Decision == api.Deny || v.reply.Decision == api.Cancel) {
		v.reply.Reason = strings.TrimPrefix(v.reply.Reason+": "+v.reason, ": ")
	}
}

func (v *invocation) key() string {
	return fmt.Sprint(v.call.Hook, " ", v.plugin.Name(), " ", v.call.Retries)
}

// isHeld reports whether the open question of the place is this call's.
func (v *invocation) isHeld() bool {
	place := v.place
	return len(place.Pending) > 0 && !place.Inside && place.Hook == v.call.Hook && place.Plugin == v.plugin.Name() && place.Retries == v.call.Retries
}

// recall gives a call the answers that it had before a pause, and the one that has come since.
func (d *Dispatcher) recall(v *invocation) {
	v.call.Answers = nil
	for _, answer := range v.place.Answers[v.key()] {
		v.take(answer)
	}
	if v.isHeld() {
		if text, given := d.Answers[v.place.Pending[0].ID]; given {
			v.answer(v.place.Question, text) // it was checked when it was given
			d.report(v, api.Event{Type: api.AnswerEvent, Text: text})
		}
	}
}

// hold leaves the question in its place. One that is asked again keeps its id.
func (d *Dispatcher) hold(v *invocation) {
	place, question := v.place, *v.reply.Question
	if !v.isHeld() || place.Question.Text != question.Text || !slices.Equal(place.Question.Choices, question.Choices) {
		safe := shown(question)
		place.Pending = []session.Pending{{ID: strings.ToLower(rand.Text()[:10]), Question: safe.Text, Choices: safe.Choices, Plugin: d.Below(v.plugin.Name())}}
		if v.call.Tool != nil {
			place.Pending[0].Call = v.call.Tool.ID
		}
	}
	place.Hook, place.Plugin, place.Retries, place.Question = v.call.Hook, v.plugin.Name(), v.call.Retries, question
	place.Ahead, place.Stale = false, false
}

// Foresee finds out whether an authorizer will ask about a call whose turn has
// not come, so that the user gets all the questions at once. It commits nothing.
func (d *Dispatcher) Foresee(ctx context.Context, use api.ToolCall, place *Place) {
	for _, p := range d.Plugins.Subscribers(api.BeforeTool) {
		if _, modify := contract.Wants(p.Manifest.Hooks, &api.Call{Hook: api.BeforeTool, Tool: &use}); modify {
			return // the final arguments are not known yet
		}
	}
	for _, p := range d.Plugins.Subscribers(api.AuthorizeTool) {
		v := &invocation{plugin: p, call: api.Call{Hook: api.AuthorizeTool, Tool: &use}, place: place}
		var wanted bool
		if wanted, v.modify = contract.Wants(p.Manifest.Hooks, &v.call); !wanted {
			continue
		}
		d.run(ctx, v)
		if v.caller.discard(ctx); v.err == nil && v.reply.Decision == api.Ask {
			d.hold(v)
			place.Ahead = true
			d.report(v, api.Event{Type: api.QuestionEvent, Text: place.Pending[0].Question})
		}
		if v.err != nil || place.Ahead || v.reply.Decision == api.Deny {
			return
		}
	}
}
