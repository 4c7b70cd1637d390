package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASignalThatArrivesTwiceIsNotASecondOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, signal := context.WithCancel(t.Context())
		deadly := make(chan time.Time)
		afterEcho(ctx, func() { deadly <- time.Now() })
		signal()
		first := time.Now()
		if gap := (<-deadly).Sub(first); gap < 100*time.Millisecond || gap > time.Second {
			t.Errorf("a second signal kills after %s", gap)
		}
	})
}
