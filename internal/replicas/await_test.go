package replicas

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These run in simulated time.

func oneReplica() *Set[Pod] {
	return &Set[Pod]{Discover: func(context.Context) ([]Pod, error) { return []Pod{{IP: "a"}}, nil }}
}

func polled(poll func(context.Context) error) Test[Pod] {
	return Test[Pod]{Begin: func(Pod) Poll {
		return func(ctx context.Context, _ bool) (Seen, error) { return Seen{}, poll(ctx) }
	}}
}

func TestWaitsTakeTurnsAndAllSeeAChange(t *testing.T) {
	const changeAt = 20 * time.Second
	run := func(waits int) (polls int32, late time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			var count atomic.Int32
			var wg sync.WaitGroup
			set, start := oneReplica(), time.Now()
			for range waits {
				wg.Go(func() {
					set.Await(t.Context(), polled(func(context.Context) error {
						if count.Add(1); time.Since(start) < changeAt {
							return errors.New("not yet")
						}
						return nil
					}))
				})
				time.Sleep(7 * time.Millisecond)
			}
			wg.Wait()
			polls, late = count.Load(), time.Since(start)-changeAt
		})
		return polls, late
	}
	one, _ := run(1)
	if many, late := run(50); many > 3*one || late > longestTurn {
		t.Errorf("50 waits polled %d times, and one %d; the last ended %s late", many, one, late)
	}
}

func TestARecalledSuccessIsCheckedAgainBeforeATestPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Second)
		defer cancel()
		start, checks := time.Now(), 0
		report := oneReplica().Await(ctx, polled(func(ctx context.Context) error {
			err := Recall(ctx, "endpoints", func() error {
				if checks++; time.Since(start) > time.Second {
					return errors.New("the pod has gone")
				}
				return nil
			})
			if time.Since(start) < 5*time.Second {
				return errors.New("the probe fails")
			}
			return err
		}))[0]
		if report.Passed() || checks > 10 {
			t.Errorf("got %+v after %d checks", report, checks)
		}
	})
}

func TestChecksThatSucceedInDifferentRoundsPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		start := time.Now()
		report := oneReplica().Await(ctx, polled(func(ctx context.Context) error {
			check := func() error { time.Sleep(time.Millisecond); return nil }
			if _ = Recall(ctx, "early", check); time.Since(start) < 700*time.Millisecond {
				return errors.New("the second has no servers")
			}
			return Recall(ctx, "late", check)
		}))[0]
		if !report.Passed() {
			t.Errorf("got %+v", report)
		}
	})
}
