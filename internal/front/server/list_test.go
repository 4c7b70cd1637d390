//go:build unix

package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
)

func (s *site) expectList(query, want string) {
	s.t.Helper()
	var got []string
	for _, info := range decode[struct{ Sessions []host.SessionInfo }](s.call(200, "GET", "/v1/sessions"+query, "")).Sessions {
		got = append(got, strings.TrimSuffix(info.ID+":"+info.Status, ":"))
	}
	if strings.Join(got, " ") != want {
		s.t.Errorf("the list%s has %q, want %s", query, got, want)
	}
}

func TestTheListSaysWhichSessionsNeedAttention(t *testing.T) {
	dir := agenttest.Project(t, newPuppet(t).Server, plugins("approval", "largedata"))
	s, replica := launch(t, dir), launch(t, dir)
	s.turn("idle", "hi")
	s.call(500, "POST", "/v1/sessions/broken/turns", promptBody("fail"))
	s.call(200, "PATCH", "/v1/sessions/broken/state", `{"state": {"a": 1}}`)
	s.call(200, "POST", "/v1/sessions/paused/turns", `{"prompt": "users", "pause": true}`)
	s.begin("asking", "users").until("approval")
	s.begin("busy", "hold").until("text")
	s.expectList("", "busy:running asking:waiting paused:waiting broken:failed idle")
	replica.expectList("?limit=1", "busy:running")

	check(t, s.process.Process.Kill())
	_, _ = s.process.Process.Wait()
	replica.turn("broken", "hi")
	replica.expectList("", "broken busy:failed asking:failed paused:waiting idle")
}

func TestSessionsAreRenamedAndSearched(t *testing.T) {
	s := embedded(t, agenttest.Project(t, newPuppet(t).Server, ""), Options{})
	s.turn("first", "Plan a trip")
	s.begin("second", "hold").until("text")
	s.call(204, "PATCH", "/v1/sessions/second", `{"title": " Ärger\nin 東京 "}`)
	s.call(200, "GET", "/v1/sessions/second", "").has(`"title":"Ärger in 東京"`)
	s.expectList("?search=%E6%9D%B1%E4%BA%AC+%C3%A4rger", "second:running")
	s.expectList("?search=TRIP", "first")
	s.expectList("?search=fir", "first")
	s.with(userHeader, "bob").expectList("?search=trip", "")
	s.with(userHeader, "bob").call(403, "PATCH", "/v1/sessions/first", `{"title": "Mine"}`)
	s.call(404, "PATCH", "/v1/sessions/none", `{"title": "Mine"}`)
	s.call(400, "PATCH", "/v1/sessions/first", `{}`).has("no title")
	s.call(400, "PATCH", "/v1/sessions/first", `{"title": "a\u001b[2J"}`).has("control character")
	s.call(400, "PATCH", "/v1/sessions/first", `{"title": "`+strings.Repeat("é", 201)+`"}`).has("limit is 200")
	s.call(204, "PATCH", "/v1/sessions/second", `{"title": ""}`)
	s.expectList("?search=hold", "second:running")
}

// The sessions are copies of one, so the catalog has to find them by itself.
func BenchmarkList(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		dir := agenttest.Project(b, newPuppet(b).Server, "")
		s := embedded(b, dir, Options{})
		s.turn("0", "hi")
		for i := 1; i < count; i++ {
			check(b, os.CopyFS(filepath.Join(dir, "sessions", fmt.Sprint("session_", i)), os.DirFS(filepath.Join(dir, "sessions", "session_0"))))
		}
		s.call(200, "GET", "/v1/sessions?limit=10", "").has(fmt.Sprint(`"total":`, count))
		for _, user := range []string{"default", "nobody"} {
			b.Run(fmt.Sprint(count, "/", user), func(b *testing.B) {
				for b.Loop() {
					s.with(userHeader, user).call(200, "GET", "/v1/sessions?limit=10", "")
				}
			})
		}
	}
}
