package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/liveroute/liveroute/kube/record"
)

// These run in simulated time.

// scripted is a proxy whose replicas are named by letters, and answer every check alike.
type scripted struct {
	Proxy
	replicas func() string
	poll     func(r Replica, m *Memory) error
}

func (s scripted) Replicas(context.Context) (all []Replica, _ error) {
	for name := range strings.SplitSeq(s.replicas(), "") {
		all = append(all, Replica{IP: name})
	}
	return all, nil
}

func (s scripted) Checks(*Confirmation) func(Expectation, *Memory) Check {
	return func(_ Expectation, m *Memory) Check {
		return Polling(func(_ context.Context, r Replica, _ bool) (Seen, error) { return Seen{}, s.poll(r, m) })
	}
}

func proberOf(replicas func() string, poll func(Replica, *Memory) error) *Prober {
	return &Prober{Proxy: scripted{replicas: replicas, poll: poll}, Program: "P", LongestPause: 50 * time.Millisecond}
}

func oneReplica(poll func(*Memory) error) *Prober {
	return proberOf(func() string { return "a" }, func(_ Replica, m *Memory) error { return poll(m) })
}

func TestWhenAWaitAndALookEnd(t *testing.T) {
	const limit = 20 * time.Second
	behind := errors.New("is behind")
	until := func(at time.Duration, who string, fault error) func(string, time.Duration) error {
		return func(replica string, now time.Duration) error {
			if now < at && strings.Contains(who, replica) {
				return fault
			}
			return nil
		}
	}
	always := func(names string) func(time.Duration) string { return func(time.Duration) string { return names } }
	switching := func(at time.Duration, first, then string) func(time.Duration) string {
		return func(now time.Duration) string { return map[bool]string{true: first, false: then}[now < at] }
	}
	for name, tc := range map[string]struct {
		replicas func(now time.Duration) string
		answer   func(replica string, now time.Duration) error
		// Each has how many replicas passed, and after how many whole seconds.
		wait, look string
	}{
		"all pass":           {always("ab"), until(0, "", nil), "2 of 2 at 0s", "2 of 2 at 0s"},
		"there is none":      {always(""), until(0, "", nil), "0 of 0 at 20s", "0 of 0 at 0s"},
		"one lags":           {always("ab"), until(3*time.Second, "b", behind), "2 of 2 at 3s", "1 of 2 at 0s"},
		"one never passes":   {always("ab"), until(time.Hour, "b", behind), "1 of 2 at 20s", "1 of 2 at 0s"},
		"one that lags goes": {switching(2*time.Second, "ab", "a"), until(time.Hour, "b", behind), "1 of 1 at 2s", "1 of 2 at 0s"},
		"one that comes must pass": {switching(time.Second/10, "a", "ab"), func(r string, now time.Duration) error {
			return cmp.Or(until(time.Second/5, "a", behind)(r, now), until(4*time.Second, "b", behind)(r, now))
		}, "2 of 2 at 4s", "0 of 1 at 0s"},
		"one is blocked":             {always("ab"), until(time.Hour, "b", Blocked(behind)), "1 of 2 at 0s", "1 of 2 at 0s"},
		"one is hopeless":            {always("ab"), until(time.Hour, "b", Hopeless(behind)), "1 of 2 at 0s", "1 of 2 at 0s"},
		"a sentinel takes a moment":  {always("ab"), until(2*time.Second, "b", passesSoon{behind}), "2 of 2 at 2s", "2 of 2 at 2s"},
		"a sentinel is never served": {always("ab"), until(time.Hour, "b", passesSoon{behind}), "1 of 2 at 20s", "1 of 2 at 5s"},
	} {
		for once, want := range map[bool]string{false: tc.wait, true: tc.look} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				defer cancel()
				start := time.Now()
				p := proberOf(func() string { return tc.replicas(time.Since(start)) }, func(r Replica, _ *Memory) error { return tc.answer(r.IP, time.Since(start)) })
				report := p.confirm(ctx, &Confirmation{Once: once}, []Expectation{Lacks{}})[0]
				if got := fmt.Sprintf("%d of %d at %s", report.Confirmed, report.Total, time.Since(start).Truncate(time.Second)); got != want {
					t.Errorf("%s, once %t: got %s, want %s", name, once, got, want)
				}
			})
		}
	}
}

