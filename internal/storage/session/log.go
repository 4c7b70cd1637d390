package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/internal/storage/stores"
	"github.com/agenthost/agenthost/internal/storage/stores/keys"
	"github.com/agenthost/agenthost/internal/storage/strands"
	"github.com/agenthost/agenthost/pluginapi"
)

// logEntry is a message file that was read, with its note applied.
type logEntry struct {
	strands.Message
	file file
	// digest stands in for the file's data, which is dropped to save memory.
	digest string
	// references are the artifacts that Strands offloaded from it.
	references []string
	warning    string
}

func (l layout) readMessages(ctx context.Context, from store.Store, ids []int) ([]logEntry, error) {
	return stores.ReadEach(ctx, ids, func(ctx context.Context, id int) (logEntry, error) { return l.readMessage(ctx, from, id) })
}

func (l layout) readMessage(ctx context.Context, from store.Store, id int) (e logEntry, err error) {
	e.file, err = readFile(ctx, from, l.messages().key(id), func(data []byte) (err error) {
		e.Message, err = strands.DecodeMessage(id, data)
		return err
	})
	e.ID, e.digest, e.file.data = id, e.file.digest(), nil
	if err != nil {
		return e, err
	}
	if !e.file.usable() {
		e.warning = e.file.flaw() + "; the conversation goes on without it"
		if e.file.found {
			e.warning += ". Repair the file, or delete it"
		}
		return e, nil
	}
	references := strands.OffloadedReferences(e.Content)
	if e.Redacted || e.Role != pluginapi.Assistant && references == nil && documentsIn(e.Content) == nil {
		return e, nil
	}
	var n note
	noteFile, err := readOwn(ctx, from, l.notes().key(id), &n)
	switch {
	case err != nil:
		return e, err
	case noteFile.damage != nil:
		e.warning = noteFile.flaw() + "; its message is used without the provider's details"
	case noteFile.found && n.Created.Equal(e.Created):
		e.Content, err = n.apply(e.Role, e.Content)
	default:
		e.references = references
	}
	return e, err
}

// writeMessage stores a message, and returns the digest of its file. It never
// replaces one.
func (l layout) writeMessage(ctx context.Context, to store.Writer, m strands.Message) (string, error) {
	n := noteFor(m)
	m.Content = withSendableNames(m.ID, m.Content)
	data, err := m.Encode()
	if err != nil {
		return "", err
	}
	if n != nil {
		if _, err := writeOwn(ctx, to, l.notes().key(m.ID), n); err != nil {
			return "", err
		}
	}
	key := l.messages().key(m.ID)
	_, err = to.Put(ctx, key, data, store.PutOptions{IfAbsent: true, ContentType: jsonType})
	if errors.Is(err, store.ErrConflict) {
		return "", fmt.Errorf("%w: %s appeared during this turn; if another program is using the session, let it finish and try again", ErrBusy, key)
	}
	return keys.Digest(data), err
}

// titleOf returns the start of a prompt, on one line.
func titleOf(m pluginapi.Message) string {
	const length = 80
	for _, b := range m.Content {
		if m.Role != pluginapi.User || b.Type != pluginapi.TextBlock {
			continue
		}
		start := fmt.Sprintf("%.*s", 4*length, strings.TrimSpace(b.Text))
		if title := []rune(strings.Join(strings.Fields(start), " ")); len(title) > length {
			return string(title[:length-1]) + "…"
		} else if len(title) > 0 {
			return string(title)
		}
	}
	return ""
}
