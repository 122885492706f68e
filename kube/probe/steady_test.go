package probe

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatOnlyAThoroughLookShowsBecomesSteadyToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		check := Polling(func(_ context.Context, _ Replica, thorough bool) (Seen, error) {
			return Seen{}, map[bool]error{false: errors.New("was asked on one listener")}[thorough]
		})
		if report := oneReplica(nil).AwaitCheck(ctx, func(*Confirmation) Check {
			return Steady(check, func(context.Context) time.Duration { return LingerTime }, nil)
		}); !report.Passed() {
			t.Error(report.Detail)
		}
	})
}

func TestAReplicaWithOldWorkers(t *testing.T) {
	const reload = time.Second
	old := errors.New("has the old table")
	for name, c := range map[string]struct {
		linger, overlap time.Duration
		fault           error
		// inARow is how many answers the new workers give, before the old ones give as many.
		inARow int
	}{
		"they answer in turn":                      {LingerTime, 100 * time.Millisecond, old, 1},
		"the new ones take all for a while":        {LingerTime, 250 * time.Millisecond, old, 1000},
		"they outlast the time, and show it":       {LingerTime, 2 * time.Second, old, 1},
		"an old one looks like a neighbour's rule": {LingerTime, 100 * time.Millisecond, Blocked(old), 0},
		"there are none":                           {0, 0, old, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			start, asked := time.Now(), 0
			ask := func(context.Context, Replica) error {
				switch now := time.Since(start); {
				case now < reload:
					return old
				case now < reload+c.overlap:
					if asked++; c.inARow == 0 || (asked-1)/c.inARow%2 == 1 {
						return c.fault
					}
				}
				return nil
			}
			check := Polling(func(ctx context.Context, r Replica, _ bool) (Seen, error) { return Seen{}, ask(ctx, r) })
			report := oneReplica(nil).AwaitCheck(ctx, func(*Confirmation) Check {
				return Steady(check, func(context.Context) time.Duration { return c.linger }, ask)
			})
			if late := time.Since(start) - reload - c.overlap; !report.Passed() || late < 0 || late > 2*c.linger+100*time.Millisecond {
				t.Errorf("%s: %s after the old workers had gone, got %+v", name, late, report)
			}
		})
	}
}
