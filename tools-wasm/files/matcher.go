package main

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/agenthost/agenthost/internal/base/word"
)

// matcher finds the lines that match a regular expression, by a DFA that it
// builds as it goes. Package regexp has no DFA, and in a guest would need
// minutes for a large log; this costs one table lookup a byte.
type matcher struct {
	program *syntax.Prog
	states  []dfaState
	ids     map[string]state
	// table holds each state's transitions on the bytes that need no second
	// look, or 0. The others are in rare.
	table []state
	rare  map[uint64]state
}

// state is the offset of a state's row in the table.
type state uint32

const (
	rowSize   = 256
	maxStates = 4096

	matched   state = 0 // its row is never used, so 0 in the table can mean unknown
	lineStart state = rowSize

	lineEdge rune = -1
)

type dfaState struct {
	// threads are the instructions that wait for the next character.
	threads []uint32
	// previous stands for the kind of character before it, for ^ and \b.
	previous rune
	// A state inside a character has only these: the state before the character,
	// and how many of its bytes have been read.
	before state
	inside int
	// failsAtEnd is set once a line that ends here is known not to match.
	failsAtEnd bool
}

func newMatcher(pattern string) (*matcher, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &matcher{}
	if m.program, err = syntax.Compile(parsed.Simplify()); err != nil {
		return nil, err
	}
	m.forget()
	return m, nil
}

func (m *matcher) forget() {
	m.states, m.table = make([]dfaState, 1), make([]state, rowSize)
	m.ids, m.rare = map[string]state{}, map[uint64]state{}
	m.intern(dfaState{previous: lineEdge})
}

func (m *matcher) intern(s dfaState) state {
	key := []byte{byte(s.previous)}
	for _, pc := range s.threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, found := m.ids[string(key)]
	if !found {
		id = m.add(s)
		m.ids[string(key)] = id
	}
	return id
}

func (m *matcher) add(s dfaState) state {
	m.states, m.table = append(m.states, s), append(m.table, make([]state, rowSize)...)
	return state(len(m.table) - rowSize)
}

// firstLine returns the length of text's first line with its line end, and the
// offset at which a match in it first ends, or -1.
func (m *matcher) firstLine(text []byte) (length, matchEnd int) {
	s, i := lineStart, 0
	for {
		s, i = run(m.table, s, text, i)
		if at := &m.states[s/rowSize]; at.inside > 0 {
			s, i = at.before, i-at.inside
		} else if at.failsAtEnd && i < len(text) && text[i] == '\n' {
			return i + 1, -1
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case size == 0, r == '\n':
			r = lineEdge
		case r == '\r' && i+1 < len(text) && text[i+1] == '\n':
			r, size = lineEdge, 2
		}
		if s = m.follow(s, r); s == matched {
			if end := bytes.IndexByte(text[i:], '\n'); end >= 0 {
				return i + end + 1, i
			}
			return len(text), i
		}
		if i += size; r == lineEdge {
			return i, -1
		}
	}
}

// run follows the table as far as it leads.
func run(table []state, s state, text []byte, i int) (state, int) {
	// A guest pays for each round of a loop. Row 0 leads only to itself, so one look in eight will do.
	for ; i+8 <= len(text); i += 8 {
		w := word.Of(text, i)
		next := table[s+state(byte(w))]
		next = table[next+state(byte(w>>8))]
		next = table[next+state(byte(w>>16))]
		next = table[next+state(byte(w>>24))]
		next = table[next+state(byte(w>>32))]
		next = table[next+state(byte(w>>40))]
		next = table[next+state(byte(w>>48))]
		if next = table[next+state(w>>56)]; next == 0 {
			break
		}
		s = next
	}
	for ; i < len(text); i++ {
		next := table[s+state(text[i])]
		if next == 0 {
			break
		}
		s = next
	}
	return s, i
}

func (m *matcher) follow(s state, r rune) state {
	key := uint64(s)<<32 | uint64(uint32(r))
	if next, found := m.rare[key]; found {
		return next
	}
	after, isMatch := m.step(m.states[s/rowSize], r)
	if isMatch {
		m.rare[key] = matched
		return matched
	}
	if r == lineEdge {
		m.states[s/rowSize].failsAtEnd = true
	}
	if len(m.states) >= maxStates || len(m.rare) >= maxStates*rowSize/4 {
		m.forget()
		return m.intern(after)
	}
	next := m.intern(after)
	// Longer characters may fill only half of the table, or it would be forgotten too often.
	if r >= 0 && r != '\r' && r != utf8.RuneError && (r < utf8.RuneSelf || len(m.states) < maxStates/2) {
		m.link(s, utf8.AppendRune(nil, r), next)
	} else {
		m.rare[key] = next
	}
	return next
}

// link leads the table over the bytes of one character.
func (m *matcher) link(from state, character []byte, to state) {
	s, last := from, len(character)-1
	for i, b := range character[:last] {
		if m.table[s+state(b)] == 0 {
			inside := m.add(dfaState{before: from, inside: i + 1})
			m.table[s+state(b)] = inside
		}
		s = m.table[s+state(b)]
	}
	m.table[s+state(character[last])] = to
}

// step runs the program over one character. A match may start anywhere, so a
// new thread joins at every step.
func (m *matcher) step(s dfaState, r rune) (after dfaState, isMatch bool) {
	context := syntax.EmptyOpContext(s.previous, r)
	seen := make([]bool, len(m.program.Inst))
	for stack := append(slices.Clone(s.threads), uint32(m.program.Start)); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &m.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return after, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				after.threads = append(after.threads, inst.Out)
			}
		}
	}
	slices.Sort(after.threads)
	after.threads, after.previous = slices.Compact(after.threads), ' '
	if syntax.IsWordChar(r) {
		after.previous = 'a'
	}
	return after, false
}
