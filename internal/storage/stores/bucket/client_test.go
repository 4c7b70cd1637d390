package bucket

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agenthost/agenthost/host/store"
	"github.com/agenthost/agenthost/test/modeltest"
)

func TestABucketIsFoundInItsRegion(t *testing.T) {
	var redirects atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/s3/") {
			redirects.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			w.WriteHeader(http.StatusMovedPermanently)
			_, _ = io.WriteString(w, "<Error><Code>PermanentRedirect</Code></Error>")
			return
		}
		w.Header().Set("ETag", r.URL.Path+"="+string(body))
	}))
	defer server.Close()
	env := modeltest.Lookup(modeltest.AWSEnv(server.URL))
	for location, want := range map[string]int32{"s3://bucket/a": 1, "s3://bucket/a?region=eu-west-3": 0} {
		redirects.Store(0)
		s, err := New(location, env)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, err := s.Put(t.Context(), "key", []byte("data"), store.PutOptions{}); got != "/bucket/a/key=data" || redirects.Load() != want {
				t.Errorf("%s: %q, %v, after %d redirects", location, got, err, redirects.Load())
			}
		}
	}
	if _, err := New("s3://bucket?region=a&profil=b", env); err == nil {
		t.Error("a misspelt setting was taken")
	}
}