func TestALookThatRunsOutOfTimeGivesNoVerdictOnTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10500*time.Millisecond)
		defer cancel()
		slow := oneReplica(func(*Memory) error {
			sleep(ctx, time.Second, nil)
			return ctx.Err()
		})
		var passed, unfinished int
		for _, report := range slow.confirm(ctx, &Confirmation{Once: true}, slices.Repeat([]Expectation{Lacks{}}, 500)) {
			if report.Passed() {
				passed++
			} else if report.Unfinished {
				unfinished++
			}
		}
		if passed != 10*pollsAtOnce || passed+unfinished != 500 {
			t.Errorf("%d passed, and %d are unfinished", passed, unfinished)
		}
	})
}

func TestOvertaken(t *testing.T) {
	a, b, c := &record.Revision{ID: "a"}, &record.Revision{ID: "b"}, &record.Revision{ID: "c"}
	holding := func(active, staged *record.Revision) *record.Record {
		return &record.Record{Tenant: "t", Active: active, Staged: staged}
	}
	active, staged, gone := Serves{Record: holding(a, nil), Revision: a}, Serves{Record: holding(a, b), Revision: b}, Lacks{Tenant: "t"}
	for name, tc := range map[string]struct {
		expectation Expectation
		now         *record.Record
		want        bool
	}{
		"active, with a change behind it": {active, holding(a, b), false},
		"active, and replaced":            {active, holding(b, nil), true},
		"active, and deleted":             {active, holding(nil, nil), true},
		"staged still":                    {staged, holding(a, b), false},
		"staged, and replaced":            {staged, holding(a, c), true},
		"staged, and switched by another": {staged, holding(b, nil), true},
		"deleted still":                   {gone, holding(nil, nil), false},
		"deleted, and added again":        {gone, holding(a, nil), true},
		"deleted, and added by another":   {Lacks{Tenant: "other"}, holding(a, nil), false},
	} {
		if got := Overtaken(tc.expectation, tc.now); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWaitsTakeTurnsAndAllSeeAChange(t *testing.T) {
	const changeAt = 20 * time.Second
	run := func(waits int) (polls int32, late time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			var count atomic.Int32
			var wg sync.WaitGroup
			start := time.Now()
			p := oneReplica(func(*Memory) error {
				if count.Add(1); time.Since(start) < changeAt {
					return errors.New("not yet")
				}
				return nil
			})
			for range waits {
				wg.Go(func() { p.Await(t.Context(), Lacks{}) })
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

func TestARecalledSuccessIsCheckedAgainBeforeACheckPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 24*time.Second)
		defer cancel()
		start, checks := time.Now(), 0
		report := oneReplica(func(m *Memory) error {
			err := m.Recall("endpoints", func() error {
				if checks++; time.Since(start) > time.Second {
					return errors.New("the pod has gone")
				}
				return nil
			})
			if time.Since(start) < 5*time.Second {
				return errors.New("the probe fails")
			}
			return err
		}).Await(ctx, Lacks{})[0]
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
		report := oneReplica(func(m *Memory) error {
			check := func() error { time.Sleep(time.Millisecond); return nil }
			if _ = m.Recall("early", check); time.Since(start) < 700*time.Millisecond {
				return errors.New("the second has no servers")
			}
			return m.Recall("late", check)
		}).Await(ctx, Lacks{})[0]
		if !report.Passed() {
			t.Errorf("got %+v", report)
		}
	})
}
