package traefik

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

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

// Check runs a test once on every replica.
func (f *Fleet) Check(ctx context.Context, test Test) Report { return f.CheckAll(ctx, []Test{test})[0] }

// CheckAll is Check for many tests, which share one look-up of the replicas.
func (f *Fleet) CheckAll(ctx context.Context, tests []Test) []Report {
	replicas, err := f.Replicas(ctx)
	reports := make([]Report, len(tests))
	for i, test := range tests {
		if err != nil {
			reports[i].Detail = err.Error()
			continue
		}
		reports[i] = report(replicas, each(replicas, func(_ int, r Replica) error { return test(r)(ctx, true) }))
	}
	return reports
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
