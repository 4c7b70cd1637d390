package server

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestAWebSiteCannotDriveALocalServer(t *testing.T) {
	s, model := plain(t, Options{AllowHosts: []string{"Agents.test"}})
	for _, header := range [][]string{
		{"Host", "site.test"}, {"Host", "localhost.site.test"}, {"Host", "127.0.0.1.site.test:80"},
		{"Host", "site.test", "Origin", "http://site.test"},
		{"Origin", "https://site.test"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "http://agents.test:81"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		s.with(header...).call(403, "POST", "/v1/sessions/s/turns", promptBody("hi"))
		s.with(header...).call(403, "GET", "/v1/sessions", "")
	}
	s.with("Host", "site.test").call(403, "GET", "/", "")
	if len(model.Requests()) > 0 {
		t.Error("a refused request reached the model")
	}
	for _, header := range [][]string{
		{"Origin", s.url, "Sec-Fetch-Site", "same-origin"}, {"Host", "LOCALHOST:9", "Origin", "http://localhost:9"},
		{"Host", "[::1]:9"}, {"Host", "agents.test"}, {"Origin", "https://agents.test"},
	} {
		s.with(header...).call(200, "GET", "/v1/sessions", "")
	}
	page := s.with("Sec-Fetch-Site", "cross-site").call(200, "GET", "/", "") // a link to it
	if policy := page.header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestTheTokenGuardsEveryRouteOfTheAPI(t *testing.T) {
	s, _ := plain(t, Options{Token: "sesame"})
	public := []string{"/healthz", "/readyz", "/openapi.yaml", "/.well-known/agent-card.json"}
	for path, handlers := range (&Server{}).routes() {
		for method := range handlers {
			if path := strings.NewReplacer("{", "", "}", "").Replace(path); !slices.Contains(public, path) {
				s.call(401, method, path, "").has("Authorization")
				s.with("Authorization", "Bearer sesam").call(401, method, path, "").has("wrong")
			}
		}
	}
	s.call(200, "GET", "/healthz", "")
	s.call(200, "GET", "/", "")
	s.with("Authorization", "bearer sesame").turn("s", "hi")
}

func TestAnAddressThatOthersCanReachNeedsAToken(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(Options{Addr: addr}); err == nil || !strings.Contains(err.Error(), "AGENTHOST_TOKEN") {
			t.Errorf("%s: %v", addr, err)
		}
	}
	for _, c := range []struct {
		allow []string
		host  string
		ok    bool
	}{{nil, "any.test", true}, {[]string{"ours.test"}, "any.test", false}, {[]string{"ours.test"}, "ours.test:8080", true}, {[]string{"ours.test"}, "192.0.2.1", true}} {
		g, err := newGuard(Options{Token: "sesame", AllowHosts: c.allow}, false)
		check(t, err)
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		if request.Host = c.host; (g.checkHost(request) == nil) != c.ok {
			t.Errorf("%+v: %v", c, g.checkHost(request))
		}
	}
}

func TestTheUserHeaderConfinesARequest(t *testing.T) {
	s, _ := plain(t, Options{})
	first, second := s.with(userHeader, "first"), s.with(userHeader, "second")
	first.turn("private", "hi")
	second.turn("own", "hi")
	for path, handlers := range (&Server{}).routes() {
		for method := range handlers {
			if strings.Contains(path, "{id}") {
				path := strings.NewReplacer("{id}", "private", "{", "", "}", "").Replace(path)
				second.call(403, method, path, map[string]string{"POST": promptBody("hi"), "PATCH": `{"state": {"a": 1}}`}[method]).has("another user")
			}
		}
	}
	second.call(403, "POST", "/v1/sessions/private/turns", `{"prompt": "hi", "user": "first"}`)
	second.call(200, "GET", "/v1/sessions", "").has(`"id":"own"`).lacks("private")
	s.with(userHeader, "").call(400, "GET", "/v1/sessions", "")
	first.call(200, "GET", "/v1/sessions/private", "").has(`"user":"first"`, `"total":2`)
	s.call(200, "GET", "/v1/sessions", "").has(`"total":2`)
}
