package server

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/pluginapi"
)

// absenceGrace is how long a question waits with no client there to see it:
// enough for a refresh, and not so long that the session seems stuck.
const absenceGrace = 30 * time.Second

var errNoApproval = refuse(http.StatusNotFound, "no such question is open: it has been answered, or its turn has gone on")

// approval is a plugin's question, as clients see it.
type approval struct {
	ID     string `json:"id"`
	Plugin string `json:"plugin"`
	pluginapi.Question
}

type question struct {
	approval
	answer chan string
}

type approvalEvent struct {
	Type string `json:"type"`
	approval
	// Answer is absent from an approval_end that nobody answered.
	Answer *string `json:"answer,omitempty"`
}

// ask waits for a client to answer.
func (f *flight) ask(ctx context.Context, plugin string, asked pluginapi.Question, timeout time.Duration) (string, error) {
	q := &question{approval{rand.Text()[:12], plugin, asked}, make(chan string, 1)}
	f.mu.Lock()
	f.asking = append(f.asking, q)
	f.append("approval", approvalEvent{Type: "approval", approval: q.approval})
	f.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	look := time.NewTicker(time.Second)
	defer look.Stop()
	for ctx.Err() == nil && !f.deserted(time.Now()) {
		select {
		case answer := <-q.answer:
			return answer, nil
		case <-look.C:
		case <-ctx.Done():
		}
	}
	if f.settle(q.ID, nil) != nil {
		return <-q.answer, nil // it came at the last moment, and its sender was told that it counts
	}
	return "", errors.New("nobody answered")
}

func (f *flight) deserted(now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.attendants == 0 && now.Sub(f.attended) > absenceGrace
}

// settle closes a question, with nil for no answer.
func (f *flight) settle(id string, answer *string) *refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	at := slices.IndexFunc(f.asking, func(q *question) bool { return q.ID == id })
	if at < 0 {
		return errNoApproval
	}
	q := f.asking[at]
	if answer != nil {
		if i, _ := contract.Choose(q.Choices, *answer); i < 0 && len(q.Choices) > 0 {
			return refuse(http.StatusBadRequest, "the answer must be one of: %s", strings.Join(q.Choices, ", "))
		}
		q.answer <- *answer
	}
	f.asking = slices.Delete(f.asking, at, at+1)
	f.append("approval_end", approvalEvent{"approval_end", q.approval, answer})
	return nil
}

func (f *flight) approvals() (open []approval) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, q := range f.asking {
		open = append(open, q.approval)
	}
	return open
}
