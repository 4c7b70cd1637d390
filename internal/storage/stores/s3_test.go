//go:build integration && unix

package stores

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/test/testservers"
)

func TestIntegrationS3(t *testing.T) {
	t.Parallel()
	location, env := testservers.S3(t)
	var prefixes atomic.Int32
	fresh := func(testing.TB) place { return place{fmt.Sprint(location, "/", prefixes.Add(1)), env} }
	// Besides the leases, SeaweedFS makes each loser of a race for one key sleep for seconds.
	idle := []string{"FrozenHolder", "KilledHolder", "ServerClock", "OneWinner", "Exclusion", "Update", "UpdatesFromProcesses", "WholeValues"}
	testBackEnd(t, fresh, placeTests{
		"Prefix": testPrefix, "LostReply": testLostReply, "IgnoredConditions": testIgnoredConditions,
		"ServerClock": testServerClock, "Close": testClose, "FrozenHolder": testFrozenHolder,
	}, idle...)
}

func BenchmarkS3(b *testing.B) {
	location, env := testservers.S3(b)
	benchmarkStore(b, place{location, env}.open(b))
}

// through returns the same place behind a proxy that alters the server's replies.
func (p place) through(t *testing.T, alter func(*http.Response)) place {
	target, err := url.Parse(p.env["AWS_ENDPOINT_URL_S3"])
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		alter(response)
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	p.env = maps.Clone(p.env)
	p.env["AWS_ENDPOINT_URL_S3"] = server.URL
	return p
}

func testPrefix(t *testing.T, p place) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(p.location, "s3://"), "/")
	put(t, place{p.location + "/", p.env}.open(t), "session_s/session.json", "{}")
	wantValue(t, place{"s3://" + bucket, p.env}.open(t), prefix+"/session_s/session.json", "{}")
	wantText(t, errOf(place{"s3://no-such-bucket", p.env}.open(t).Get(t.Context(), "key")), "NoSuchBucket")
}

func testLostReply(t *testing.T, p place) {
	direct := p.open(t)
	var lose, overtake atomic.Bool
	s := p.through(t, func(response *http.Response) {
		if response.Request.Method == http.MethodPut && lose.Swap(false) {
			response.StatusCode = http.StatusBadGateway
			if overtake.Load() {
				wantErr(t, Update(t.Context(), direct, "count", increment), nil)
			}
		}
	}).open(t)
	for _, want := range []string{"1", "2"} {
		lose.Store(true)
		must(t, Update(t.Context(), s, "count", increment))
		wantValue(t, direct, "count", want)
	}
	lose.Store(true)
	overtake.Store(true)
	wantText(t, Update(t.Context(), s, "count", increment), "may or may not")
	wantValue(t, direct, "count", "4")

	// Here the reply that is lost is a refusal, and the rival's write shows so.
	stale := store.PutOptions{IfVersion: put(t, direct, "count", "old")}
	must(t, errOf(direct.Put(t.Context(), "count", []byte("rival"), stale)))
	lose.Store(true)
	overtake.Store(false)
	wantErr(t, errOf(s.Put(t.Context(), "count", []byte("ours"), stale)), store.ErrConflict)
}

func testIgnoredConditions(t *testing.T, p place) {
	s := p.through(t, func(response *http.Response) {
		if response.StatusCode == http.StatusPreconditionFailed {
			response.StatusCode, response.Body, response.ContentLength = http.StatusOK, http.NoBody, 0
			response.Header.Del("Content-Length")
		}
	}).open(t)
	wantText(t, errOf(s.Lock(t.Context(), "lock")), "ignores If-None-Match")
}

// A server whose clock is minutes behind ours makes no lease look expired. One
// whose clock jumps ahead does, and the holder learns so at its next renewal.
func testServerClock(t *testing.T, p place) {
	shifted := func(by time.Duration, headers ...string) store.Store {
		return p.through(t, func(response *http.Response) {
			for _, header := range headers {
				if at, err := http.ParseTime(response.Header.Get(header)); err == nil {
					response.Header.Set(header, at.Add(by).Format(http.TimeFormat))
				}
			}
		}).open(t)
	}
	first := mustLock(t, p.open(t), "lock")
	wantErr(t, errOf(shifted(-3*time.Minute, "Date", "Last-Modified").Lock(t.Context(), "lock")), store.ErrLocked)

	second := mustLock(t, shifted(time.Minute, "Date"), "lock")
	for deadline := time.Now().Add(time.Minute); first.Delete(t.Context(), "key") == nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	wantLost(t, first, "key")
	must(t, first.Unlock(t.Context()))
	wantErr(t, errOf(p.open(t).Lock(t.Context(), "lock")), store.ErrLocked)
	put(t, second, "key", "new")
}
