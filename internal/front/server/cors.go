package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const anyOrigin = "*"

// parseOrigins spells each origin as a browser does.
func parseOrigins(given []string, hasToken bool) (origins []string, _ error) {
	for _, origin := range given {
		if origin == anyOrigin && !hasToken {
			return nil, errors.New("--allow-origin '*' lets every site use the agent, so it needs a token: set AGENTHOST_TOKEN, or name the origin")
		}
		spelled := strings.ToLower(strings.TrimSuffix(origin, "/"))
		u, err := url.Parse(spelled)
		switch {
		case origin == anyOrigin:
		case err != nil || u.Hostname() == "" || spelled != u.Scheme+"://"+u.Host || strings.Contains(spelled, "*"):
			return nil, fmt.Errorf("--allow-origin %q: write a scheme, a host and any port, with no path or wildcard, as in http://localhost:3000", origin)
		case u.Scheme == "https" && u.Port() == "443", u.Scheme == "http" && u.Port() == "80":
			spelled = strings.TrimSuffix(spelled, ":"+u.Port())
		}
		origins = append(origins, spelled)
	}
	return origins, nil
}

func (g guard) allows(origin string) bool {
	return origin != "" && (slices.Contains(g.origins, origin) || slices.Contains(g.origins, anyOrigin))
}

// share lets a page of an allowed origin read the response. If the request only
// asks whether it may, which a browser does without the token, share answers it.
func (g guard) share(w http.ResponseWriter, r *http.Request) (answered bool) {
	header, origin := w.Header(), r.Header.Get("Origin")
	if g.origins != nil {
		header.Add("Vary", "Origin")
	}
	if !g.allows(origin) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Retry-After, Content-Disposition, WWW-Authenticate, "+shouldRetryHeader)
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, PATCH, DELETE")
	header.Set("Access-Control-Allow-Headers", strings.Join(r.Header.Values("Access-Control-Request-Headers"), ", "))
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
