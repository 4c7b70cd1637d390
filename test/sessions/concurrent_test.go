package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestProcessesTakeTurnsOnOneSession(t *testing.T) {
	t.Parallel()
	p := newProject(t, builtin("largedata", ""))
	names := []string{"a", "b", "c", "d", "e"}
	var writers []*process
	for _, name := range names {
		writers = append(writers, p.start(withTool(name, 1)))
	}
	for _, writer := range writers {
		p.finish(writer)
	}
	p.expectTurns(p.stored(), names...)
	p.equal(fmt.Sprint(len(p.lastRequest().Messages)), fmt.Sprint(4*len(names)-1))
}

func TestConcurrentSessionsLoseNoUpdateOfASharedKey(t *testing.T) {
	t.Parallel()
	const sessions, turns = 4, 5
	p := newProject(t, builtin("state", `rules = [{ hook = "before_invocation", jq = '.own += 1 | .["user:turns"] += 1 | .["app:turns"] += 1' }]`))
	p.run("--user", "ada", "first")
	var chats []*process
	for i := range sessions {
		chat := p.command("chat", "--session", fmt.Sprint("s", i), "--user", []string{"ada", "bob"}[i%2])
		chat.Stdin = strings.NewReader(strings.Join(slices.Repeat([]string{"hello"}, turns), "\n"))
		p.check(chat.Start())
		chats = append(chats, chat)
	}
	for _, chat := range chats {
		p.finish(chat)
	}
	p.equal(fmt.Sprintf("%s", p.stored().State), fmt.Sprintf("map[app:turns:%d own:1 user:turns:%d]", 1+sessions*turns, 1+sessions/2*turns))
}
