package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/names"
)

const maxTitle = 200

// titleFile is apart from the head, so that it can be written while a turn holds the session.
type titleFile struct {
	Version int    `json:"version"`
	Title   string `json:"title"`
}

func (*titleFile) check() error { return nil }

// CleanTitle puts a title on one line, or says why it cannot be one.
func CleanTitle(title string) (string, error) {
	title = strings.Join(strings.Fields(title), " ")
	switch length := utf8.RuneCountInString(title); {
	case length > maxTitle:
		return "", fmt.Errorf("the title has %d characters, and the limit is %d", length, maxTitle)
	case !utf8.ValidString(title) || strings.ContainsFunc(title, unicode.IsControl):
		return "", errors.New("the title has a control character, or is not UTF-8")
	}
	return title, nil
}

// Rename gives a session a clean title. An empty one brings back its first prompt.
func (m *Manager) Rename(ctx context.Context, id, title string) error {
	if err := names.CheckID("session", id); err != nil {
		return err
	}
	l := layout{id: id}
	_, err := m.Identify(ctx, id)
	if err == nil && title != "" {
		if _, err = writeOwn(ctx, m.store, l.titleKey(), titleFile{formatVersion, title}); err != nil {
			return l.fail("rename", err)
		}
		_, err = m.Identify(ctx, id) // a removal may have gone past the file
	}
	if err == nil && title == "" || title != "" && errors.Is(err, ErrNotFound) {
		err = errors.Join(err, m.store.Delete(ctx, l.titleKey()))
	}
	return l.fail("rename", err)
}

// Heading returns the start of this agent's first prompt, and the time of its last commit.
func (s *Session) Heading() (title string, updated time.Time) { return s.head.Title, s.head.Updated }
