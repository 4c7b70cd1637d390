package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/pluginapi"
)

const (
	// taskKey is the state that each turn of a task writes. So the session's journal
	// says which turns those are, and a task needs no record of its own.
	taskKey = "a2a_task"

	answerArtifact            = "answer"
	taskPoll                  = 500 * time.Millisecond
	taskPageSize, maxTaskPage = 50, 100
)

// taskRef names a task. Its context is a session.
type taskRef struct{ session, mark string }

func (t taskRef) id() a2a.TaskID { return a2a.TaskID(t.session + "." + t.mark) }

func (t taskRef) TaskInfo() a2a.TaskInfo { return a2a.TaskInfo{TaskID: t.id(), ContextID: t.session} }

func (t taskRef) claim() pluginapi.StateChange {
	return pluginapi.StateChange{Op: pluginapi.OpSet, Key: taskKey, Value: json.RawMessage(strconv.Quote(t.mark))}
}

// confirm is claim, unless another task has begun in the context.
func (t taskRef) confirm() pluginapi.StateChange {
	change := t.claim()
	change.Op, change.Expected = pluginapi.OpCompareAndSet, change.Value
	return change
}

func (t taskRef) artifactEvent(text string, appended, last bool) *a2a.TaskArtifactUpdateEvent {
	event := a2a.NewArtifactUpdateEvent(t, answerArtifact, a2a.NewTextPart(text))
	event.Append, event.LastChunk = appended, last
	return event
}

// taskView is how a task stands.
type taskView struct {
	taskRef
	// stop is empty while it works.
	stop          pluginapi.StopReason
	at            time.Time
	text, failure string
	pending       []host.Pending
}

func viewOf(ref taskRef, result host.Result) taskView {
	return taskView{ref, result.StopReason, time.Now(), result.Text, result.Error, result.Pending}
}

func (v taskView) state() a2a.TaskState {
	switch v.stop {
	case "":
		return a2a.TaskStateWorking
	case pluginapi.StopEndTurn, pluginapi.StopSequence:
		return a2a.TaskStateCompleted
	case pluginapi.StopPaused:
		return a2a.TaskStateInputRequired
	case pluginapi.StopInterrupted:
		return a2a.TaskStateCanceled
	case pluginapi.StopCancelled:
		return a2a.TaskStateRejected
	}
	return a2a.TaskStateFailed
}

func (v taskView) status() a2a.TaskStatus {
	status := a2a.TaskStatus{State: v.state(), Timestamp: &v.at}
	switch {
	case status.State == a2a.TaskStateInputRequired && len(v.pending) > 0:
		question := v.pending[0].Question
		if choices := v.pending[0].Choices; len(choices) > 0 {
			question += "\nAnswer with one of: " + strings.Join(choices, ", ")
		}
		status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, v, a2a.NewTextPart(question), a2a.NewDataPart(object{"pending": v.pending}))
	case status.State == a2a.TaskStateFailed, status.State == a2a.TaskStateRejected:
		status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, v, a2a.NewTextPart(cmp.Or(v.failure, "the turn stopped early: "+string(v.stop))))
	}
	return status
}

func (v taskView) statusEvent() *a2a.TaskStatusUpdateEvent {
	return &a2a.TaskStatusUpdateEvent{TaskID: v.id(), ContextID: v.session, Status: v.status()}
}

func (v taskView) task() *a2a.Task {
	task := &a2a.Task{ID: v.id(), ContextID: v.session, Status: v.status()}
	if v.text != "" {
		task.Artifacts = []*a2a.Artifact{v.artifactEvent(v.text, false, true).Artifact}
	}
	return task
}

func markOf(turn host.StoredTurn) (mark string) {
	for _, write := range turn.State {
		if write.Key == taskKey && write.Author == "user" {
			_ = json.Unmarshal(write.Value, &mark) // any other value marks nothing
		}
	}
	return mark
}

