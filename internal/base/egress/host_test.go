package egress

import (
	"net/netip"
	"net/url"
	"testing"
)

// These tests compare strings and numbers; nothing is dialled.

func TestWhatAnEntryMatches(t *testing.T) {
	for _, c := range []struct {
		entry, url string
		want       bool
	}{
		{"api.example.com", "https://API.example.com.:443/x", true},
		{"api.example.com", "http://api.example.com", false},
		{"api.example.com", "https://api.example.com:8443", false},
		{"api.example.com", "https://api.example.com@other.example", false},
		{"api.example.com", "https://api.example.com.other.example", false},
		{"*.example.com", "https://a.b.example.com", true},
		{"*.example.com", "https://example.com", false},
		{"*.example.com", "https://badexample.com", false},
		{"*", "https://example.com", true},
		{"*", "http://example.com", false},
		{"localhost:8080", "http://localhost:8080", true},
		{"[::1]:8080", "http://[::1]:8080", true},
	} {
		host, err := ParseHost(c.entry)
		u, _ := url.Parse(c.url)
		if err != nil || host.matches(u) != c.want {
			t.Errorf("%s on %s: want %v (%v)", c.entry, c.url, c.want, err)
		}
		if suggested, err := ParseHost(EntryFor(u)); err != nil || !suggested.matches(u) {
			t.Errorf("the entry suggested for %s does not grant it (%v)", c.url, err)
		}
	}
	for _, entry := range []string{"", "ftp://example.com", "example.com/path", "me@example.com", "a.*.com", "example.com:0", "a b"} {
		if _, err := ParseHost(entry); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestWhichAddressesArePrivate(t *testing.T) {
	for want, addresses := range map[reach][]string{
		reachPublic:    {"203.0.113.7", "2001:db8::1", "64:ff9b::cb00:7107"},
		reachPrivate:   {"127.0.0.2", "::1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"},
		reachLinkLocal: {"169.254.1.1", "fe80::1%eth0", "0.0.0.0", "::", "224.0.0.1"},
	} {
		for _, address := range addresses {
			if got := reachNeeded(netip.MustParseAddr(address)); got != want {
				t.Errorf("%s: got %d, want %d", address, got, want)
			}
		}
	}
}
