package lanes

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestABusyLaneGivesWay(t *testing.T) {
	for name, tc := range map[string]struct {
		otherIsOpen time.Duration
		want        time.Duration
	}{
		"alone":                     {0, 2 * time.Millisecond},
		"beside a new request":      {time.Millisecond, 2 * width * time.Millisecond},
		"beside one that must wait": {2 * rightOfWayTime, 2 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var road Road
			busy, leave := road.NewLane().Enter(t.Context())
			defer leave()
			time.Sleep(2 * rightOfWayTime)
			if tc.otherIsOpen > 0 {
				_, leave := road.NewLane().Enter(t.Context())
				defer leave()
				time.Sleep(tc.otherIsOpen)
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
			if wg.Wait(); time.Since(start) != tc.want {
				t.Errorf("%s: the calls took %s of simulated time, want %s", name, time.Since(start), tc.want)
			}
		})
	}
}
