// Package replicas puts tests to every replica of a proxy, once or until they pass.
package replicas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// Set is the replicas of one deployment. Two replicas are the same if their names are.
type Set[R fmt.Stringer] struct {
	// Proxy is the program's name, for messages.
	Proxy string
	// Discover looks up the replicas that are ready.
	Discover func(context.Context) ([]R, error)
	// LongestPause is between two polls of one test. It is 50 ms unless it is set.
	LongestPause time.Duration
	// lately is how long the last wait took, in nanoseconds. It only sets the pace of polling.
	lately atomic.Int64
	crowds sync.Map // a lane to its *crowd
}

// Ready returns the ready replicas. Having none is an error.
func (s *Set[R]) Ready(ctx context.Context) ([]R, error) {
	replicas, err := s.Discover(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot look up %s's replicas: %w", s.Proxy, err)
	}
	if len(replicas) == 0 {
		return nil, fmt.Errorf("no %s replica is ready", s.Proxy)
	}
	return replicas, nil
}

// Test is something that each replica must pass.
type Test[R any] struct {
	// Begin begins to examine one replica.
	Begin func(R) Poll
	// Patience is how long a wait goes on once the test is blocked.
	Patience time.Duration
}

// Poll gives no error once its replica passes, and otherwise the reason, as words to
// follow the replica's name. The last poll of a round may look harder.
type Poll = func(ctx context.Context, last bool) (Seen, error)

// Seen is how replicas passed.
type Seen struct {
	By route.Evidence
	// WhyNotMore says why some evidence could not be had.
	WhyNotMore string
	Warnings   route.Warnings
}

// And returns what holds for two sets of replicas together.
func (s Seen) And(other Seen) Seen {
	return Seen{s.By & other.By, cmp.Or(s.WhyNotMore, other.WhyNotMore), s.Warnings.With(other.Warnings.List()...)}
}

// Blocked marks the fault of a replica that has all it was given, so that only
// someone else's change can make it pass.
func Blocked(err error) error { return blocked{err} }

type blocked struct{ error }

// IsBlocked reports whether a fault was marked by Blocked.
func IsBlocked(err error) bool { return errors.As(err, new(blocked)) }

// Hopeless marks a fault that no waiting will mend, such as a proxy's refusal of the route.
func Hopeless(err error) error { return hopeless{err} }

type hopeless struct{ error }

// Report is the outcome of a Test on all replicas.
type Report struct {
	route.Replicas
	// Seen is set if all of them passed.
	Seen
	// Detail says why not all of them passed.
	Detail string
	// Blocked is set if some did not pass, and each of those is blocked.
	Blocked bool

	hopeless bool
}

// Passed reports whether there are replicas and all of them passed.
func (r Report) Passed() bool { return r.Total > 0 && r.Confirmed == r.Total }

// Check runs each test once on every replica.
func (s *Set[R]) Check(ctx context.Context, tests ...Test[R]) []Report {
	replicas, err := s.Ready(ctx)
	reports := make([]Report, len(tests))
	for i, test := range tests {
		if err != nil {
			reports[i].Detail = err.Error()
			continue
		}
		reports[i] = s.Ask(replicas, func(_ int, r R) (Seen, error) { return test.Begin(r)(ctx, true) })
	}
	return reports
}

// Ask puts one question to some replicas at once, and sums up their answers.
func (s *Set[R]) Ask(replicas []R, question func(int, R) (Seen, error)) Report {
	seen, errs := make([]Seen, len(replicas)), make([]error, len(replicas))
	var wg sync.WaitGroup
	for i, r := range replicas {
		wg.Go(func() { seen[i], errs[i] = question(i, r) })
	}
	wg.Wait()

	var faults []string
	report := Report{Seen: seen[0], Blocked: true}
	for i, err := range errs {
		if report.Seen = report.And(seen[i]); err != nil {
			faults = append(faults, fmt.Sprintf("%s replica %s %v", s.Proxy, replicas[i], err))
			report.Blocked, report.hopeless = report.Blocked && IsBlocked(err), report.hopeless || errors.As(err, new(hopeless))
		}
	}
	report.Replicas = route.Replicas{Confirmed: len(replicas) - len(faults), Total: len(replicas)}
	if report.Passed() {
		report.Blocked = false
		return report
	}
	const mostNamed = 3
	if more := len(faults) - mostNamed; more > 0 {
		faults = append(faults[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	report.Seen, report.Detail = Seen{}, strings.Join(faults, "; ")
	return report
}
