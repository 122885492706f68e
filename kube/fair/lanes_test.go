package fair

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestABusyLaneGivesWay(t *testing.T) {
	const width = 8
	for name, tc := range map[string]struct {
		// The other lane's request is open from before the calls begin, until after.
		before, after time.Duration
		least, most   time.Duration
	}{
		"alone":                     {0, 0, 2 * time.Millisecond, 2 * time.Millisecond},
		"beside a quick request":    {0, 30 * time.Millisecond, 32 * time.Millisecond, 35 * time.Millisecond},
		"beside a slow one":         {0, time.Minute, longestStop / 2, longestStop + 10*time.Millisecond},
		"beside one that must wait": {rightOfWayTime + step, time.Minute, 2 * time.Millisecond, 2 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var scheduler Scheduler
			busy, leave := scheduler.NewLane(width).Enter(t.Context())
			defer leave()
			time.Sleep(2 * rightOfWayTime)
			if tc.after > 0 {
				_, leave := scheduler.NewLane(width).Enter(t.Context())
				time.Sleep(tc.before)
				defer untilOrAfter(tc.after, leave)()
			}
			start := time.Now()
			var wg sync.WaitGroup
			for range 2 * width {
				wg.Go(func() {
					done, _ := Call(busy)
					defer done()
					time.Sleep(time.Millisecond)
				})
			}
			if wg.Wait(); time.Since(start) < tc.least || time.Since(start) > tc.most {
				t.Errorf("%s: the calls took %s of simulated time, want %s to %s", name, time.Since(start), tc.least, tc.most)
			}
		})
	}
}
