package owntools

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnInterpreterThatCannotBeHadSaysHowToSupplyOne(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/other.wasm" {
			_, _ = w.Write([]byte("\x00asm\x01\x00\x00\x00"))
			return
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer mirror.Close()
	for runtime, want := range map[string][]string{
		mirror.URL + "/python.wasm": {"403", "AGENTHOST_PYTHON_WASM", "\n  runtime = \"./python.wasm\""},
		mirror.URL + "/other.wasm":  {"not the pinned e5dc5a39"},
		"./absent.wasm":             {"absent.wasm cannot run Python: no such file"},
		"./t.py":                    {"not a WASI build of the interpreter"},
	} {
		refused(t, "[[plugin]]\nsource = './t.py'\nruntime = '"+runtime+"'", files{"t.py": "def never_described(): pass"}, want...)
	}
}
