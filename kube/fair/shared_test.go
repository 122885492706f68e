package fair

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareTheNextReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Readings
		var readings atomic.Int32
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				called := time.Now()
				began, _ := Shared(t.Context(), &g, "read", "key", func(context.Context) (time.Time, error) {
					readings.Add(1)
					defer time.Sleep(100 * time.Millisecond)
					return time.Now(), nil
				})
				if began.Before(called) {
					t.Errorf("a caller got a reading from %s before its call", called.Sub(began))
				}
			})
			time.Sleep(time.Millisecond)
		}
		if wg.Wait(); readings.Load() != 2 || len(g.latest) != 0 {
			t.Errorf("%d readings were made, and %d are kept", readings.Load(), len(g.latest))
		}
	})
}

func TestAReadingThatHangsEndsWithItsCallersAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Readings
		ctx, hangUp := context.WithCancel(t.Context())
		first := make(chan error)
		go func() {
			_, err := Shared(ctx, &g, "read", "key", func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() })
			first <- err
		}()
		synctest.Wait()
		if got, _ := Shared(t.Context(), &g, "read", "key", func(context.Context) (int, error) { return 7, nil }); got != 7 {
			t.Errorf("got %d", got)
		}
		if hangUp(); !errors.Is(<-first, context.Canceled) {
			t.Error("the first caller got no error")
		}
	})
}
