package mcpclient_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agenthost/agenthost/host"
	"github.com/agenthost/agenthost/test/agenttest"
)

// oauthServer takes only its newest tokens, and a refresh token only once.
type oauthServer struct {
	*httptest.Server
	issued, revoked atomic.Int32
}

func newOAuthServer(t *testing.T) *oauthServer {
	s, mux := &oauthServer{}, http.NewServeMux()
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	reply := func(w http.ResponseWriter, status int, format string, args ...any) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, format, args...)
	}
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return newServer() }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if n := s.issued.Load(); n > s.revoked.Load() && r.Header.Get("Authorization") == fmt.Sprint("Bearer access-", n) {
			tools.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	mux.HandleFunc("/about", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, `{"resource":"%s/mcp","authorization_servers":[%[1]q]}`, s.URL)
	})
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, s.URL)
	})
	mux.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusCreated, `{"client_id":"c"}`) })
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?state="+r.FormValue("state")+"&code="+r.FormValue("code_challenge"), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		if r.FormValue("code") != base64.RawURLEncoding.EncodeToString(proof[:]) && r.FormValue("refresh_token") != fmt.Sprint("refresh-", s.issued.Load()) {
			reply(w, http.StatusBadRequest, `{"error":"invalid_grant"}`)
			return
		}
		reply(w, http.StatusOK, `{"access_token":"access-%d","refresh_token":"refresh-%[1]d","token_type":"Bearer","expires_in":3600}`, s.issued.Add(1))
	})
	return s
}

func TestLogin(t *testing.T) {
	home, server := t.TempDir(), newOAuthServer(t)
	agenttest.Binary(t)
	t.Setenv("XDG_CONFIG_HOME", home)
	config := fmt.Sprintf("[[mcp]]\nname = 'tickets'\nurl = '%s/mcp'\n", server.URL)
	dir := agenttest.Project(t, nil, config)
	if _, err := host.Open(t.Context(), host.Options{ConfigFile: filepath.Join(dir, "agent.toml"), NoModel: true}); err == nil || !strings.Contains(err.Error(), "run `agenthost mcp login tickets`") {
		t.Fatalf("with no login: %v", err)
	}
	logIn := func() {
		command := agenttest.Command(t, dir, "mcp", "login", "tickets")
		stderr, _ := command.StderrPipe()
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		var said string
		for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() {
			if strings.HasPrefix(lines.Text(), server.URL) {
				page, err := http.Get(lines.Text())
				if err != nil {
					t.Fatal(err)
				}
				_, _ = io.Copy(io.Discard, page.Body)
				page.Body.Close()
			}
		}
		if err := command.Wait(); err != nil {
			t.Fatal(err, said)
		}
	}
	logIn()
	files, _ := filepath.Glob(filepath.Join(home, "agenthost", "logins", "*.json"))
	for path, want := range map[string]os.FileMode{files[0]: 0o600, filepath.Dir(files[0]): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}

	p := open(t, config+fmt.Sprintf("[[plugin]]\nsource = 'builtin:files'\nallow = { read = { '/home' = %q } }", home))
	p.fail("read_file", fmt.Sprintf(`{"path":"/home/agenthost/logins/%s"}`, filepath.Base(files[0])), "")
	for range 2 {
		server.revoked.Store(server.issued.Load())
		p.succeed("echo", `{"text":"renewed"}`)
	}
	server.issued.Add(1)
	p.fail("echo", "", "mcp login tickets")
	logIn()
	p.succeed("echo", `{"text":"mended while it runs"}`)
}
