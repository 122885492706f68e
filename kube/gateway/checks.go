package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// check is one check, with what it shares with the others of its call.
type check struct {
	*proxy
	*probe.Confirmation
	neighbours *neighbours
	memory     *probe.Memory
}

// Checks can show that a route is gone only with a sentinel.
func (p *proxy) Checks(shared *probe.Confirmation) func(probe.Expectation, *probe.Memory) probe.Check {
	others := &neighbours{kube: p.client, many: shared.Many(), fresh: time.Second}
	if shared.Once { // its routes were all written before it began
		others.fresh = time.Minute
	}
	return func(expectation probe.Expectation, memory *probe.Memory) probe.Check {
		c := &check{p, shared, others, memory}
		switch e := expectation.(type) {
		case probe.Serves:
			return c.serves(e)
		case probe.Lacks:
			if e.IsDelete() {
				return c.lacks(e)
			}
		case probe.ServesObject:
			return c.servesObject(e)
		case probe.LacksObject: // of which nothing is known any more, so that only a sentinel can tell
			return c.lacks(probe.Lacks{Record: &record.Record{Namespace: e.Namespace, ID: record.NewSentinelID(route.HTTP)}})
		}
		return probe.Failing(probe.Hopeless(probe.ErrNoEvidence))
	}
}

func (c *check) serves(e probe.Serves) probe.Check {
	return probe.Polling(func(ctx context.Context, pod probe.Replica, last bool) (seen probe.Seen, err error) {
		seen, err = probe.WithCurrentServers(ctx, c.Store, c.memory, e,
			func() (probe.Seen, error) { return c.examine(ctx, e, pod, last) },
			func(server record.Backend) (probe.Seen, error) { return c.showsServer(ctx, e, pod, server) })
		if err != nil && last && !probe.IsBlocked(err) {
			err = c.explain(ctx, e, err)
		}
		return seen, err
	})
}

// examine asks one replica on each listener that the route's URL leads to.
func (c *check) examine(ctx context.Context, e probe.Serves, pod probe.Replica, thorough bool) (seen probe.Seen, _ error) {
	r := e.Revision.Route
	state, listeners, err := c.listenersFor(ctx, e)
	if err != nil {
		return seen, err
	}
	seen.By = route.ByTraffic
	for _, l := range listeners {
		q := c.questions(e.Record, e.Revision, place{l, state, pod}, e.Client.Host)
		if r.Protocol != route.HTTP {
			seen.HungUp, err = q.passthrough(ctx)
		} else if err = q.http(ctx, l, thorough); err == nil {
			seen.Warnings = q.visit.Warnings(fmt.Sprintf("the certificateRefs of the listener %q", l.Name))
		}
		if err != nil {
			return seen, err
		}
	}
	if r.Probe != nil {
		seen.By |= route.ByProbe
	}
	if e.Staged() {
		return seen, nil
	}
	// The API server's cache has fed the replica this route, so by now it has every older one.
	around, err := c.neighbours.around(ctx, e.Revision)
	if err != nil {
		return seen, fmt.Errorf("has the route, but liveroute %w", err)
	}
	if rivalry := around.rivalry(state, listeners, e.Client.Host, c.wanted(e.Revision), nil); rivalry != nil {
		return seen, probe.Blocked(fmt.Errorf("has the route, but %w", rivalry))
	}
	return seen, nil
}

func (p *proxy) listenersFor(ctx context.Context, e probe.Serves) (State, []Listener, error) {
	state, err := p.existingState(ctx)
	if err != nil {
		return state, nil, fmt.Errorf("was not asked: %w", err)
	}
	r := e.Revision.Route
	listeners := keepTo(e.Revision.Only, state.arrivals(r, e.Client))
	if len(listeners) == 0 {
		err = probe.Refuted(noListener{r.Protocol, r.Namespace, e.Client.Host})
	}
	return state, listeners, err
}

// noListener is the fault of a route that no listener would bring a client's request to.
type noListener struct {
	protocol        route.Protocol
	namespace, host string
}

func (n noListener) Error() string {
	words := fmt.Sprintf("has no listener, at the scheme and port of the route's URL, that takes %s routes from namespace %s", n.protocol, n.namespace)
	if n.host == "" {
		return words + " for any host; give the route a host, or set LIVEROUTE_PUBLIC_URL"
	}
	return words + " for the host " + n.host
}

func isNoListener(err error) bool { return errors.As(err, new(noListener)) }
