package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAConfigIsShownWithoutSecrets(t *testing.T) {
	t.Setenv("PRIVATE", "sesame")
	file := filepath.Join(t.TempDir(), "agent.toml")
	if err := os.WriteFile(file, []byte(`[[plugin]]
source = "./a.wasm"
[plugin.config]
max_tokens = 5
place = "at ${PRIVATE}"
apiKey = "sesame"
token = "Bearer ${PRIVATE}"
password = 1234
urls = ["https://e.test/a", "postgres://u:sesame@db/x", "https://e.test/?sig=sesame"]
auth = { user = "sesame", on = true }
note = "sk-sesamesesame"
`), 0o666); err != nil {
		t.Fatal(err)
	}
	cfg, err := Load(Options{File: file, NoModel: true})
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"apiKey":"(hidden)","auth":{"on":true,"user":"(hidden)"},"max_tokens":5,"note":"(hidden)","password":"(hidden)",` +
		`"place":"at ${PRIVATE}","token":"Bearer ${PRIVATE}","urls":["https://e.test/a","(hidden)","(hidden)"]}`
	if got := string(cfg.Plugins[0].ShownConfig()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
