package traffic

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube"
)

// Confirmer checks and awaits expectations by traffic alone. With a proxy's Fitter, it is a proxy.Confirmer.
type Confirmer struct {
	Kube     *kube.Client
	Replicas *replicas.Set[replicas.Pod]
	// Prove returns the proof of a revision, or why traffic cannot show it.
	Prove func(*kube.Record, *kube.Revision) (Proof, error)
	// Sentinels renders the records that show how far the replicas have read.
	Sentinels proxy.Renderer

	// lastTLS holds, by a door's name, the scheme that it was last seen to have. It only spares some questions.
	lastTLS sync.Map
}

// Test is one that is put to a proxy's pods.
type Test = replicas.Test[replicas.Pod]

// LongestPause between two polls is longer than for an API, since a question may cost a TLS handshake, and reach a neighbour's backend.
const LongestPause = 150 * time.Millisecond

// Check asks every replica once. That cannot show that something is gone.
func (c *Confirmer) Check(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	tests := make([]Test, len(expectations))
	for i, expectation := range expectations {
		tests[i] = c.test(expectation)
	}
	return c.Replicas.Check(ctx, tests...)
}

// Survey has to ask for each route, as far as the time goes.
func (c *Confirmer) Survey(ctx context.Context, routes ...proxy.Serves) []proxy.Report {
	return Survey(ctx, c.Replicas, routes, func(ctx context.Context, e proxy.Serves, pod replicas.Pod) (replicas.Seen, error) {
		proof, err := c.Prove(e.Record, e.Revision)
		if err != nil {
			return replicas.Seen{}, err
		}
		proof.Probe, proof.Admitted = nil, nil
		return c.examine(ctx, proof, pod, e.Client, true)
	})
}

// Survey has examine ask every replica for each route, until ctx ends.
func Survey(ctx context.Context, set *replicas.Set[replicas.Pod], routes []proxy.Serves, examine func(context.Context, proxy.Serves, replicas.Pod) (replicas.Seen, error)) []proxy.Report {
	reports := make([]proxy.Report, len(routes))
	pods, err := set.Ready(ctx)
	_ = kube.Each(ctx, routes, func(ctx context.Context, i int, e proxy.Serves) error {
		if err != nil {
			reports[i].Detail = err.Error()
			return nil
		}
		report := set.Ask(pods, func(_ int, pod replicas.Pod) (replicas.Seen, error) { return examine(ctx, e, pod) })
		if ctx.Err() == nil {
			reports[i] = report
		}
		return ctx.Err()
	})
	return reports
}

// Await asks until every replica meets every expectation, or ctx ends.
func (c *Confirmer) Await(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	posted := c.sentinels()
	defer posted.written.Remove(ctx)
	tests := make([]Test, len(expectations))
	for i, expectation := range expectations {
		switch e := expectation.(type) {
		case proxy.Lacks:
			if tests[i] = c.test(e); e.Record != nil && e.Revision == nil {
				tests[i] = posted.caughtUp(ctx, e.Record.Namespace, route.ProtocolOf(e.Record.ID))
			}
		case proxy.LacksForeign:
			tests[i] = posted.lacksForeign(ctx, e)
		default:
			tests[i] = c.test(e)
		}
	}
	return c.Replicas.Await(ctx, tests...)
}

func (c *Confirmer) test(expectation proxy.Expectation) Test {
	switch e := expectation.(type) {
	case proxy.Serves:
		return c.serves(e)
	case proxy.ServesForeign:
		return Failing(errors.New("has a route that liveroute did not write, which traffic cannot tell from another; set LIVEROUTE_CONFIRM=auto"))
	default:
		return Failing(ErrNoEvidence)
	}
}

// ErrNoEvidence is the fault of an expectation that only a sentinel could show.
var ErrNoEvidence = errors.New("cannot show by traffic what it does not serve")

// Failing returns a test that no replica passes.
func Failing(err error) Test {
	return Polling(func(context.Context, replicas.Pod, bool) (replicas.Seen, error) { return replicas.Seen{}, err })
}

// Polling returns a test that keeps nothing from one poll to the next.
func Polling(poll func(ctx context.Context, pod replicas.Pod, last bool) (replicas.Seen, error)) Test {
	return Test{Begin: func(pod replicas.Pod) replicas.Poll {
		return func(ctx context.Context, last bool) (replicas.Seen, error) { return poll(ctx, pod, last) }
	}}
}

func (c *Confirmer) serves(e proxy.Serves) Test {
	proof, err := c.Prove(e.Record, e.Revision)
	if err != nil {
		return Failing(err)
	}
	t := Polling(func(ctx context.Context, pod replicas.Pod, last bool) (replicas.Seen, error) {
		seen, err := c.examine(ctx, proof, pod, e.Client, last)
		if err != nil && last && !replicas.IsBlocked(err) {
			if vacant := c.Kube.Vacant(ctx, e.Record, e.Revision); vacant != nil {
				err = fmt.Errorf("has no server: %w", vacant)
			}
		}
		return seen, err
	})
	t.Patience = e.Patience
	return t
}

// examine puts all of a proof's questions to one replica.
func (c *Confirmer) examine(ctx context.Context, proof Proof, pod replicas.Pod, client proxy.Client, thorough bool) (seen replicas.Seen, err error) {
	seen.By = route.ByTraffic
	doors, err := DoorsOf(pod, proof.Doors)
	if proof.Passthrough != nil {
		for i := 0; err == nil && i < len(doors); i++ {
			err = proof.Passthrough.Examine(ctx, doors[i], AnswerTime)
		}
		return seen, withAdvice(err)
	}
	if err == nil {
		doors, err = c.withSchemes(ctx, proof, doors, client, thorough)
	}
	if err != nil {
		return seen, withAdvice(err)
	}
	visits := Visits(doors, client)
	if err := proof.Servers.Put(ctx, visits); err != nil {
		return seen, err
	}
	for _, question := range []Question{proof.Reached, proof.Unrivalled, proof.Admitted} {
		if err = question.Put(ctx, visits); errors.As(err, new(Astray)) {
			err = replicas.Blocked(fmt.Errorf("has the route, but %w", err))
		}
		if err != nil {
			return seen, err
		}
	}
	if seen.Warnings = visits[0].Warnings(proof.Certificate); proof.Probe != nil {
		seen.By |= route.ByProbe
	}
	return seen, proof.Probe.Put(ctx, visits)
}

// withAdvice completes the fault of a replica that shows no sign of a revision.
func withAdvice(err error) error {
	const orAuto = "set LIVEROUTE_CONFIRM=auto"
	var astray Astray
	switch {
	case errors.Is(err, ask.ErrClientCertificate):
		return fmt.Errorf("%w, so traffic cannot show the route; %s", err, orAuto)
	case errors.Is(err, ErrIndistinct):
		return fmt.Errorf("%w; if that lasts, check that it watches this namespace, labels and ingress class, or %s", err, orAuto)
	case errors.As(err, &astray) && !replicas.IsBlocked(err):
		return fmt.Errorf("does not show this revision on %s, and answers %d; if that lasts, check that it watches this namespace, "+
			"labels and ingress class, and see its log. If the entry point demands a login, %s", astray.Door, astray.Status, orAuto)
	}
	return err
}
