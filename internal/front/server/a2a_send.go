package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/jsonline"
	"github.com/agenthost/agenthost/pluginapi"
)

var errSeenEnough = errors.New("the client wants no more events")

// start launches the turn that a message begins or answers. It returns once that
// is in the store, where any replica finds it, or has ended.
func (c *a2aCall) start(ctx context.Context, request *a2a.SendMessageRequest) (*flight, taskRef, error) {
	message := request.Message
	switch {
	case message == nil || len(message.Parts) == 0:
		return nil, taskRef{}, refuse(http.StatusBadRequest, `params needs a message with parts, such as [{"text": "Hello"}]`)
	case request.Config != nil && request.Config.PushConfig != nil:
		return nil, taskRef{}, a2a.NewError(a2a.ErrPushNotificationNotSupported, "this agent sends no push notifications; stream, or ask with GetTask")
	}
	var extras turnExtras
	if err := convertJSON(c.written.Metadata, &extras); err != nil {
		return nil, taskRef{}, refuse(http.StatusBadRequest, "metadata: %s", explain(err))
	}
	ref := taskRef{cmp.Or(message.ContextID, a2a.NewContextID()), strings.ToLower(rand.Text()[:12])}
	turn := host.Turn{UserID: c.user, Secrets: extras.Secrets, Pause: true, KeepTrace: true}
	run, mark, storedBy := runner(c.agent.Run), ref.claim(), pluginapi.MessageEvent
	var err error
	if message.TaskID == "" {
		turn.Attachments, err = c.promptOf(message)
	} else {
		var answers map[string]string
		ref, answers, err = c.answersOf(ctx, message)
		run, mark, storedBy = c.resuming(&answers), ref.confirm(), pluginapi.TurnStartEvent
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, ref, err
	}
	turn.SessionID, turn.State = ref.session, append(extras.State, mark)
	f, err := c.launch(c.request, turn, run, false)
	if err != nil {
		c.out.noRoom.Store(new(err))
		return nil, ref, err
	}

	stored := false
	err = f.watch(ctx, func(event pluginapi.Event) { stored = stored || event.Type == storedBy }, func(bool) error {
		if stored {
			return errSeenEnough
		}
		return nil
	})
	switch {
	case stored || errors.Is(err, errBehind):
		return f, ref, nil
	case err != nil:
		return nil, ref, err
	case errors.Is(f.err, host.ErrPaused):
		var open string
		_ = json.Unmarshal(f.result.State[taskKey], &open) // another client's turn has none
		return nil, ref, refuse(http.StatusConflict, "the task %s of this context needs input: send the answer with that taskId, or cancel it", taskRef{ref.session, open}.id())
	case f.result.StopReason == pluginapi.StopError:
		return nil, ref, f.err
	}
	return f, ref, nil
}

func convertJSON(from, into any) error {
	data, err := json.Marshal(from)
	return cmp.Or(err, json.Unmarshal(data, into))
}

