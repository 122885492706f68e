package probe

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

const (
	// roundTime is how long a check is polled on the replicas that fail it, before all are asked again.
	roundTime = 500 * time.Millisecond
	// lookUpEvery is how often the replicas are looked up while no check has a verdict.
	lookUpEvery = time.Second
	// roundSize keeps a round short, so that a long list of checks passes bit by bit.
	roundSize = 200
	// pollsAtOnce is how many questions one wait puts to one replica at a time.
	pollsAtOnce = 8
	// soonTime is how long a single look waits for a replica that passes soon.
	soonTime = 5 * time.Second
)

// waiting is one check of a wait.
type waiting struct {
	expectation Expectation // may be nil
	check       Check
	// patience is how long the wait goes on once the check is blocked.
	patience time.Duration
	memory   Memory
	report   Report

	// verdict is what the replicas named in by said in the last round, if that needs no other round.
	verdict Report
	by      []string
	// began is the end of its first round, and blocked that of the last which was not blocked, or else of the first.
	began, blocked time.Time
	// faults holds what each replica that fails the check said last, by its name.
	faults sync.Map
}

// loop is one wait.
type loop struct {
	*Prober
	pace
	once bool
}

// wait runs each check until every replica passes it within one round and a fresh look-up shows no other
// replica, or until its patience or ctx ends. The checks share the rounds and the look-ups. With once, a fault ends a check too.
func (p *Prober) wait(ctx context.Context, once bool, open []*waiting) {
	pace, leave := p.join(ctx)
	defer leave()
	l, nextReading := loop{p, pace, once}, time.Now().Add(lookAgainAfter(0))
	for _, w := range open {
		w.report = Report{Detail: p.Program + " was not asked in time", Unfinished: true}
	}
	for len(open) > 0 && ctx.Err() == nil {
		replicas, err := p.Ready(ctx)
		if err == nil {
			open = l.rounds(ctx, replicas, slices.DeleteFunc(open, func(w *waiting) bool { return w.conclude(names(replicas)) }))
		} else if ctx.Err() == nil {
			for _, w := range open {
				w.report, w.by = Report{Detail: err.Error()}, nil
			}
			if once {
				return
			}
			sleep(ctx, min(max(time.Since(pace.start), roundTime), lookUpEvery), nil)
		}
		if !once && time.Now().After(nextReading) {
			open = p.withoutOvertaken(ctx, open)
			nextReading = time.Now().Add(lookAgainAfter(time.Since(pace.start)))
		}
	}
}

// withoutOvertaken ends the failing checks that a newer request has made pointless.
func (p *Prober) withoutOvertaken(ctx context.Context, open []*waiting) []*waiting {
	var failing []*waiting
	var records []*record.Record
	for _, w := range open {
		if rec := recordOf(w.expectation); rec != nil && w.by == nil {
			failing, records = append(failing, w), append(records, rec)
		}
	}
	if failing == nil {
		return open
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpEvery)
	defer cancel()
	var overtaken sync.Map
	store := p.Store.ReadingAhead(records)
	fair.All(ctx, failing, func(ctx context.Context, w *waiting) {
		rec := recordOf(w.expectation)
		if now, err := store.Load(ctx, rec.Namespace, rec.ID); err == nil && Overtaken(w.expectation, now) {
			overtaken.Store(w, true)
		}
	})
	return slices.DeleteFunc(open, func(w *waiting) bool {
		_, is := overtaken.Load(w)
		return is
	})
}

// rounds polls until the replicas have to be looked up again, and returns the open checks in the order in which they are due.
func (l loop) rounds(ctx context.Context, replicas []Replica, open []*waiting) []*waiting {
	decided := func(w *waiting) bool { return w.by != nil }
	for start := time.Now(); len(open) > 0 && ctx.Err() == nil && time.Since(start) < lookUpEvery; {
		due := open[:min(len(open), roundSize)]
		l.round(ctx, replicas, due)
		open = slices.Concat(open[len(due):], due)
		if l.once {
			open = slices.DeleteFunc(open, func(w *waiting) bool { return w.conclude(names(replicas)) })
		} else if slices.ContainsFunc(due, decided) {
			break
		}
	}
	return open
}

