package server

import (
	"net/http"

	"github.com/agenthost/agenthost/internal/front/markdown"
)

// A tree is many times the size of its text, so these are far below the limit on a body.
const (
	maxMarkdownTexts = 500
	maxMarkdownBytes = 1 << 20
	// treeCost is about the most memory that a byte of text takes, parsed and encoded.
	treeCost = 256
	// smallText never waits for memory.
	smallText = 4 << 10
)

func (s *Server) parseMarkdown(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Texts []string `json:"texts"`
	}
	if err := s.readJSON(w, r, &body, `{"texts": ["**Hello**"]}`); err != nil {
		return err
	}
	size := 0
	for _, text := range body.Texts {
		size += len(text)
	}
	if len(body.Texts) > maxMarkdownTexts || size > maxMarkdownBytes {
		return refuse(http.StatusRequestEntityTooLarge, "send at most %d texts, of %d bytes together", maxMarkdownTexts, maxMarkdownBytes)
	}
	if size > smallText {
		if err := claim(r, min(int64(size)*treeCost, s.memory.Limit()/4)); err != nil {
			return err
		}
	}
	trees := make([][]any, len(body.Texts))
	for i, text := range body.Texts {
		if err := r.Context().Err(); err != nil {
			return err
		}
		trees[i] = markdown.Parse(text)
	}
	return writeJSON(w, http.StatusOK, map[string]any{"trees": trees})
}
