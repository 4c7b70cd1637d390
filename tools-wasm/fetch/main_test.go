package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/base/tokens"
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
		`<ul><li>a<ol start=3><li><p>b<p>more<li><a href="/c">c</a></ol><li><li>d</ul>e`:       "- a\n  3. b\n     more\n  4. [c](/c)\n- d\n\ne",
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
		{200, "text/html; charset=Shift_JIS", "<p>" + tokyo, "東京の天気\n[Read as shift_jis; it is not Unicode.]"},
		{200, "text/html", `<meta charset="gbk"><p>` + "\xb1\xb1\xbe\xa9", "北京\n[Read as gbk; it is not Unicode.]"},
		{200, "text/plain", tokyo, "東京の天気\n[Read as Shift_JIS; it is not Unicode.]"},
		{200, "text/csv; charset=utf-8", tokyo, "東京の天気\n[Read as Shift_JIS; it is not Unicode.]"},
		{200, "text/csv", "\xff\xfea\x00,\x00b\x00", "a,b"},
		{200, "text/html", strings.Repeat(" ", 2000) + "東京", "東京"},
		{200, "", "<HTML><p>a", "a"},
		{204, "", "", "HTTP 204"},
		{404, "text/html", "<h1>Gone</h1>", "error: HTTP 404\n# Gone"},
		{200, "application/pdf", "%PDF-1.7", "error: the response is a PDF that cannot be read: not a PDF file: invalid header"},
		{200, "application/pdf", onePagePDF("BT /F1 12 Tf 72 700 Td (Total) Tj 100 0 Td (42 units) Tj -100 -20 Td (Next line) Tj ET"), "[page 1]\nTotal 42 units\nNext line"},
		{200, "application/pdf", onePagePDF("BT /F1 12 Tf 72 700 Td (Sales gr) Tj 44 0 Td (ew) Tj ET"), "[page 1]\nSales grew"},
		{200, "application/pdf", onePagePDF("0 0 m 9 9 l S"), "error: the response is a PDF with no text that can be read; it may be a scan"},
		{200, "application/zip", "PK\x03\x04\x00\x00\x00", "error: the response is 7 bytes of application/zip, which cannot be shown as text"},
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

func onePagePDF(drawing string) string {
	file, places := "%PDF-1.4\n", ""
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
		fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(drawing), drawing),
	} {
		places += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 5\n0000000000 65535 f \n%strailer\n<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", file, places, len(file))
}

func TestTablesKeepTheirColumns(t *testing.T) {
	for rows, want := range map[string]string{
		`<tr><td rowspan=2>North<td>a<td>1<tr><td>b<td>2<tr><td>South<td>c<td>3`:               "| North | a | 1 |\n| North | b | 2 |\n| South | c | 3 |",
		`<tr><td>a<td rowspan=3>x<td>1<tr><td rowspan=2>b<td>2<tr><td>3`:                       "| a | x | 1 |\n| b | x | 2 |\n| b | x | 3 |",
		`<tr><th rowspan=2>k<th colspan=2>Q1<th rowspan=2>z<tr><th>Jan<th>Feb`:                 "| k | Q1 | Q1 | z |\n| k | Jan | Feb | z |",
		`<tr><td rowspan=2 colspan=2>5<td>1<tr><td>2`:                                          "| 5 |  | 1 |\n| 5 |  | 2 |",
		`<thead><tr><th rowspan=9>k<th>v<tbody><tr><td rowspan=0>a<td><ul><li>1</ul><tr><td>2`: "| k | v |\n| a | - 1 |\n| a | 2 |",
	} {
		if got := markdown([]byte("<table>" + rows + "</table>")); got != want {
			t.Errorf("%s\ngot  %q\nwant %q", rows, got, want)
		}
	}
}

func TestTextThatABrowserShows(t *testing.T) {
	for page, want := range map[string]string{
		`<main><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--></main><div hidden id="S:0"><p>Price: 5</p><template id="P:1"></template></div><div hidden id="S:1">In stock</div>`: "Price: 5\n\nIn stock",
		`<table><tbody><template id="P:1"></template></table><table hidden><tbody id="S:1"><tr><td>a<td>1</table>`:                                                                               "| a | 1 |",
		`<x-card><template shadowrootmode="open"><h2><slot name="t">Untitled</slot></h2><p>Own <slot></slot></template><span slot="t">Title</span>body</x-card>`:                                 "## Title\n\nOwn body",
		`<header>Sale ends today</header><main>a</main><main>b</main><aside>c</aside>`:                                                                                                           "Sale ends today\n\na\n\nb\n\nc",
		`<div hidden="until-found">a</div><p style="--display:none">b`:                                                                                                                           "a\n\nb",
		`<body style="display:none"><select><option>S<option selected>M</select><input value=3><svg><title>icon</title><text>9%</text></svg>`:                                                    "M 3 9%",
		`<p>1 &lt; 2, write &amp;lt; and a_b*c`:                           "1 < 2, write &lt; and a_b*c",
		`<title>App</title><div id=root></div><script src=a.js></script>`: "App\n\n" + needsScripts,
	} {
		if got := markdown([]byte(page)); got != want {
			t.Errorf("%s\ngot  %q\nwant %q", page, got, want)
		}
	}
}

func TestAnEncodingArgumentOverridesTheHeader(t *testing.T) {
	got, err := serving(t, 200, "text/plain; charset=koi8-r", "\xc4\xe0").Tool("fetch", `{"url":"example.test","encoding":"cp1251"}`)
	if want := "Да\n[Read as cp1251; it is not Unicode.]"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
