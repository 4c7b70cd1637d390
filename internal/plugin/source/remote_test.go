package source

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/test/registrytest"
)

const (
	moduleOne = wasmMagic + "\x01\x00\x00\x00one"
	moduleTwo = wasmMagic + "\x01\x00\x00\x00two"
)

func newResolver(t *testing.T) Resolver {
	return Resolver{CacheDir: t.TempDir(), Progress: func(string) {}}
}

func wantModule(t *testing.T, r Resolver, source, pin, want string) {
	t.Helper()
	module, err := r.Resolve(t.Context(), source, pin)
	if err != nil {
		t.Fatal(err)
	}
	if wasm, _ := module.Read(); string(wasm) != want || module.Digest != digestOf(wasm) {
		t.Fatalf("got %.40q with digest %s, want %.40q", wasm, module.Digest, want)
	}
}

func wantError(t *testing.T, r Resolver, source, pin, want string) error {
	t.Helper()
	_, err := r.Resolve(t.Context(), source, pin)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
	return err
}

// changingServer serves moduleOne until it is told otherwise.
func changingServer(t *testing.T) (*httptest.Server, *atomic.Value) {
	var content atomic.Value
	content.Store(moduleOne)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(content.Load().(string)))
	}))
	t.Cleanup(server.Close)
	return server, &content
}

func TestPinnedDownload(t *testing.T) {
	server, content := changingServer(t)
	r, pin := newResolver(t), digestOf([]byte(moduleOne))
	wantModule(t, r, server.URL, pin, moduleOne)

	if err := os.WriteFile(r.downloadFile(pin), []byte(moduleTwo), 0o600); err != nil {
		t.Fatal(err)
	}
	wantModule(t, r, server.URL, pin, moduleOne) // a damaged cache is filled again

	content.Store(moduleTwo)
	_ = wantError(t, newResolver(t), server.URL, pin, "not the pinned")
	if latest, err := r.Latest(t.Context(), server.URL); err != nil || latest.Digest != digestOf([]byte(moduleTwo)) {
		t.Errorf("Latest gives %s, %v", latest.Digest, err)
	}
	server.Close()
	wantModule(t, r, server.URL, pin, moduleOne)
}

func TestUnpinnedDownloadKeepsToTheFirst(t *testing.T) {
	server, content := changingServer(t)
	r := newResolver(t)
	wantModule(t, r, server.URL, "", moduleOne)
	content.Store(moduleTwo)
	if _, err := r.Latest(t.Context(), server.URL); err != nil {
		t.Fatal(err)
	}
	wantModule(t, r, server.URL, "", moduleOne)
}

func TestTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/latest" {
			http.Redirect(w, r, "/v1.wasm.gz", http.StatusFound)
			return
		}
		_, _ = w.Write([]byte(registrytest.Gzip(moduleOne)))
	}))
	defer server.Close()
	_ = wantError(t, newResolver(t), server.URL+"/latest", "", "certificate")

	standard := http.DefaultTransport
	defer func() { http.DefaultTransport = standard }()
	http.DefaultTransport = server.Client().Transport
	wantModule(t, newResolver(t), server.URL+"/latest", "", moduleOne)
}

func TestOnlyLoopbackMayBeUnencrypted(t *testing.T) {
	for address, allowed := range map[string]bool{"https://a.example": true, "http://localhost:1": true, "http://[::1]": true, "http://a.example": false} {
		u, _ := url.Parse(address)
		if err := newClient().CheckRedirect(&http.Request{URL: u}, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestFailedDownloads(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			_, _ = w.Write([]byte("<html>a module</html>"))
		case "/cut":
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write([]byte(moduleOne))
		case "/huge":
			w.Header().Set("Content-Length", "9000000000")
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"/page": "not a WebAssembly module", "/cut": "unexpected EOF", "/huge": "256 MiB", "/loop": "redirects", "/gone": "404 Not Found",
	} {
		source := strings.Replace(server.URL, "://", "://me:secret@", 1) + path + "?token=secret"
		if err := wantError(t, newResolver(t), source, "", want); strings.Contains(err.Error(), "secret") {
			t.Errorf("the error shows a secret: %v", err)
		}
	}
}

func TestUnpackStopsAtItsLimit(t *testing.T) {
	large := moduleOne + strings.Repeat("\x00", 100_000)
	for _, stream := range []string{large, registrytest.Gzip(large), registrytest.Gzip(registrytest.Tar("padding", large, "plugin.wasm", moduleOne))} {
		if _, _, err := unpack(strings.NewReader(stream), 10_000); !errors.Is(err, errTooLarge) {
			t.Errorf("%.8q: got %v", stream, err)
		}
	}
}
