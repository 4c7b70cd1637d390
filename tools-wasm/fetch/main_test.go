package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/tokens"
	api "github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/pluginapi/plugintest"
)

func serving(t *testing.T, status int, contentType, body string) *plugintest.Harness {
	h := plugintest.Load(t, plugin, `{"max_answer_tokens":200}`)
	h.HTTP = func(api.HTTPRequest) api.HTTPResponse {
		return api.HTTPResponse{Status: status, Headers: map[string]string{"content-type": contentType}, Body: []byte(body)}
	}
	return h
}

func TestMarkdown(t *testing.T) {
	for page, want := range map[string]string{
		`<title>T</title><style>a{}</style><nav>menu</nav><main><h2> A <b>b</b></h2><p>x &amp;
		 y<br>z<script>no</script><p hidden>no<p style="display: none">no</main>`: "T\n\n## A b\n\nx & y\nz",
		`<ul><li>a<ol start=3><li><p>b<p>more<li><a href="/c">c</a></ol><li><li>d</ul>e`:       "- a\n  3. b\n    more\n  4. [c](/c)\n- d\n\ne",
		`<table><tr><th>k<th>v<tr><td>a|b<td><p>1<p>2<tr><td><td>3</table>`:                    "| k | v |\n| a\\|b | 1 2 |\n|  | 3 |",
		"<pre><code>if a {\n  <b>b</b>\n}\n</code></pre>use <code>x</code>, 10<sup>3</sup>":    "```\nif a {\n  b\n}\n```\n\nuse `x`, 10^3",
		`<a href="#top">up</a> <a href="/x"></a><a href="/y"><img alt="logo" src="data:"></a>`: "up [(image: logo)](/y)",
		`<noscript><p>Turn on <b>scripts</b></noscript>`:                                       "Turn on scripts",
	} {
		if got := markdown([]byte(page)); got != want {
			t.Errorf("%s\ngot  %q\nwant %q", page, got, want)
		}
	}
}

func TestResponses(t *testing.T) {
	const tokyo = "\x93\x8c\x8b\x9e\x82\xcc\x93\x56\x8b\x43" // Shift_JIS
	for _, c := range []struct {
		status                  int
		contentType, body, want string
	}{
		{200, "application/json", `{"a":"<b>東京"}`, `{"a":"<b>東京"}`},
		{200, "text/html; charset=Shift_JIS", "<p>" + tokyo, "東京の天気"},
		{200, "text/html", `<meta charset="gbk"><p>` + "\xb1\xb1\xbe\xa9", "北京"},
		{200, "text/plain", tokyo, "東京の天気"},
		{200, "text/html", strings.Repeat(" ", 2000) + "東京", "東京"},
		{200, "", "<HTML><p>a", "a"},
		{204, "", "", "HTTP 204"},
		{404, "text/html", "<h1>Gone</h1>", "error: HTTP 404\n# Gone"},
		{200, "application/pdf", "%PDF-1.7", "error: The response is 8 bytes of application/pdf, which cannot be shown as text."},
	} {
		got, err := serving(t, c.status, c.contentType, c.body).Tool("fetch", `{"url":"example.test"}`)
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != c.want {
			t.Errorf("%q as %s: got %q, want %q", c.body, c.contentType, got, c.want)
		}
	}
}

func TestPagesAddUpToTheWhole(t *testing.T) {
	body := strings.Repeat("東京 and Osaka\n", 100) + strings.Repeat("é", 900)
	h := serving(t, 200, "text/plain; charset=utf-8", body)
	var whole string
	for more := true; more; {
		page, err := h.Tool("fetch", fmt.Sprintf(`{"url":"example.test","offset":%d}`, len(whole)))
		if err != nil || tokens.Text(page) > 200 {
			t.Fatalf("%d tokens, %v", tokens.Text(page), err)
		}
		var note string
		page, note, more = strings.Cut(page, "\n[cut at")
		if whole += page; more && !strings.HasSuffix(note, fmt.Sprintf("offset=%d]", len(whole))) {
			t.Fatalf("after %d bytes the note is %q", len(whole), note)
		}
	}
	if whole != body {
		t.Errorf("got %q", whole)
	}
}

func TestPostIsSentOnce(t *testing.T) {
	h := plugintest.Load(t, plugin, "")
	var sent []api.HTTPRequest
	h.HTTP = func(r api.HTTPRequest) api.HTTPResponse {
		sent = append(sent, r)
		return api.HTTPResponse{Status: 201}
	}
	if _, err := h.Tool("fetch", `{"url":"example.test/a","body":"{}","headers":{"User-Agent":"me"}}`); err != nil {
		t.Fatal(err)
	}
	if _, err := h.Tool("fetch", `{"url":"example.test/a","body":"{}","offset":9}`); err == nil {
		t.Error("a POST was continued")
	}
	if got, want := fmt.Sprintf("%s", sent), "[{https://example.test/a POST map[content-type:application/json user-agent:me] {}}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
