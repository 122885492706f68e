package fair

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatOutlastsAFailedReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Cache[string, int]
		var lastGood LastGood[string, int]
		for i, step := range []struct {
			after           time.Duration
			source          int // 0 fails
			cache, lastGood string
		}{
			{0, 0, "0 down", "0 down"},
			{0, 1, "1 <nil>", "0 down"},
			{2 * time.Second, 2, "1 <nil>", "2 <nil>"},
			{time.Hour, 0, "0 down", "2 <nil>"},
			{2 * time.Second, 3, "3 <nil>", "3 <nil>"},
		} {
			time.Sleep(step.after)
			read := func(context.Context) (int, error) {
				if step.source == 0 {
					return 0, errors.New("down")
				}
				return step.source, nil
			}
			got := fmt.Sprint(cache.Load(t.Context(), "read", "key", time.Minute, read))
			if last := fmt.Sprint(lastGood.Load(t.Context(), "key", time.Minute, read)); got != step.cache || last != step.lastGood {
				t.Errorf("step %d: got %s and %s", i, got, last)
			}
		}
	})
}
