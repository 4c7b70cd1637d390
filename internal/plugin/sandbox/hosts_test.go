package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const token = "s3cret-t0ken"

type server struct {
	*httptest.Server
	requests, authorized atomic.Int32
}

func newServer(t *testing.T) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.requests.Add(1); r.Header.Get("Authorization") == "Bearer "+token {
			s.authorized.Add(1)
		}
		switch r.URL.Path {
		case "/go":
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		case "/echo":
			fmt.Fprint(w, r.Header.Get("Authorization"))
		case "/leak":
			http.Redirect(w, r, "%zz"+token, http.StatusFound)
		case "/hang":
			<-r.Context().Done()
		default:
			fmt.Fprint(w, "hello")
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func TestOnlyGrantedHostsAreReached(t *testing.T) {
	granted, other := newServer(t), newServer(t)
	otherPort := other.URL[strings.LastIndex(other.URL, ":"):]
	denial := other.URL + " denied: the host is not granted"
	for name, c := range map[string]struct{ host, url, text string }{
		"another port":       {granted.URL, other.URL, denial},
		"another scheme":     {"https://127.0.0.1" + otherPort, other.URL, denial},
		"a redirect":         {granted.URL, granted.URL + "/go?to=" + other.URL, denial},
		"a wildcard":         {"http://*" + otherPort, other.URL, "a wildcard never reaches"},
		"a wildcard by name": {"http://*" + otherPort, "http://localhost" + otherPort, "a wildcard never reaches"},
		"not HTTP":           {granted.URL, "file:///notes.txt", "must start with http"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := do(t, guestPool(t, Policy{Hosts: []string{c.host}}), "get "+c.url)
			wantError(t, err, Denied, c.text)
		})
	}
	_, err := do(t, guestPool(t, Policy{}), "get "+other.URL)
	if wantError(t, err, Denied, denial); other.requests.Load() > 0 {
		t.Error("the other server was reached")
	}
	wantOutput(t, guestPool(t, Policy{Hosts: []string{granted.URL, other.URL}}), "get "+granted.URL+"/go?to="+other.URL, "hello")
}

func TestASecretGoesToItsHostAndNowhereElse(t *testing.T) {
	api, other := newServer(t), newServer(t)
	pool := guestPool(t, Policy{Hosts: []string{api.URL, other.URL}, Secrets: []Secret{{Host: api.URL, Header: "Authorization", Value: "Bearer " + token}}})
	wantOutput(t, pool, "get "+api.URL+"/echo", "[secret]")
	wantOutput(t, pool, "get "+api.URL+"/go?to="+other.URL, "hello")
	if api.authorized.Load() != 2 || other.authorized.Load() != 0 {
		t.Errorf("its host got it %d times, the other %d", api.authorized.Load(), other.authorized.Load())
	}
	_, err := do(t, pool, "get "+api.URL+"/leak")
	kind := HostFailed
	if pool.module.program.component != nil {
		kind = Reported // it is told of the failure, and passes that on
	}
	if wantError(t, err, kind, "[secret]"); strings.Contains(fmt.Sprint(err), token) {
		t.Errorf("the secret is in %q", err)
	}
}

func TestLimitsHoldDuringARequest(t *testing.T) {
	s := newServer(t)
	_, err := do(t, guestPool(t, Policy{Hosts: []string{s.URL}, MaxOutput: 4}), "get "+s.URL)
	wantError(t, err, TooLarge, `an HTTP response is over the limit (max_output = "4B")`)
	_, err = do(t, guestPool(t, Policy{Hosts: []string{s.URL}, Timeout: 300 * time.Millisecond}), "get "+s.URL+"/hang")
	wantError(t, err, Timeout, "300ms")
}
