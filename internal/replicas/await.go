package replicas

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/lanes"
)

const (
	// roundTime is how long a test is polled on the replicas that fail it, before all are asked again.
	roundTime = 500 * time.Millisecond
	// lookUpEvery is how often the replicas are looked up while no test has a verdict.
	lookUpEvery = time.Second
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
	memory  memory
	// faults holds what each replica that fails the test said last, by its name.
	faults sync.Map
}

// Await runs each test until every replica passes it within one round and a fresh look-up
// shows no other replica, or until its patience or ctx ends. The tests share the rounds and the look-ups.
func (s *Set[R]) Await(ctx context.Context, tests ...Test[R]) []Report {
	pace, leave := s.join(ctx)
	defer leave()
	reports, open := make([]Report, len(tests)), make([]*waiting[R], len(tests))
	for i, test := range tests {
		reports[i].Detail = s.Proxy + " was not asked in time"
		open[i] = &waiting[R]{Test: test, report: &reports[i]}
	}
	for len(open) > 0 && ctx.Err() == nil {
		replicas, err := s.Ready(ctx)
		if err == nil {
			open = s.rounds(ctx, pace, replicas, slices.DeleteFunc(open, func(w *waiting[R]) bool { return w.conclude(names(replicas)) }))
		} else if ctx.Err() == nil {
			for _, w := range open {
				*w.report, w.by = Report{Detail: err.Error()}, nil
			}
			sleep(ctx, min(max(time.Since(pace.start), roundTime), lookUpEvery), nil)
		}
	}
	return reports
}

// rounds polls until the replicas have to be looked up again, and returns the tests in the order in which they are due.
func (s *Set[R]) rounds(ctx context.Context, pace pace, replicas []R, open []*waiting[R]) []*waiting[R] {
	for start := time.Now(); len(open) > 0 && ctx.Err() == nil && time.Since(start) < lookUpEvery; {
		due := open[:min(len(open), roundSize)]
		s.round(ctx, pace, replicas, due)
		if open = slices.Concat(open[len(due):], due); slices.ContainsFunc(due, func(w *waiting[R]) bool { return w.by != nil }) {
			break
		}
	}
	return open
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

// outOfPatience notes how a round went, and reports whether the test is hopeless, or has been blocked for long enough.
func (w *waiting[R]) outOfPatience(outcome Report) bool {
	if !outcome.Blocked || w.blocked.IsZero() {
		w.blocked = time.Now()
	}
	return outcome.hopeless || (outcome.Blocked && time.Since(w.blocked) >= w.Patience)
}

func (s *Set[R]) round(ctx context.Context, pace pace, replicas []R, due []*waiting[R]) {
	began := time.Now()
	slots := make([]chan struct{}, len(replicas))
	for i := range slots {
		slots[i] = make(chan struct{}, pollsAtOnce)
	}
	var wg sync.WaitGroup
	for _, w := range due {
		wg.Go(func() {
			ctx := context.WithValue(ctx, memoryKey{}, &w.memory)
			outcome := s.Ask(replicas, func(i int, r R) (Seen, error) {
				return s.repeat(ctx, pace, w, r, limited(w.Begin(r), slots[i]), len(due), began.Add(roundTime))
			})
			if w.verdict, w.by = outcome, nil; (outcome.Passed() && !w.memory.forgetIfStale(began)) || w.outOfPatience(outcome) {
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
		lanes.GiveWay(ctx)
		return poll(ctx, last)
	}
}

// repeat polls one replica until a verdict or the end of the round.
func (s *Set[R]) repeat(ctx context.Context, pace pace, w *waiting[R], r R, poll Poll, tests int, end time.Time) (Seen, error) {
	for {
		stored, _ := w.faults.LoadAndDelete(r.String())
		before, _ := stored.(error)
		if before != nil && !pace.pause(ctx, tests) {
			return Seen{}, before
		}
		last := time.Now().After(end)
		seen, err := poll(ctx, last)
		switch {
		case err == nil && before != nil:
			s.lately.Store(int64(time.Since(pace.start)))
			pace.sawChange()
			return seen, nil
		case err == nil:
			return seen, nil
		case before != nil && ctx.Err() != nil:
			return seen, before
		}
		if w.faults.Store(r.String(), err); last || (IsBlocked(err) && w.Patience == 0) {
			return seen, err
		}
	}
}
