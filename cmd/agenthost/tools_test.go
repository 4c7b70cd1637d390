package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"

	"github.com/agenthost/agenthost/pluginapi"
	"github.com/agenthost/agenthost/test/agenttest"
	"github.com/agenthost/agenthost/test/modeltest"
)

// toolStep is a call, and a part of its result. An error result starts with "!".
type toolStep struct{ tool, input, want string }

// runToolSteps has a model make the calls one by one, in the real binary. It
// returns the project's folder and the last request.
func runToolSteps(t *testing.T, config string, files map[string]string, steps []toolStep) (string, *modeltest.Request) {
	t.Helper()
	var replies []modeltest.Reply
	for _, step := range steps {
		replies = append(replies, modeltest.Reply{Calls: []modeltest.Call{{Name: step.tool, Input: step.input}}})
	}
	model := modeltest.New(t, modeltest.Bedrock, append(replies, modeltest.Reply{Text: "Done."})...)
	dir := agenttest.Project(t, model, config)
	for name, content := range files {
		agenttest.Write(t, filepath.Join(dir, name), content)
	}
	if output, err := agenttest.Command(t, dir, "run", "Go.").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	last := model.Requests()[len(steps)]
	for i, step := range steps {
		result := last.Messages[2*i+2].Content[0]
		got := modeltest.Text(result.Content)
		if len(result.Content) > 0 && result.Content[0].Type == pluginapi.ImageBlock {
			got = "(image)"
		}
		if want, fails := strings.CutPrefix(step.want, "!"); result.IsError != fails || !strings.Contains(got, want) {
			t.Errorf("%s %s gave %.600q (error: %t), want %q", step.tool, step.input, got, result.IsError, step.want)
		}
	}
	return dir, last
}

func writeLog(to io.Writer, lines int) error {
	buffered := bufio.NewWriter(to)
	for n := 1; n <= lines; n++ {
		level := "INFO "
		if n%100_000 == 0 {
			level = "ERROR"
		}
		fmt.Fprintf(buffered, "2030-01-01T%02d:%02d:%02d %s request=%07d GET /api/items/%05d took %03d ms from node-%02d, all is well\n", n/3600%24, n/60%60, n%60, level, n, n*7919%100_000, n*31%1000, n%64)
	}
	return buffered.Flush()
}

func writeGzippedLog(to io.Writer, lines int) error {
	packer, _ := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err := writeLog(packer, lines); err != nil {
		return err
	}
	return packer.Close()
}

func shiftJIS(text string) string {
	encoded, _ := japanese.ShiftJIS.NewEncoder().String(text)
	return encoded
}

func smallPNG() string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2)))
	return data.String()
}

func TestFilesInTheSandbox(t *testing.T) {
	var packed bytes.Buffer
	if err := writeGzippedLog(&packed, 100_000); err != nil {
		t.Fatal(err)
	}
	dir, _ := runToolSteps(t, `
[[plugin]]
source = "builtin:files"
allow = { read = { "/logs" = "./logs" }, write = { "/out" = "./out" } }`, map[string]string{
		"logs/app.log.gz": packed.String(), "logs/chart.png": smallPNG(), "out/sales.csv": shiftJIS("支店,売上\r\n東京都,表の百万円\r\n"),
	}, []toolStep{
		{"list_files", `{}`, "/logs"},
		{"list_files", `{"glob":"*.csv"}`, "sales.csv"},
		{"read_file", `{"path":"/logs/app.log.gz"}`, "more: start_line="},
		{"read_file", `{"path":"/logs/app.log.gz","start_line":-1}`, "request=0100000"},
		{"search_files", `{"pattern":"ERROR"}`, "/logs/app.log.gz\n100000:"},
		{"read_file", `{"path":"/logs/chart.png"}`, "(image)"},
		{"read_file", `{"path":"/out/sales.csv"}`, "東京都,表の百万円"},
		{"search_files", `{"pattern":"東京","path":"/out"}`, "2:東京都"},
		{"edit_file", `{"path":"/out/sales.csv","old":"東京都","new":"大阪府"}`, "/out/sales.csv"},
		{"write_file", `{"path":"/out/new/note.txt","content":"one\n"}`, "/out/new/note.txt"},
		{"write_file", `{"path":"/out/new/note.txt","content":"two\n","append":true}`, "/out/new/note.txt"},
		{"write_file", `{"path":"/logs/note.txt","content":"x"}`, "!is read-only"},
		{"read_file", `{"path":"/out/../agent.toml"}`, "!outside the folders"},
		{"read_file", `{"path":"/out/missing"}`, "!does not exist"},
	})
	for name, want := range map[string]string{"sales.csv": shiftJIS("支店,売上\r\n大阪府,表の百万円\r\n"), "new/note.txt": "one\ntwo\n"} {
		if got, err := os.ReadFile(filepath.Join(dir, "out", name)); string(got) != want {
			t.Errorf("%s holds %q: %v", name, got, err)
		}
	}
}

func TestFetchInTheSandbox(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a host that is not granted was reached") }))
	defer other.Close()
	routes := http.NewServeMux()
	answer := func(path, contentType, body string) {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		})
	}
	answer("/page", "text/html; charset=Shift_JIS", shiftJIS(`<script>x()</script><h1>天気</h1><p>See <a href="/more">more</a>.</p>`))
	answer("/chart", "image/png", smallPNG())
	answer("/long", "text/plain", strings.Repeat("A line of a long page.\n", 10_000))
	routes.Handle("/moved", http.RedirectHandler("/page", http.StatusFound))
	routes.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	routes.HandleFunc("POST /api", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s, key accepted: %t", r.Header.Get("Content-Type"), body, r.Header.Get("Authorization") == "Bearer the-api-key")
	})
	site := httptest.NewServer(routes)
	defer site.Close()

	get := func(url string) string { return fmt.Sprintf(`{"url":%q}`, url) }
	_, last := runToolSteps(t, fmt.Sprintf(`
[[plugin]]
source = "builtin:fetch"
allow = { hosts = [%q], secrets = [{ host = %[1]q, value = "Bearer the-api-key" }] }`, site.URL), nil, []toolStep{
		{"fetch", get(site.URL + "/page"), "# 天気\n\nSee [more](/more)."},
		{"fetch", get(site.URL + "/moved"), "# 天気"},
		{"fetch", get(site.URL + "/chart"), "(image)"},
		{"fetch", get(site.URL + "/long"), "more: offset="},
		{"fetch", `{"url":"` + site.URL + `/api","body":"[1]"}`, "application/json [1], key accepted: true"},
		{"fetch", get(site.URL + "/missing"), "!HTTP 404"},
		{"fetch", get(other.URL), "!hosts = ["},
		{"fetch", get(site.URL + "/away"), "!hosts = ["},
	})
	if bytes.Contains(last.Raw, []byte("the-api-key")) {
		t.Error("the model saw the key")
	}
}
