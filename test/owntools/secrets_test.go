package owntools

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestEachTurnsSecretReachesItsHostAndNothingElse(t *testing.T) {
	var received sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received.Store(r.URL.Path, r.Header.Get("Authorization"))
		fmt.Fprint(w, "you are ", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	model := modeltest.Serve(t, modeltest.Config{Protocol: modeltest.OpenAI, Script: func(r *modeltest.Request) modeltest.Reply {
		switch last := r.Last(); {
		case len(r.Messages) > 1:
			return modeltest.Reply{Text: last}
		case offered(r)[0] == "helper":
			return calling("helper", fmt.Sprintf(`{"prompt": %q}`, last))
		default:
			return calling("fetch", fmt.Sprintf(`{"url": "%s/%s"}`, server.URL, last))
		}
	}})
	p := open(t, model, "[[subagent]]\nname = 'helper'\nconfig = './helper.toml'\n", files{"helper.toml": model.TOML() + fmt.Sprintf(`
[[plugin]]
source = "builtin:fetch"
allow = { hosts = [%q], secrets = [{ host = %[1]q, from_turn = "api" }] }
`, server.URL)})
	var turns sync.WaitGroup
	for i := range 4 {
		turns.Go(func() {
			user, turn := fmt.Sprint("u", i), p.turn
			turn.SessionID, turn.Prompt, turn.KeepTrace, turn.Secrets = user, user, true, map[string]string{"api": "Bearer hush-" + user}
			result, err := p.Run(t.Context(), turn)
			if got, _ := received.Load("/" + user); err != nil || got != "Bearer hush-"+user || result.Text != "you are [secret]" {
				t.Errorf("%s: the host got %q, and the answer is %q (%v)", user, got, result.Text, err)
			}
		})
	}
	turns.Wait()
	contains(t, p.run("none").Text, `needs the secret "api"`)
	if _, sent := received.Load("/none"); sent {
		t.Error("a turn with no secret sent its request")
	}
	_, err := p.Run(t.Context(), host.Turn{Prompt: "x", Secrets: map[string]string{"api": "hush\r\nA: b"}})
	seen := fmt.Sprintf("%v %+v", err, p.events)
	contains(t, seen, "must be one line")
	for _, request := range model.Requests() {
		seen += string(request.Raw)
	}
	_ = filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		seen += string(data)
		return nil
	})
	if strings.Contains(seen, "hush") {
		t.Error("a secret is in an event, a request to the model or a file")
	}
}
