package traefik

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/share"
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
	set      replicas.Set[Replica]
	client   *http.Client
	naming   [2]atomic.Pointer[naming] // for HTTP and for TCP
	readings share.Group
	setup    sync.Map // a URL to its *answer
}

// NewFleet returns the fleet whose ready replicas discover looks up.
func NewFleet(discover func(context.Context) ([]Replica, error)) *Fleet {
	return &Fleet{set: replicas.Set[Replica]{Proxy: "Traefik", Discover: discover}, client: newHTTPClient()}
}

// Replicas returns the ready replicas. Having none is an error.
func (f *Fleet) Replicas(ctx context.Context) ([]Replica, error) { return f.set.Ready(ctx) }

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
func (r Report) Passed() bool { return replicas.Report{Replicas: r.Replicas}.Passed() }

// Check runs a test once on every replica.
func (f *Fleet) Check(ctx context.Context, test Test) Report { return test.run(ctx, f.set.Check) }

// Await runs a test until every replica passes it within one round and a fresh
// look-up shows no other replica, or until ctx ends.
func (f *Fleet) Await(ctx context.Context, test Test) Report { return test.run(ctx, f.set.Await) }

func (t Test) run(ctx context.Context, how func(context.Context, ...replicas.Test[Replica]) []replicas.Report) Report {
	report := how(ctx, replicas.Test[Replica]{Begin: func(r Replica) replicas.Poll {
		poll := t(r)
		return func(ctx context.Context, last bool) (replicas.Seen, error) { return replicas.Seen{}, poll(ctx, last) }
	}})[0]
	return Report{report.Replicas, report.Detail}
}
