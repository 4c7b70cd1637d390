// Package termsafe removes terminal controls from untrusted text: escape
// sequences, control characters other than newline and tab, bidirectional
// overrides and invalid UTF-8.
package termsafe

import "unicode/utf8"

const (
	bell   = 0x07
	escape = 0x1b

	// A sequence that runs longer than these many characters is taken as
	// unterminated, and what follows it as text.
	maxSequence = 64
	maxString   = 2048
)

type state uint8

const (
	inText         state = iota
	afterEscape          // ESC
	inIntermediate       // ESC and characters from space to '/'
	inCSI                // ESC [
	inString             // OSC, DCS, SOS, PM or APC
)

// Strip returns text without its terminal controls.
func Strip(text string) string {
	var s Stripper
	return s.Strip(text)
}

// Stripper strips a stream whose sequences and characters may be split between
// chunks. The zero value is ready to use. It needs no flush: all that it holds
// back is the start of a character.
type Stripper struct {
	state   state
	length  int    // of the current sequence
	partial string // the start of a character that the last chunk cut
}

// Strip returns what may be shown of the next chunk.
func (s *Stripper) Strip(chunk string) string {
	chunk, s.partial = s.partial+chunk, ""
	var out []byte
	kept := 0 // chunk[kept:i] is clean, and not yet in out
	for i := 0; i < len(chunk); {
		if b := chunk[i]; s.state == inText && b >= ' ' && b <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(chunk[i:])
		if !utf8.FullRuneInString(chunk[i:]) {
			chunk, s.partial = chunk[:i], chunk[i:]
			break
		}
		if invalid := r == utf8.RuneError && size == 1; invalid || !s.shows(r) {
			out = append(out, chunk[kept:i]...)
			kept = i + size
		}
		i += size
	}
	if out == nil {
		return chunk[kept:]
	}
	return string(append(out, chunk[kept:]...))
}

// shows advances the state by r, and reports whether r is text.
func (s *Stripper) shows(r rune) bool {
	if r == escape {
		// This also ends a string: its terminator, ESC \, is a sequence.
		s.state, s.length = afterEscape, 0
		return false
	}
	if s.state != inText && s.consumes(r) {
		return false
	}
	s.state = inText
	return !isControl(r)
}

// consumes reports whether r belongs to the current sequence.
func (s *Stripper) consumes(r rune) bool {
	s.length++
	if s.state == inString {
		const cancel, substitute, terminator = 0x18, 0x1a, 0x9c
		ends := r == '\n' || r == bell || r == cancel || r == substitute || r == terminator
		return !ends && s.length <= maxString
	}
	if r < ' ' || r > '~' || s.length > maxSequence {
		return false
	}
	switch {
	case s.state == inCSI:
		if r >= '@' {
			s.state = inText
		}
	case r <= '/':
		s.state = inIntermediate
	case s.state == afterEscape && r == '[':
		s.state = inCSI
	case s.state == afterEscape && (r == ']' || r == 'P' || r == 'X' || r == '^' || r == '_'):
		s.state = inString
	default:
		s.state = inText
	}
	return true
}

func isControl(r rune) bool {
	switch {
	case r == '\n', r == '\t':
		return false
	case r < ' ', r >= 0x7f && r <= 0x9f:
		return true
	}
	// Bidirectional embeddings, overrides and isolates. The marks U+200E and
	// U+200F stay: right-to-left prose needs them.
	return r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}
