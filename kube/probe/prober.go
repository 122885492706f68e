package probe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Prober asks one class's replicas. An add waits with Await, and all that only read use States. Both put the same checks.
type Prober struct {
	Proxy
	// Program is the proxy's name, for messages.
	Program string
	Store   *record.Store
	// LongestPause is between two polls of one check.
	LongestPause time.Duration
	// Meter is nil unless the class keeps its routes' activity.
	Meter Meter

	// lastWait is how long the last wait took, in nanoseconds. It only sets the pace of polling.
	lastWait atomic.Int64
	crowds   sync.Map // a lane to its *crowd
}

// TrafficPause is a LongestPause for checks that may cost a TLS handshake, and reach a neighbour's backend.
const TrafficPause = 150 * time.Millisecond

// Ready returns the replicas. Having none is an error.
func (p *Prober) Ready(ctx context.Context) ([]Replica, error) {
	replicas, err := p.Replicas(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot look up %s's replicas: %w", p.Program, err)
	}
	if len(replicas) == 0 {
		return nil, fmt.Errorf("no %s replica is ready", p.Program)
	}
	return replicas, nil
}

// Await asks until every replica meets each expectation, or a newer request has overtaken it, or ctx ends.
func (p *Prober) Await(ctx context.Context, expectations ...Expectation) []Report {
	return p.confirm(ctx, &Confirmation{Store: p.Store}, expectations)
}

// AwaitCheck is Await for a check that a proxy has made for itself.
func (p *Prober) AwaitCheck(ctx context.Context, check func(*Confirmation) Check) Report {
	c := &Confirmation{Store: p.Store, Size: 1}
	defer c.end(ctx)
	w := &waiting{check: check(c)}
	p.wait(ctx, false, []*waiting{w})
	return w.report
}

// Look returns what the replicas say of each expectation at once.
func (p *Prober) Look(ctx context.Context, expectations ...Expectation) []Report {
	return p.confirm(ctx, &Confirmation{Store: p.Store, Once: true}, expectations)
}

// IsMet is Look for one expectation.
func (p *Prober) IsMet(ctx context.Context, e Expectation) bool { return p.Look(ctx, e)[0].Passed() }

// States returns whether each of some routes is ready now. The report on one that ctx left no time for is Unfinished. readOnly is as in Serves.
func (p *Prober) States(ctx context.Context, routes []*record.Record, readOnly bool) ([]Report, error) {
	c := &Confirmation{Store: p.Store.ReadingAhead(routes), Once: true}
	expectations, podFaults := make([]Expectation, len(routes)), make([]error, len(routes))
	err := fair.Each(ctx, routes, func(ctx context.Context, i int, rec *record.Record) (err error) {
		expectations[i] = Serves{Record: rec, Revision: rec.Active, Client: p.Client(ctx, rec.Active), ReadOnly: readOnly}
		podFaults[i], err = c.Store.FindPodFault(ctx, rec.Active, record.PodFault)
		return err
	})
	if err != nil {
		return nil, err
	}
	reports := p.confirm(ctx, c, expectations)
	return reports, fair.Each(ctx, routes, func(ctx context.Context, i int, rec *record.Record) error {
		fault := cmp.Or(rec.Fault(), podFaults[i]) // the replicas cannot see these
		if r := reports[i]; fault == nil && !r.Passed() && !r.Refuted && !r.Unfinished {
			fault = c.Store.CheckEndpoints(ctx, rec, rec.Active)
		}
		if fault != nil {
			reports[i] = Report{Replicas: route.Replicas{Total: reports[i].Total}, Detail: fault.Error(), Refuted: true, LostPod: podFaults[i] != nil}
		}
		return nil
	})
}

func (p *Prober) confirm(ctx context.Context, c *Confirmation, expectations []Expectation) []Report {
	c.Size = len(expectations)
	defer c.end(ctx)
	checkOf, all := p.Checks(c), make([]*waiting, len(expectations))
	// A probe's backend may hang, which must not hold up the checks that need only the proxy.
	byProbe := map[bool][]*waiting{}
	for i, expectation := range expectations {
		w, probed := &waiting{expectation: expectation}, false
		switch e := expectation.(type) {
		case Serves:
			w.patience, probed = e.Patience, e.Revision.Route.Probe != nil
		case ServesForeign:
			w.patience = e.Patience
		case ServesObject:
			w.patience = e.Patience
		}
		w.check = checkOf(expectation, &w.memory)
		all[i], byProbe[probed] = w, append(byProbe[probed], w)
	}
	fair.All(ctx, slices.Collect(maps.Values(byProbe)), func(ctx context.Context, group []*waiting) { p.wait(ctx, c.Once, group) })
	reports := make([]Report, len(all))
	for i, w := range all {
		reports[i] = w.report
	}
	return reports
}

// FromAny asks all replicas, and takes the first one's word.
func FromAny[T any](ctx context.Context, p *Prober, ask func(context.Context, Replica) (T, error)) (none T, err error) {
	all, err := p.Ready(ctx)
	if err != nil {
		return none, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		from  Replica
		value T
		err   error
	}
	answers := make(chan answer, len(all))
	for _, r := range all {
		go func() {
			value, err := ask(ctx, r)
			answers <- answer{r, value, err}
		}()
	}
	for range all {
		a := <-answers
		if a.err == nil {
			return a.value, nil
		}
		err = fmt.Errorf("replica %s %w", a.from, a.err)
	}
	return none, err
}