// find reads a task from its session.
func (c *a2aCall) find(ctx context.Context, id a2a.TaskID) (taskView, error) {
	unknown := a2a.NewError(a2a.ErrTaskNotFound, fmt.Sprintf("there is no task %.250q", id))
	dot := strings.LastIndex(string(id), ".")
	if dot < 1 || dot == len(id)-1 {
		return taskView{}, unknown
	}
	ref := taskRef{string(id[:dot]), string(id[dot+1:])}
	for busy := true; ; {
		session, err := c.ownSession(c.request, ref.session, 0)
		if err != nil && statusOf(err) < http.StatusInternalServerError || err == nil && !slices.Contains(marksOf(session), ref.mark) {
			return taskView{}, unknown
		} else if err != nil {
			return taskView{}, err
		}
		view, err := c.viewIn(ctx, session, ref, busy)
		if err != nil || view.stop != "" {
			return view, err
		}
		// It has crashed if the session is free and, when read again, it has still not ended.
		if busy = c.flights.current(ref.session) != nil; !busy {
			busy, err = c.agent.Sessions().Busy(ctx, ref.session)
		}
		if busy || err != nil {
			return view, err
		}
	}
}

// marksOf names a session's tasks, the newest first.
func marksOf(session host.Session) (marks []string) {
	for _, turn := range slices.Backward(session.Turns) {
		if mark := markOf(turn); mark != "" && (marks == nil || marks[len(marks)-1] != mark) {
			marks = append(marks, mark)
		}
	}
	return marks
}

func (c *a2aCall) viewIn(ctx context.Context, session host.Session, ref taskRef, busy bool) (view taskView, err error) {
	var last host.StoredTurn
	superseded := false
	for _, turn := range session.Turns {
		mark := markOf(turn)
		switch {
		case mark == ref.mark:
			last, superseded = turn, false
		case last.Started.IsZero(), superseded, turn.StopReason == "" && !turn.Ended.IsZero(): // the last only set state
		case mark == "" && last.StopReason == pluginapi.StopPaused: // by another way in, such as the page
			if superseded, err = c.isPrompted(ctx, ref.session, last, turn); err != nil {
				return view, err
			} else if !superseded {
				last = turn
			}
		default:
			superseded = true
		}
	}
	view = taskView{taskRef: ref, stop: last.StopReason, at: cmp.Or(last.Ended, last.Started), failure: last.Error}
	switch paused := last.StopReason == pluginapi.StopPaused; {
	case last.Ended.IsZero() && (superseded || !busy):
		view.stop, view.failure = pluginapi.StopError, "the process that ran the task ended before it did"
	case last.Ended.IsZero():
		return view, nil
	case paused && !superseded && len(session.Pending) > 0:
		view.pending = session.Pending
	case paused && !superseded && busy: // it has been answered, and that turn has yet to write
		view.stop = ""
		return view, nil
	case paused, last.StopReason == "": // given up, which only sets state
		view.stop = pluginapi.StopInterrupted
	}
	if last.NextMessage > last.FirstMessage || view.state() == a2a.TaskStateCompleted {
		var end host.Session
		end, err = c.agent.Sessions().Read(ctx, ref.session, "", max(last.NextMessage-1, 0), 1)
		if len(end.Messages) > 0 && end.Messages[0].Role == pluginapi.Assistant {
			view.text = textOf(end.Messages[0].Content, "")
		}
	}
	return view, err
}

// isPrompted reports whether the turn after a paused one began anew, and did not resume it.
func (c *a2aCall) isPrompted(ctx context.Context, session string, paused, next host.StoredTurn) (bool, error) {
	if next.NextMessage <= next.FirstMessage || paused.NextMessage <= paused.FirstMessage && paused.Cycles == nil {
		return false, nil // a turn that paused ahead of its prompt stores that when it goes on
	}
	start, err := c.agent.Sessions().Read(ctx, session, "", next.FirstMessage, 1)
	if err != nil || len(start.Messages) == 0 {
		return false, err
	}
	first := start.Messages[0]
	return first.Role == pluginapi.User && !slices.ContainsFunc(first.Content, func(b pluginapi.Block) bool { return b.Type == pluginapi.ToolResultBlock }), nil
}

func (c *a2aCall) GetTask(ctx context.Context, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	view, err := c.find(ctx, request.ID)
	return view.task(), a2aError(err)
}

