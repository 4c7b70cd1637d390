// Package remote calls an agent on another server, over A2A.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2aevent"

	"github.com/agenthost/agenthost/internal/config"
)

const (
	cardPath = "/.well-known/agent-card.json"
	// A task that does not stream is asked about ever less often.
	firstPoll, slowestPoll = 50 * time.Millisecond, 2 * time.Second
	cancelTime             = 3 * time.Second
)

// Agent is an agent whose card has been read.
type Agent struct {
	client  *a2aclient.Client
	wire    *wire
	streams bool
}

// Task names one of an agent's tasks. The zero value is a new one.
type Task struct {
	ID, Context string
	// Asked is the question that an answer is meant for.
	Asked string
}

// Dial reads an entry's card. No response may be longer than limit.
func Dial(ctx context.Context, entry config.Subagent, user string, limit int64) (*Agent, error) {
	base, err := url.Parse(entry.URL)
	if err != nil {
		return nil, errors.New("its url cannot be read")
	}
	a := &Agent{wire: &wire{base: base, headers: entry.Headers, user: user, limit: limit}}
	web, address := &http.Client{Transport: a.wire}, base
	if !strings.HasSuffix(base.Path, ".json") {
		address = base.JoinPath(cardPath)
	}
	card, err := agentcard.NewResolver(web).Resolve(ctx, address.String())
	if err != nil {
		return nil, fmt.Errorf("cannot read the agent's card at %s: %w; url is the address that %s follows, or the card's own", entry.Source(), a.explain(ctx, err), cardPath)
	}
	// A card often names an address that only its own machine knows, and must
	// not be able to send the entry's headers elsewhere. So only its path counts.
	var endpoints []*a2a.AgentInterface
	for _, endpoint := range card.SupportedInterfaces {
		if endpoint == nil {
			continue
		}
		if named, err := url.Parse(endpoint.URL); err == nil {
			named.Scheme, named.User, named.Host = base.Scheme, base.User, base.Host
			endpoint.URL, endpoints = named.String(), append(endpoints, endpoint)
		}
	}
	a.streams, card.SupportedInterfaces = card.Capabilities.Streaming, endpoints
	if a.client, err = a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(web), a2aclient.WithRESTTransport(web)); err != nil {
		return nil, fmt.Errorf("the agent at %s does not offer A2A 1 over JSON-RPC or HTTP+JSON; it may speak only 0.3: %w", entry.Source(), err)
	}
	return a, nil
}

// Send gives a task its prompt or an answer, and waits until it has ended or asks.
// If the wait fails, the task is cancelled.
func (a *Agent) Send(ctx context.Context, to Task, text string) (Outcome, error) {
	task := &a2a.Task{ID: a2a.TaskID(to.ID), ContextID: to.Context}
	if to.ID != "" { // its stream need not repeat the artifacts that it has by now
		before, err := a.client.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID})
		if err != nil {
			return a.giveUp(ctx, task, err)
		}
		if task.Artifacts = before.Artifacts; before.Status.State != a2a.TaskStateInputRequired || outcomeOf(before).Question.Text != to.Asked {
			return a.poll(ctx, before) // it was answered there, and has gone on
		}
	}
	request := &a2a.SendMessageRequest{
		Message: a2a.NewMessageForTask(a2a.MessageRoleUser, task, a2a.NewTextPart(text)),
		// Only a task whose id is known can be cancelled.
		Config: &a2a.SendMessageConfig{ReturnImmediately: !a.streams && to.ID == ""},
	}
	for event, err := range a.client.SendStreamingMessage(ctx, request) {
		if message, direct := event.(*a2a.Message); direct && err == nil {
			return Outcome{Content: orNoAnswer(blocksOf(message.Parts, "\n"))}, nil
		}
		if err == nil && task.ID == "" {
			task.ID, task.ContextID = event.TaskInfo().TaskID, event.TaskInfo().ContextID
		}
		next := task
		if err == nil {
			next, err = updated(task, event)
		}
		if err != nil {
			return a.giveUp(ctx, task, err)
		}
		// A stream that brings an answer may begin with the task as it was.
		_, changed := event.(*a2a.TaskStatusUpdateEvent)
		if task = next; task.Status.State.Terminal() || changed && stopped(task) {
			break
		}
	}
	if task.ID == "" {
		return Outcome{}, errors.New("the agent's stream ended with neither a task nor a message")
	}
	return a.poll(ctx, task)
}

// updated first refuses the nulls on which the SDK would panic.
func updated(task *a2a.Task, event a2a.Event) (*a2a.Task, error) {
	if update, is := event.(*a2a.TaskArtifactUpdateEvent); is && (update.Artifact == nil || slices.Contains(task.Artifacts, nil)) {
		return nil, errors.New("the agent sent an artifact that is null")
	}
	return a2aevent.ApplyShallowUpdate(task, event)
}

// Await waits until a task has ended or asks.
func (a *Agent) Await(ctx context.Context, task Task) (Outcome, error) {
	return a.poll(ctx, &a2a.Task{ID: a2a.TaskID(task.ID), ContextID: task.Context})
}

func (a *Agent) poll(ctx context.Context, task *a2a.Task) (Outcome, error) {
	for wait := time.Duration(0); !stopped(task); wait = min(max(2*wait, firstPoll), slowestPoll) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		now, err := a.client.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID, HistoryLength: new(1)})
		if err != nil {
			return a.giveUp(ctx, task, err)
		}
		task = now
	}
	return outcomeOf(task), nil
}

func stopped(task *a2a.Task) bool {
	state := task.Status.State
	return state.Terminal() || state == a2a.TaskStateInputRequired || state == a2a.TaskStateAuthRequired
}

func (a *Agent) giveUp(ctx context.Context, task *a2a.Task, err error) (Outcome, error) {
	if task.ID != "" {
		a.Cancel(ctx, Task{ID: string(task.ID)})
	}
	return Outcome{}, a.explain(ctx, err)
}

// Cancel asks for a task to be stopped, even if ctx has ended.
func (a *Agent) Cancel(ctx context.Context, task Task) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTime)
	defer stop()
	_, _ = a.client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(task.ID)}) // the call has failed already
}

// explain words an error for the model, so without the entry's URL and headers.
func (a *Agent) explain(ctx context.Context, err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		err = failed.Err
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		err = fmt.Errorf("its response is over the limit of %d MiB", a.wire.limit>>20)
	}
	return cmp.Or(context.Cause(ctx), errors.New(a.wire.hide(err.Error())))
}
