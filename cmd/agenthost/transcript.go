package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/internal/base/termsafe"
	"github.com/agenthost/agenthost/pluginapi"
)

// transcript is what `session show` prints.
type transcript struct {
	host.Session
	Artifacts []host.Artifact `json:"artifacts"`
}

// page is text in which all stored content is indented, so that none can pass
// for a heading.
type page struct{ strings.Builder }

func (p *page) line(depth int, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(termsafe.Strip(text), "\n"), "\n") {
		if line != "" {
			p.WriteString(strings.Repeat("  ", depth) + line)
		}
		p.WriteByte('\n')
	}
}

func (p *page) heading(text string) {
	p.line(0, "")
	p.line(0, table([][]string{{text}}))
}

func (t transcript) String() string {
	var p page
	p.line(0, table(t.facts()))
	t.writeHistory(&p)
	p.heading("state")
	for _, key := range slices.Sorted(maps.Keys(t.State)) {
		p.line(1, key+" = "+string(t.State[key]))
	}
	if len(t.State) == 0 {
		p.line(1, "(empty)")
	}
	if len(t.Artifacts) > 0 {
		var rows [][]string
		for _, a := range t.Artifacts {
			rows = append(rows, []string{a.Reference, a.ContentType, counted(a.Size, "byte")})
		}
		p.heading("artifacts")
		p.line(1, table(rows))
	}
	return p.String()
}

func (t transcript) facts() [][]string {
	agent, messages := t.Agent, fmt.Sprint(t.Total)
	if others := slices.DeleteFunc(slices.Clone(t.Agents), func(name string) bool { return name == t.Agent }); len(others) > 0 {
		agent += " (with --agent: " + strings.Join(others, ", ") + ")"
	}
	if len(t.Messages) < t.Total {
		messages = fmt.Sprintf("%d of %d", len(t.Messages), t.Total)
	}
	rows := [][]string{
		{"session", t.ID}, {"agent", agent}, {"user", cmp.Or(t.User, "-")},
		{"created", localTime(t.Created)}, {"updated", localTime(t.Updated)}, {"messages", messages},
	}
	if t.Problem != "" {
		rows = append(rows, []string{"problem", t.Problem})
	}
	return rows
}

// writeHistory puts inserted messages, and the ends of turns that gave no
// answer, where they belong in the log.
func (t transcript) writeHistory(p *page) {
	place := map[int]int{} // of each inserted message, as an id of the log
	for _, m := range t.Inserted {
		place[m.ID] = *m.Before
		if *m.Before < 0 {
			place[m.ID] = place[*m.Before]
		}
	}
	inserted := slices.SortedStableFunc(slices.Values(t.Inserted), func(a, b host.StoredMessage) int { return cmp.Compare(place[a.ID], place[b.ID]) })
	turns := t.Turns
	writeUpTo := func(id int) {
		for ; len(turns) > 0 && turns[0].NextMessage <= id; turns = turns[1:] {
			if turn := turns[0]; turn.StopReason != "" && !(host.Result{StopReason: turn.StopReason}).Answered() {
				p.heading("the turn stopped: " + string(turn.StopReason))
				if turn.Error != "" {
					p.line(1, turn.Error)
				}
			}
		}
		for ; len(inserted) > 0 && place[inserted[0].ID] <= id; inserted = inserted[1:] {
			p.message(inserted[0])
		}
	}
	next := 0
	for _, m := range t.Messages {
		writeUpTo(m.ID)
		p.message(m)
		next = m.ID + 1
	}
	if writeUpTo(next); len(t.Pending) > 0 {
		p.heading("it waits for an answer")
		for line := range strings.SplitSeq(describePending(t.Pending), "\n") {
			p.line(1, line)
		}
	}
}

func (p *page) message(m host.StoredMessage) {
	notes := []string{fmt.Sprintf("[%d] %s", m.ID, m.Role)}
	if !m.Time.IsZero() {
		notes = append(notes, localTime(m.Time))
	}
	if m.InsertedBy != "" {
		notes = append(notes, "inserted by "+m.InsertedBy)
	}
	if m.Redacted {
		notes = append(notes, "redacted")
	}
	if m.Hidden {
		notes = append(notes, strings.TrimSuffix("hidden by "+m.HiddenBy, " by "))
	}
	p.heading(strings.Join(notes, ", "))
	p.blocks(1, m.Content)
	for _, r := range m.Replaced {
		p.line(1, fmt.Sprintf("* %s replaced block %d with:", r.Author, r.Index))
		p.blocks(2, r.Content)
	}
	for _, write := range m.State {
		if write.Value == nil {
			p.line(1, fmt.Sprintf("* %s deleted %s", write.Author, write.Key))
		} else {
			p.line(1, fmt.Sprintf("* %s set %s = %s", write.Author, write.Key, write.Value))
		}
	}
}

func (p *page) blocks(depth int, blocks []pluginapi.Block) {
	for _, b := range blocks {
		switch b.Type {
		case pluginapi.ToolUseBlock:
			p.line(depth, fmt.Sprintf("* call %s: %s %s", b.ID, b.Name, cmp.Or(b.Text, string(b.JSON))))
		case pluginapi.ToolResultBlock:
			outcome := "result"
			if b.IsError {
				outcome = "error"
			}
			p.line(depth, fmt.Sprintf("* %s of %s:", outcome, b.ID))
			p.blocks(depth+1, b.Content)
		case pluginapi.ReasoningBlock:
			p.line(depth, "* reasoning:")
			p.line(depth+1, cmp.Or(b.Text, "(not readable)"))
		case pluginapi.ImageBlock, pluginapi.DocumentBlock:
			p.line(depth, fmt.Sprintf("* %s (%s, %s)", strings.TrimSpace(string(b.Type)+" "+b.Name), b.Format, counted(len(b.Data), "byte")))
		default:
			p.line(depth, b.Text+string(b.JSON))
		}
	}
}