// ListTasks needs a context, or it would read every session's journal.
func (c *a2aCall) ListTasks(ctx context.Context, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	size := cmp.Or(request.PageSize, taskPageSize)
	from, err := strconv.ParseUint(cmp.Or(request.PageToken, "0"), 10, 31)
	switch {
	case request.ContextID == "":
		return nil, a2a.NewError(a2a.ErrInvalidParams, "give a contextId; GET /v1/sessions lists them")
	case err != nil || size < 1 || size > maxTaskPage:
		return nil, a2a.NewError(a2a.ErrInvalidParams, fmt.Sprintf("pageSize must be from 1 to %d, and pageToken that of the page before", maxTaskPage))
	}
	session, err := c.ownSession(c.request, request.ContextID, 0)
	if err != nil && !errors.Is(err, host.ErrNotFound) {
		return nil, a2aError(err)
	}
	page := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: size}
	for i, mark := range marksOf(session) {
		ref := taskRef{request.ContextID, mark}
		view, err := c.viewIn(ctx, session, ref, i == 0)
		if err == nil && view.stop == "" {
			view, err = c.find(ctx, ref.id())
		}
		if err != nil {
			return nil, a2aError(err)
		}
		if after := request.StatusTimestampAfter; request.Status != "" && request.Status != view.state() || after != nil && view.at.Before(*after) {
			continue
		}
		if !request.IncludeArtifacts {
			view.text = ""
		}
		if page.TotalSize++; page.TotalSize > int(from)+size {
			page.NextPageToken = strconv.Itoa(int(from) + size)
		} else if page.TotalSize > int(from) {
			page.Tasks = append(page.Tasks, view.task())
		}
	}
	return page, nil
}

func (c *a2aCall) CancelTask(ctx context.Context, request *a2a.CancelTaskRequest) (*a2a.Task, error) {
	view, err := c.find(ctx, request.ID)
	if err == nil && view.stop == "" {
		c.request.SetPathValue("id", view.session)
		if _, err = c.order(c.request, command{Do: doCancel}); err == nil || errors.Is(err, errNoTurn) {
			view, err = c.await(ctx, view.taskRef)
		}
		if err == nil && view.state() == a2a.TaskStateCanceled {
			return view.task(), nil
		}
	}
	if err == nil && view.state().Terminal() {
		err = a2a.NewError(a2a.ErrTaskNotCancelable, fmt.Sprintf("the task has ended, as %s", view.state()))
	}
	if err == nil {
		_, err = c.agent.SetState(ctx, host.Turn{SessionID: view.session, UserID: c.user, State: stateDelta{view.confirm()}, CancelPending: true, Wait: stateWait})
	}
	if errors.Is(err, store.ErrConflict) {
		err = a2a.NewError(a2a.ErrTaskNotCancelable, "the task has just ended")
	}
	return taskView{taskRef: view.taskRef, stop: pluginapi.StopInterrupted, at: time.Now()}.task(), a2aError(err)
}

// await returns a task once it no longer works, here or on another replica.
func (c *a2aCall) await(ctx context.Context, ref taskRef) (taskView, error) {
	for {
		var landed <-chan struct{}
		again := time.After(taskPoll)
		if f := c.flights.current(ref.session); f != nil {
			landed, again = f.done, nil
		}
		if view, err := c.find(ctx, ref.id()); err != nil || view.stop != "" {
			return view, err
		}
		select {
		case <-landed:
		case <-again:
		case <-c.relay.ended:
			return taskView{}, errStopping
		case <-ctx.Done():
			return taskView{}, ctx.Err()
		}
	}
}

// SubscribeToTask sends the task as it stands, and then its end: the answer comes whole.
func (c *a2aCall) SubscribeToTask(ctx context.Context, request *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		view, err := c.find(ctx, request.ID)
		if err == nil && view.state().Terminal() {
			err = refuse(http.StatusConflict, "the task has ended, as %s; GetTask returns it", view.state())
		}
		if err == nil && (!yield(view.task(), nil) || view.stop != "") {
			return
		}
		if err == nil {
			view, err = c.await(ctx, view.taskRef)
		}
		if err != nil {
			yield(nil, a2aError(err))
		} else if view.text == "" || yield(view.artifactEvent(view.text, false, true), nil) {
			yield(view.statusEvent(), nil)
		}
	}
}