func (c *a2aCall) promptOf(message *a2a.Message) (blocks []pluginapi.Block, _ error) {
	for i, part := range message.Parts {
		var block pluginapi.Block
		var err error
		switch content := cmp.Or(part, &a2a.Part{}).Content.(type) {
		case a2a.Text:
			if block = pluginapi.Text(string(content)); strings.TrimSpace(block.Text) == "" {
				continue
			}
		case a2a.Data:
			block.Type = pluginapi.TextBlock
			if written := c.written.Message.Parts; i < len(written) {
				content.Value = written[i].Data
			}
			data, _ := jsonline.Marshal(content.Value) // it came from JSON
			block.Text = string(data)
		case a2a.Raw:
			block, err = c.fileBlock(c.request, part.Filename, part.MediaType, content)
		case a2a.URL:
			err = errNotInline
		default:
			return nil, refuse(http.StatusBadRequest, "parts[%d] is null", i)
		}
		if errors.As(err, new(*refusal)) {
			return nil, err
		} else if err != nil {
			return nil, a2a.NewError(a2a.ErrUnsupportedContentType, fmt.Sprintf("parts[%d]: %v", i, err))
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// answersOf takes text as the answer to the first open question, and data as answers by id.
func (c *a2aCall) answersOf(ctx context.Context, message *a2a.Message) (taskRef, map[string]string, error) {
	task, err := c.find(ctx, message.TaskID)
	switch {
	case err != nil:
		return taskRef{}, nil, err
	case message.ContextID != "" && message.ContextID != task.session:
		return taskRef{}, nil, refuse(http.StatusBadRequest, "the task %s is not of the context %.80q", message.TaskID, message.ContextID)
	case len(task.pending) == 0:
		return taskRef{}, nil, refuse(http.StatusConflict, "the task is %s, and waits for no input; to go on, send its contextId with no taskId", task.state())
	}
	var given struct {
		Answers map[string]string `json:"answers"`
	}
	var texts []string
	for i, part := range message.Parts {
		if part != nil && part.Text() != "" {
			texts = append(texts, part.Text())
		} else if part == nil || convertJSON(part.Data(), &given) != nil || len(given.Answers) == 0 {
			return taskRef{}, nil, refuse(http.StatusBadRequest, `parts[%d] is no answer; send text, or data such as {"answers": {%q: "yes"}}`, i, task.pending[0].ID)
		}
	}
	if given.Answers == nil {
		given.Answers = map[string]string{task.pending[0].ID: strings.TrimSpace(strings.Join(texts, "\n"))}
	}
	return task.taskRef, given.Answers, nil
}

func (c *a2aCall) SendMessage(ctx context.Context, request *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	f, ref, err := c.start(ctx, request)
	if err != nil {
		return nil, a2aError(err)
	}
	if request.Config != nil && request.Config.ReturnImmediately {
		return taskView{taskRef: ref, at: time.Now()}.task(), nil
	}
	select {
	case <-f.done:
		return viewOf(ref, f.result).task(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *a2aCall) SendStreamingMessage(ctx context.Context, request *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		f, ref, err := c.start(ctx, request)
		if err != nil {
			yield(nil, a2aError(err))
		} else if yield(taskView{taskRef: ref, at: time.Now()}.task(), nil) {
			streamTask(ctx, f, ref, yield)
		}
	}
}

// streamTask sends each reply as the one artifact, which the next reply replaces.
func streamTask(ctx context.Context, f *flight, ref taskRef, yield func(a2a.Event, error) bool) {
	var reply strings.Builder
	// sent counts the bytes of reply that the client has, and stale says that more text begins another.
	sent, stale, hasArtifact, listening := 0, false, false, true
	see := func(event pluginapi.Event) {
		switch event.Type {
		case pluginapi.TextEvent:
			if stale {
				reply.Reset()
				sent, stale = 0, false
			}
			reply.WriteString(event.Text)
		case pluginapi.MessageEvent, pluginapi.RetryEvent:
			stale = reply.Len() > 0
		}
	}
	err := f.watch(ctx, see, func(bool) error {
		if text := reply.String(); len(text) > sent {
			listening = yield(ref.artifactEvent(text[sent:], sent > 0, false), nil)
			sent, hasArtifact = len(text), true
		}
		if !listening {
			return errSeenEnough
		}
		return nil
	})
	if errors.Is(err, errBehind) { // the whole answer follows, so nothing is lost
		select {
		case <-f.done:
			err = nil
		case <-ctx.Done():
		}
	}
	if err != nil {
		return
	}
	view := viewOf(ref, f.result)
	last := ref.artifactEvent(view.text, false, true)
	if rest, goesOn := strings.CutPrefix(view.text, reply.String()[:sent]); goesOn && sent > 0 {
		last = ref.artifactEvent(rest, true, true)
	}
	if view.text == "" && !hasArtifact || yield(last, nil) {
		yield(view.statusEvent(), nil)
	}
}
