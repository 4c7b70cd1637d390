// Package egress makes a guest's HTTP requests, to the hosts that it was
// granted and nowhere else.
package egress

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Host is one entry of allow.hosts.
type Host struct {
	schemes []string
	name    string // a name, an IP address, "*.suffix" or "*"
	port    string // "" is the scheme's default
}

// ParseHost reads [http://|https://]NAME[:PORT], where NAME may be "*" or start
// with "*.". Without a scheme it means https, and for loopback http too.
func ParseHost(entry string) (Host, error) {
	bad := func(why string) (Host, error) {
		return Host{}, fmt.Errorf(`host %q %s; write it like "api.example.com", "*.example.com" or "http://127.0.0.1:8080"`, entry, why)
	}
	text := entry
	if !strings.Contains(entry, "://") {
		text = "https://" + entry
	}
	u, err := url.Parse(text)
	if err != nil {
		return bad("is not a host")
	}
	h := Host{schemes: []string{u.Scheme}, name: hostName(u), port: u.Port()}
	address, err := netip.ParseAddr(h.name)
	switch {
	case defaultPort(u.Scheme) == "":
		return bad("has a scheme other than http or https")
	case u.User != nil || strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#"):
		return bad("has more than a scheme, name and port")
	case err != nil && h.name != "*" && !isDomain(strings.TrimPrefix(h.name, "*.")):
		return bad("has no valid name")
	}
	if n, err := strconv.ParseUint(h.port, 10, 16); h.port != "" && (err != nil || n == 0) {
		return bad("has no valid port")
	}
	if text != entry && (h.name == "localhost" || address.IsLoopback()) {
		h.schemes = append(h.schemes, "http")
	}
	return h, nil
}

func isDomain(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	return !slices.ContainsFunc(strings.Split(name, "."), func(label string) bool {
		return label == "" || strings.Trim(label, letters) != ""
	})
}

func hostName(u *url.URL) string {
	// Only ASCII is lowered: Unicode's rules differ from those of DNS names.
	return strings.TrimSuffix(strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, u.Hostname()), ".")
}

func defaultPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	}
	return ""
}

func (h Host) matches(u *url.URL) bool {
	port := defaultPort(u.Scheme)
	if !slices.Contains(h.schemes, u.Scheme) || cmp.Or(h.port, port) != cmp.Or(u.Port(), port) {
		return false
	}
	if suffix, wild := strings.CutPrefix(h.name, "*"); wild {
		return strings.HasSuffix(hostName(u), suffix)
	}
	return hostName(u) == h.name
}

// reach is how far into the local network a grant goes.
type reach int

const (
	reachNothing   reach = iota
	reachPublic          // a wildcard
	reachPrivate         // a name, which may be an intranet's
	reachLinkLocal       // an IP address; cloud metadata services are link-local
)

func (h Host) reach() reach {
	if strings.HasPrefix(h.name, "*") {
		return reachPublic
	}
	if _, err := netip.ParseAddr(h.name); err != nil {
		return reachPrivate
	}
	return reachLinkLocal
}

// reachNeeded classifies an address that is about to be dialled.
func reachNeeded(address netip.Addr) reach {
	address = address.Unmap().WithZone("")
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(address) })
	}
	bytes := address.As16()
	switch {
	case within("64:ff9b::/96"): // NAT64
		return reachNeeded(netip.AddrFrom4([4]byte(bytes[12:])))
	case within("2002::/16"): // 6to4
		return reachNeeded(netip.AddrFrom4([4]byte(bytes[2:])))
	case address.IsLoopback():
		return reachPrivate
	case !address.IsGlobalUnicast(), within("fd00:ec2::/32", "100.100.100.200/32", "168.63.129.16/32"): // metadata outside link-local
		return reachLinkLocal
	case address.IsPrivate(), address.Is6() && !within("2000::/3"),
		within("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "2001::/32"):
		return reachPrivate
	}
	return reachPublic
}

// EntryFor returns the allow.hosts entry that grants u.
func EntryFor(u *url.URL) string {
	entry := hostName(u)
	if port := u.Port(); port != "" && port != defaultPort(u.Scheme) {
		entry = net.JoinHostPort(entry, port)
	} else if strings.Contains(entry, ":") {
		entry = "[" + entry + "]"
	}
	if u.Scheme == "http" {
		return "http://" + entry
	}
	return entry
}

// Covers reports whether grants reach the host of an entry, however either is spelled.
func Covers(grants []string, entry string) bool {
	needed, err := ParseHost(entry)
	return slices.ContainsFunc(grants, func(grant string) bool {
		h, grantErr := ParseHost(grant)
		return grant == entry || err == nil && grantErr == nil && !slices.ContainsFunc(needed.schemes, func(scheme string) bool {
			return !h.matches(&url.URL{Scheme: scheme, Host: net.JoinHostPort(needed.name, needed.port)})
		})
	})
}
