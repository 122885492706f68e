package replicas

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

const (
	// roundTime is how long replicas are polled before they are looked up again.
	roundTime = 500 * time.Millisecond
	// roundSize keeps a round short, so that a long list of tests passes bit by bit.
	roundSize = 200
	// pollsAtOnce is how many questions one wait puts to one replica at a time.
	pollsAtOnce = 8
)

// waiting is one test of a wait.
type waiting[R any] struct {
	Test[R]
	report *Report
	// verdict is what the replicas named in by said in the last round, if that needs no other round.
	verdict Report
	by      []string
	// blocked is the end of the last round that was not blocked, or else of the first.
	blocked time.Time
}

// Await runs each test until every replica passes it within one round and a fresh look-up
// shows no other replica, or until its patience or ctx ends. The tests share the rounds and the look-ups.
func (s *Set[R]) Await(ctx context.Context, tests ...Test[R]) []Report {
	start := time.Now()
	reports, open := make([]Report, len(tests)), make([]*waiting[R], len(tests))
	for i, test := range tests {
		reports[i].Detail = s.Proxy + " was not asked in time"
		open[i] = &waiting[R]{Test: test, report: &reports[i]}
	}
	for len(open) > 0 && ctx.Err() == nil {
		replicas, err := s.Ready(ctx)
		if err == nil {
			open = slices.DeleteFunc(open, func(w *waiting[R]) bool { return w.conclude(names(replicas)) })
			due := min(len(open), roundSize)
			s.round(ctx, replicas, open[:due], start)
			open = slices.Concat(open[due:], open[:due])
		} else if ctx.Err() == nil {
			for _, w := range open {
				*w.report, w.by = Report{Detail: err.Error()}, nil
			}
			pause(ctx, roundTime)
		}
	}
	return reports
}

func names[R fmt.Stringer](replicas []R) []string {
	all := make([]string, len(replicas))
	for i, r := range replicas {
		all[i] = r.String()
	}
	return all
}

// conclude ends a test whose verdict covers all the replicas that there are now.
func (w *waiting[R]) conclude(now []string) bool {
	if slices.ContainsFunc(now, func(name string) bool { return !slices.Contains(w.by, name) }) {
		return false
	}
	if *w.report = w.verdict; w.verdict.Passed() {
		w.report.Replicas = route.Replicas{Confirmed: len(now), Total: len(now)}
	}
	return true
}

// outOfPatience notes how a round went, and reports whether the test has been blocked for long enough.
func (w *waiting[R]) outOfPatience(outcome Report) bool {
	if !outcome.Blocked || w.blocked.IsZero() {
		w.blocked = time.Now()
	}
	return outcome.Blocked && time.Since(w.blocked) >= w.Patience
}

func (s *Set[R]) round(ctx context.Context, replicas []R, due []*waiting[R], start time.Time) {
	end := time.Now().Add(roundTime)
	slots := make([]chan struct{}, len(replicas))
	for i := range slots {
		slots[i] = make(chan struct{}, pollsAtOnce)
	}
	var wg sync.WaitGroup
	for _, w := range due {
		wg.Go(func() {
			outcome := s.Ask(replicas, func(i int, r R) (Seen, error) {
				return s.repeat(ctx, limited(w.Begin(r), slots[i]), w.Patience > 0, len(due), start, end)
			})
			if w.verdict, w.by = outcome, nil; outcome.Passed() || w.outOfPatience(outcome) {
				w.by = names(replicas)
			}
			if outcome.Passed() { // should the next look-up fail, this must not read as success
				outcome = Report{Detail: s.Proxy + "'s replicas could not be looked up again in time"}
			}
			// A round that ctx cut short says less than the one before it.
			if ctx.Err() == nil || w.report.Total == 0 {
				*w.report = outcome
			}
		})
	}
	wg.Wait()
}

func limited(poll Poll, slots chan struct{}) Poll {
	return func(ctx context.Context, last bool) (Seen, error) {
		slots <- struct{}{}
		defer func() { <-slots }()
		return poll(ctx, last)
	}
}

// repeat polls until a verdict or the end of the round. The pause is a share of
// the time waited, or of the last wait, so that polling adds a few percent at
// most and spares a busy proxy. It grows with the number of tests in the round.
func (s *Set[R]) repeat(ctx context.Context, poll Poll, patient bool, tests int, start, end time.Time) (Seen, error) {
	var before error
	for {
		last := time.Now().After(end)
		seen, err := poll(ctx, last)
		if err == nil && before != nil {
			s.lately.Store(int64(time.Since(start)))
		}
		if err != nil && before != nil && ctx.Err() != nil {
			return seen, before
		}
		share := max(time.Since(start), time.Duration(s.lately.Load())) / 12
		rest := min(max(share, time.Millisecond), cmp.Or(s.LongestPause, 50*time.Millisecond)) * time.Duration(tests)
		if err == nil || (IsBlocked(err) && !patient) || last || !pause(ctx, min(rest, roundTime)) {
			return seen, err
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
