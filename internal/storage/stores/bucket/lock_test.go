package bucket

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/agenthost/agenthost/host/store"
)

// slowStarter is a server that accepts everything, and is slow the first time.
type slowStarter struct{ started atomic.Bool }

func (s *slowStarter) Do(request *http.Request) (*http.Response, error) {
	if !s.started.Swap(true) {
		time.Sleep(lease - time.Second)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Etag": {`"1"`}}, Body: http.NoBody, Request: request}, nil
}

func TestALockThatWasGrantedSlowlyIsRenewedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: new("http://127.0.0.1"), HTTPClient: &slowStarter{}})
		s := &Store{bucket: "bucket", lease: lease, client: func() (*s3.Client, error) { return client, nil }}
		s.conditionsWork.Store(true)
		defer s.Close()
		held, err := s.Lock(t.Context(), "lock")
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(lease)
		if _, err := held.Put(t.Context(), "key", nil, store.PutOptions{}); err != nil {
			t.Error(err)
		}
	})
}
