package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard decides who may speak to the server.
type guard struct {
	token    string
	loopback bool
	hosts    []string
	origins  []string
}

func newGuard(options Options, loopback bool) (guard, error) {
	g := guard{token: options.Token, loopback: loopback}
	if !loopback && g.token == "" {
		return g, fmt.Errorf("other machines can reach %s, so it needs a token: set AGENTHOST_TOKEN, or listen on 127.0.0.1", options.Addr)
	}
	if strings.ContainsFunc(g.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return g, errors.New("the token must be printable ASCII, without spaces or line breaks")
	}
	for _, name := range options.AllowHosts {
		if name == "" || strings.ContainsAny(name, "/* ") {
			return g, fmt.Errorf("--allow-host %q: write a host name alone, as in agents.example.com", name)
		}
		g.hosts = append(g.hosts, hostName(name))
	}
	var err error
	g.origins, err = parseOrigins(options.AllowOrigins, g.token != "")
	return g, err
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// checkHost keeps out a site that points its own name at this machine.
func (g guard) checkHost(r *http.Request) error {
	name := hostName(r.Host)
	ip, err := netip.ParseAddr(name)
	switch {
	case name == "localhost", slices.Contains(g.hosts, name):
	case err == nil && (ip.IsLoopback() || !g.loopback):
	case !g.loopback && g.hosts == nil: // its names are unknown, and such a site lacks the token
	default:
		return refuse(http.StatusForbidden, "this server does not answer to the host %.80q; --allow-host adds a name", name)
	}
	return nil
}

// checkOrigin keeps out requests that another site has a browser send.
func (g guard) checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	if g.allows(origin) {
		return nil
	}
	if origin != "" && !g.isOurs(origin, r.Host) {
		return refuse(http.StatusForbidden, "requests from the origin %.80q are refused; --allow-origin lets a site in", origin)
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return refuse(http.StatusForbidden, "requests from other sites are refused")
	}
	return nil
}

func (g guard) isOurs(origin, host string) bool {
	from, err := url.Parse(origin)
	if err != nil || from.Host == "" {
		return false
	}
	// A proxy may pass on the server's own address as Host.
	return strings.EqualFold(from.Host, host) || from.Port() == "" && slices.Contains(g.hosts, hostName(from.Host))
}

func (g guard) checkToken(r *http.Request) error {
	if g.token == "" {
		return nil
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return refuse(http.StatusUnauthorized, "this server needs its token: send the header Authorization: Bearer TOKEN")
	}
	// Digests, so that the time taken does not tell the length either.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(g.token))
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return refuse(http.StatusUnauthorized, "the token is wrong")
	}
	return nil
}
