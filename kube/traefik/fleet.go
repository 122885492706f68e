package traefik

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
)

// Replica is one running Traefik.
type Replica struct {
	Pod string // empty where replicas are listed by URL
	API string // the URL to which /api is added
}

func (r Replica) String() string {
	where := r.API
	if u, err := url.Parse(r.API); err == nil {
		u.User = nil
		where = u.String()
	}
	if r.Pod == "" {
		return where
	}
	return r.Pod + " (" + where + ")"
}

// Fleet is the replicas of one Traefik deployment.
type Fleet struct {
	discover func(context.Context) ([]Replica, error)
	client   *http.Client
	naming   [2]atomic.Pointer[naming] // for HTTP and for TCP
	// lately is how long the last wait took, in nanoseconds. It only sets the pace of polling.
	lately atomic.Int64
}

// NewFleet returns the fleet whose ready replicas discover looks up.
func NewFleet(discover func(context.Context) ([]Replica, error)) *Fleet {
	return &Fleet{discover: discover, client: newHTTPClient()}
}

// Replicas returns the ready replicas. Having none is an error.
func (f *Fleet) Replicas(ctx context.Context) ([]Replica, error) {
	replicas, err := f.discover(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot look up Traefik's replicas: %w", err)
	}
	if len(replicas) == 0 {
		return nil, errors.New("no Traefik replica is ready")
	}
	return replicas, nil
}

// Test begins to examine one replica.
type Test func(Replica) Poll

// Poll gives nil once its replica passes, and otherwise the reason, as words to
// follow the replica's name. The last poll of a round may look harder.
type Poll func(ctx context.Context, last bool) error

// Report is the outcome of a Test on a fleet.
type Report struct {
	route.Replicas
	Detail string // why not every replica passed; empty if they did
}

// Passed reports whether there are replicas and all of them passed.
func (r Report) Passed() bool { return r.Total > 0 && r.Confirmed == r.Total }

// roundTime is how long replicas are polled before they are looked up again.
const roundTime = 500 * time.Millisecond

// Check runs a test once on every replica.
func (f *Fleet) Check(ctx context.Context, test Test) Report {
	replicas, err := f.Replicas(ctx)
	if err != nil {
		return Report{Detail: err.Error()}
	}
	return report(replicas, each(replicas, func(_ int, r Replica) error { return test(r)(ctx, true) }))
}

// Await runs a test until every replica passes it within one round and a fresh
// look-up shows no other replica, or until ctx ends.
func (f *Fleet) Await(ctx context.Context, test Test) Report {
	start := time.Now()
	last := Report{Detail: "Traefik was not asked in time"}
	var passed []Replica
	for {
		replicas, err := f.Replicas(ctx)
		switch {
		case err == nil && !slices.ContainsFunc(replicas, func(r Replica) bool { return !slices.Contains(passed, r) }):
			return report(replicas, make([]error, len(replicas)))
		case ctx.Err() != nil:
			return last
		case err != nil:
			last, passed = Report{Detail: err.Error()}, nil
			pause(ctx, roundTime)
			continue
		}
		end := time.Now().Add(roundTime)
		errs := each(replicas, func(_ int, r Replica) error { return f.repeat(ctx, test(r), start, end) })
		round := report(replicas, errs)
		if passed = nil; round.Passed() {
			passed = replicas
			// Should the next look-up fail, this must not read as success.
			round = Report{Detail: "Traefik's replicas could not be looked up again in time"}
		}
		// A round that ctx cut short says less than the one before it.
		if ctx.Err() == nil || last.Total == 0 {
			last = round
		}
	}
}

// repeat polls until success or the end of the round. The pause is a share of
// the time waited, or of the last wait, so that polling adds a few percent at
// most and spares a busy Traefik.
func (f *Fleet) repeat(ctx context.Context, poll Poll, start, end time.Time) error {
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
		if err == nil || last || !pause(ctx, min(max(share, time.Millisecond), 50*time.Millisecond)) {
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

func each(replicas []Replica, do func(int, Replica) error) []error {
	errs := make([]error, len(replicas))
	var wg sync.WaitGroup
	for i, r := range replicas {
		wg.Go(func() { errs[i] = do(i, r) })
	}
	wg.Wait()
	return errs
}

func report(replicas []Replica, errs []error) Report {
	const mostNamed = 3
	var faults []string
	for i, err := range errs {
		if err != nil {
			faults = append(faults, fmt.Sprintf("Traefik replica %s %v", replicas[i], err))
		}
	}
	counts := route.Replicas{Confirmed: len(replicas) - len(faults), Total: len(replicas)}
	if more := len(faults) - mostNamed; more > 0 {
		faults = append(faults[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	return Report{Replicas: counts, Detail: strings.Join(faults, "; ")}
}