func names(replicas []Replica) []string {
	all := make([]string, len(replicas))
	for i, r := range replicas {
		all[i] = r.String()
	}
	return all
}

// conclude ends a check whose verdict covers all the replicas that there are now.
func (w *waiting) conclude(now []string) bool {
	if slices.ContainsFunc(now, func(name string) bool { return !slices.Contains(w.by, name) }) {
		return false
	}
	if w.report = w.verdict; w.verdict.Passed() {
		w.report.Replicas = route.Replicas{Confirmed: len(now), Total: len(now)}
	}
	return true
}

// isVerdict notes how a round went, and reports whether no other is needed.
func (l loop) isVerdict(w *waiting, outcome Report, roundBegan time.Time) bool {
	now := time.Now()
	if w.began = cmp.Or(w.began, now); !outcome.Blocked || w.blocked.IsZero() {
		w.blocked = now
	}
	switch {
	case outcome.Passed():
		return !w.memory.forgetIfStale(roundBegan)
	case l.once && (!outcome.passesSoon || now.Sub(w.began) >= soonTime):
		return true
	}
	return outcome.hopeless || (outcome.Blocked && now.Sub(w.blocked) >= w.patience)
}

func (l loop) round(ctx context.Context, replicas []Replica, due []*waiting) {
	began := time.Now()
	slots := make([]chan struct{}, len(replicas))
	for i := range slots {
		slots[i] = make(chan struct{}, pollsAtOnce)
	}
	var wg sync.WaitGroup
	for _, w := range due {
		wg.Go(func() {
			outcome := l.Ask(replicas, func(i int, r Replica) (Seen, error) {
				return l.repeat(ctx, w, r, limited(w.check(r), slots[i]), len(due), began.Add(roundTime))
			})
			outcome.Unfinished = !outcome.Passed() && ctx.Err() != nil
			outcome.Refuted = outcome.Refuted && !outcome.Unfinished
			if w.verdict, w.by = outcome, nil; l.isVerdict(w, outcome, began) {
				w.by = names(replicas)
			}
			if outcome.Passed() { // should the next look-up fail, this must not read as success
				outcome = Report{Detail: l.Program + "'s replicas could not be looked up again in time", Unfinished: true}
			}
			// A round that ctx cut short says less than the one before it.
			if ctx.Err() == nil || w.report.Total == 0 {
				w.report = outcome
			}
		})
	}
	wg.Wait()
}

func limited(poll Poll, slots chan struct{}) Poll {
	return func(ctx context.Context, thorough bool) (Seen, error) {
		slots <- struct{}{}
		defer func() { <-slots }()
		fair.Yield(ctx)
		return poll(ctx, thorough)
	}
}

// repeat polls one replica until a verdict or the end of the round.
func (l loop) repeat(ctx context.Context, w *waiting, r Replica, poll Poll, checks int, end time.Time) (Seen, error) {
	for {
		stored, _ := w.faults.LoadAndDelete(r.String())
		before, _ := stored.(error)
		if before != nil && !l.pause(ctx, checks) {
			return Seen{}, before
		}
		last := l.once || time.Now().After(end)
		seen, err := poll(ctx, last)
		switch {
		case err == nil && before != nil:
			l.lastWait.Store(int64(time.Since(l.start)))
			l.sawChange()
			return seen, nil
		case err == nil:
			return seen, nil
		case before != nil && ctx.Err() != nil:
			return seen, before
		}
		if w.faults.Store(r.String(), err); last || isHopeless(err) || (IsBlocked(err) && w.patience == 0) {
			return seen, err
		}
	}
}
