package traefik

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// roundTime is how long replicas are polled before they are looked up again.
	roundTime = 500 * time.Millisecond
	// roundSize keeps a round short, so that a long list of tests passes bit by bit.
	roundSize = 200
	// pollsAtOnce is how many questions one wait puts to one replica at a time.
	pollsAtOnce = 8
)

// Await runs a test until every replica passes it within one round and a fresh
// look-up shows no other replica, or until ctx ends.
func (f *Fleet) Await(ctx context.Context, test Test) Report { return f.AwaitAll(ctx, []Test{test})[0] }

// trial is one test of a wait.
type trial struct {
	test     Test
	report   *Report
	passedOn []Replica // in its last round; nil unless that was all of them
}

// AwaitAll is Await for many tests, which share the rounds and the look-ups.
func (f *Fleet) AwaitAll(ctx context.Context, tests []Test) []Report {
	start := time.Now()
	reports, open := make([]Report, len(tests)), make([]*trial, len(tests))
	for i, test := range tests {
		reports[i].Detail = "Traefik was not asked in time"
		open[i] = &trial{test: test, report: &reports[i]}
	}
	for len(open) > 0 && ctx.Err() == nil {
		replicas, err := f.Replicas(ctx)
		if err == nil {
			open = slices.DeleteFunc(open, func(t *trial) bool { return t.conclude(replicas) })
			due := min(len(open), roundSize)
			f.round(ctx, replicas, open[:due], start)
			open = slices.Concat(open[due:], open[:due])
		} else if ctx.Err() == nil {
			for _, t := range open {
				*t.report, t.passedOn = Report{Detail: err.Error()}, nil
			}
			pause(ctx, roundTime)
		}
	}
	return reports
}

// conclude reports success if the trial has passed on all the replicas that there are now.
func (t *trial) conclude(replicas []Replica) bool {
	if slices.ContainsFunc(replicas, func(r Replica) bool { return !slices.Contains(t.passedOn, r) }) {
		return false
	}
	*t.report = report(replicas, make([]error, len(replicas)))
	return true
}

func (f *Fleet) round(ctx context.Context, replicas []Replica, trials []*trial, start time.Time) {
	end := time.Now().Add(roundTime)
	slots := make([]chan struct{}, len(replicas))
	for i := range slots {
		slots[i] = make(chan struct{}, pollsAtOnce)
	}
	var wg sync.WaitGroup
	for _, t := range trials {
		wg.Go(func() {
			outcome := report(replicas, each(replicas, func(i int, r Replica) error {
				return f.repeat(ctx, limited(t.test(r), slots[i]), len(trials), start, end)
			}))
			t.passedOn = nil
			if outcome.Passed() {
				// Should the next look-up fail, this must not read as success.
				t.passedOn, outcome = replicas, Report{Detail: "Traefik's replicas could not be looked up again in time"}
			}
			// A round that ctx cut short says less than the one before it.
			if ctx.Err() == nil || t.report.Total == 0 {
				*t.report = outcome
			}
		})
	}
	wg.Wait()
}

func limited(poll Poll, slots chan struct{}) Poll {
	return func(ctx context.Context, last bool) error {
		slots <- struct{}{}
		defer func() { <-slots }()
		return poll(ctx, last)
	}
}

// repeat polls until success or the end of the round. The pause is a share of
// the time waited, or of the last wait, so that polling adds a few percent at
// most and spares a busy Traefik. It grows with the number of tests in the round.
func (f *Fleet) repeat(ctx context.Context, poll Poll, tests int, start, end time.Time) error {
	var before error
	for {
		last := time.Now().After(end)
		err := poll(ctx, last)
		if err == nil && before != nil {
			f.lately.Store(int64(time.Since(start)))
		}
		if err != nil && before != nil && ctx.Err() != nil {
			return before
		}
		share := max(time.Since(start), time.Duration(f.lately.Load())) / 12
		rest := min(max(share, time.Millisecond), 50*time.Millisecond) * time.Duration(tests)
		if err == nil || last || !pause(ctx, min(rest, roundTime)) {
			return err
		}
		before = err
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
