package server

import (
	"cmp"
	"embed"
	"net/http"
	"path"

	"github.com/agenthost/agenthost/internal/base/browser"
)

//go:embed page/*.html page/*.js page/*.css page/*.svg
var page embed.FS

//go:embed openapi.yaml
var spec []byte

// pagePolicy is the second line of defence: the page itself never makes markup
// from text. Images are blobs that it has fetched from the API.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func servePage(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(r.PathValue("file"), "index.html")
	data, err := page.ReadFile("page/" + name)
	if err != nil {
		return noRoute(r)
	}
	// The system's table of types is not to be relied on for modules.
	kind := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}[path.Ext(name)]
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-DNS-Prefetch-Control", "off")
	writeBody(w, http.StatusOK, kind+"; charset=utf-8", data)
	return nil
}

func serveSpec(w http.ResponseWriter, _ *http.Request) error {
	writeBody(w, http.StatusOK, "application/yaml", spec)
	return nil
}

// OpenInBrowser shows the page in the desktop's browser, or logs where it is.
func (s *Server) OpenInBrowser() {
	if err := browser.Open(s.URL()); err != nil {
		s.log.Info("no browser could be started, so open the page yourself", "url", s.URL(), "error", err)
	}
}
