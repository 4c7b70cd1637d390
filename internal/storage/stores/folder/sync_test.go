package folder

import (
	"errors"
	"runtime"
	"sync"
	"testing"
)

func TestASharedSyncCoversOnlyThoseWhoJoinedBeforeItBegan(t *testing.T) {
	var group syncGroup
	var mu sync.Mutex
	written, durable := 0, 0
	var writers sync.WaitGroup
	for range 200 {
		writers.Go(func() {
			mu.Lock()
			written++
			mine := written
			mu.Unlock()
			err := group.join(func() error {
				mu.Lock()
				covered := written
				mu.Unlock()
				runtime.Gosched()
				mu.Lock()
				defer mu.Unlock()
				durable = covered
				return errors.ErrUnsupported
			})
			mu.Lock()
			defer mu.Unlock()
			if durable < mine || !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("write %d returned %v with %d durable", mine, err, durable)
			}
		})
	}
	writers.Wait()
}
