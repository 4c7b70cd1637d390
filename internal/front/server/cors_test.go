package server

import (
	"slices"
	"testing"
)

func TestOnlyAnAllowedOriginMayCallFromItsPages(t *testing.T) {
	const app = "https://app.test"
	closed, _ := plain(t, Options{})
	open, _ := plain(t, Options{Token: "sesame", AllowOrigins: []string{app}})
	from := func(s *site, origin string) *site { return s.with("Origin", origin, "Sec-Fetch-Site", "cross-site") }
	preflight := []string{"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,x-stainless-os"}
	allowed := func(a answer) string { return a.header.Get("Access-Control-Allow-Origin") }

	for _, stranger := range []*site{from(closed, app), from(open, "http://app.test"), from(open, app+":81"), from(open, app+".other.test"), from(open, "null")} {
		if got := allowed(stranger.with(preflight...).call(403, "OPTIONS", "/ag-ui", "")) + allowed(stranger.call(403, "POST", "/a2a", "{}").has("--allow-origin")); got != "" {
			t.Errorf("%v is allowed as %q", stranger.header, got)
		}
	}
	page := from(open, app)
	asked := page.with(preflight...).call(204, "OPTIONS", "/v1/chat/completions", "")
	if asked.header.Get("Access-Control-Allow-Headers") != preflight[3] || asked.header.Get("Vary") != "Origin" {
		t.Errorf("the preflight got %v", asked.header)
	}
	for _, a := range []answer{asked, page.call(401, "GET", "/v1/sessions", ""), page.with("Authorization", "Bearer sesame").turn("s", "hi")} {
		if allowed(a) != app {
			t.Errorf("the page cannot read %s: %v", a.body, a.header)
		}
	}
	page.with(preflight...).with("Host", "site.test").call(403, "OPTIONS", "/ag-ui", "")
}

func TestOriginsAreSpelledAsBrowsersDo(t *testing.T) {
	got, err := parseOrigins([]string{"HTTPS://App.test:443/", "http://[::1]:3000", "tauri://localhost", "*"}, true)
	if want := []string{"https://app.test", "http://[::1]:3000", "tauri://localhost", "*"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, origin := range []string{"", "*", "null", "app.test", "localhost:3000", "https://app.test/chat", "https://*.app.test", "https://a.test,https://b.test", "https://me@app.test"} {
		if _, err := parseOrigins([]string{origin}, false); err == nil {
			t.Errorf("%q was taken", origin)
		}
	}
}
