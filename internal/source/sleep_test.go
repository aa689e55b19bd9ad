package source

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	stopped := errors.New("stopped")
	for _, d := range []time.Duration{-time.Second, 0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancelCause(t.Context())
			start := time.Now()
			var sleepers sync.WaitGroup
			for range 32 {
				sleepers.Go(func() {
					if err := Sleep(ctx, d); err != nil || time.Since(start) != max(d, 0) {
						t.Errorf("Sleep(%v) = %v after %v", d, err, time.Since(start))
					}
				})
			}
			sleepers.Wait()
			stop(stopped)
			for range 32 { // a select between two ready channels would choose at random
				if err := Sleep(ctx, d); !errors.Is(err, stopped) {
					t.Fatalf("Sleep(%v) = %v once its context had ended", d, err)
				}
			}
		})
	}
}
