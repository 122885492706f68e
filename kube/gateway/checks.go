package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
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

// Checks cannot show that a route lacks one revision, or a tenant all routes.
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
		case probe.Holds:
			return c.holds(e.Record)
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

// steady is probe.Steady for as long as the Gateway needs.
func (c *check) steady(glance func(context.Context, probe.Replica) error, poll func(context.Context, probe.Replica, bool) (probe.Seen, error)) probe.Check {
	return probe.Steady(probe.Polling(poll), func(ctx context.Context) time.Duration {
		state, _ := c.state(ctx)
		return state.lingerTime()
	}, glance)
}

func (c *check) serves(e probe.Serves) probe.Check {
	check := probe.Polling(func(ctx context.Context, pod probe.Replica, _ bool) (probe.Seen, error) {
		return c.examine(ctx, e, pod)
	})
	if !e.Staged() && !e.ReadOnly { // no client comes on the strength of those
		check = c.steady(
			func(ctx context.Context, pod probe.Replica) error { return c.glance(ctx, e, pod) },
			func(ctx context.Context, pod probe.Replica, _ bool) (probe.Seen, error) {
				return c.examineWithCurrentServers(ctx, e, pod)
			})
	}
	var doubts doubts
	return func(pod probe.Replica) probe.Poll {
		poll := check(pod)
		return func(ctx context.Context, thorough bool) (probe.Seen, error) {
			seen, err := poll(ctx, thorough)
			switch err = doubts.resolve(pod, err, time.Now()); {
			case err == nil && !e.Staged():
				seen.Warnings = seen.Warnings.With(c.remarks(ctx, e.Record)...)
			case err != nil && !probe.IsUnsteady(err) && (thorough || probe.IsBlocked(err)):
				err = c.explain(ctx, e, err)
			}
			return seen, err
		}
	}
}

func (c *check) examineWithCurrentServers(ctx context.Context, e probe.Serves, pod probe.Replica) (probe.Seen, error) {
	examine := func() (probe.Seen, error) { return c.examine(ctx, e, pod) }
	showsNew := func(server record.Backend) (probe.Seen, error) { return c.showsServer(ctx, e, pod, server) }
	switch {
	case !c.mayHaveFormerServers(ctx, e):
		return examine()
	case e.Revision.Route.Protocol != route.HTTP:
		return probe.WithCurrentServers(ctx, c.Store, c.memory, e, examine, showsNew)
	}
	// Until the sentinel is served, the badge will do, and spares the backend.
	glance := func() (probe.Seen, error) { return probe.Seen{}, c.glance(ctx, e, pod) }
	if seen, err := probe.WithCurrentServers(ctx, c.Store, c.memory, e, glance, showsNew); err != nil {
		return seen, err
	}
	return examine()
}

// lagTime is how far a replica that has the latest routes is taken to be behind with EndpointSlices, at most.
// Kubernetes' client gives up on a dead connection after 45 s.
const lagTime = time.Minute

// mayHaveFormerServers reports whether an answer through the route could come from an address that it has lost. Otherwise the route's own evidence serves.
func (c *check) mayHaveFormerServers(ctx context.Context, e probe.Serves) bool {
	return slices.ContainsFunc(e.Revision.Backends, func(b record.Backend) bool {
		if b.IP != "" || b.SelectsPod() { // the pod's own address tells
			return b.SelectsPod() && !e.KnownServers(b)[net.JoinHostPort(b.PodIP, strconv.Itoa(b.Port))]
		}
		service := e.Record.ServiceName(b)
		all, err := probe.Reread(c.memory, "slices of "+service, func() ([]*discoveryv1.EndpointSlice, error) {
			return c.Store.SlicesOf(ctx, e.Record.Namespace, service)
		})
		return err != nil || slices.ContainsFunc(all, func(slice *discoveryv1.EndpointSlice) bool {
			// Someone else's new Service may have the name of an earlier one.
			return (b.Service != "" || slice.Generation > 1) && kube.WrittenSince(slice, time.Now().Add(-lagTime))
		})
	})
}

// glance asks for the badge alone.
func (c *check) glance(ctx context.Context, e probe.Serves, pod probe.Replica) error {
	state, listeners, err := c.listenersFor(ctx, e)
	if err == nil && e.Revision.Route.Protocol == route.HTTP && hasBadge(e.Record) {
		_, err = c.questions(e.Record, e.Revision, place{listeners[0], state, pod}, e.Client.Host).badge(ctx, listeners[0])
	}
	return err
}

// examine asks one replica on each listener that the route's URL leads to.
func (c *check) examine(ctx context.Context, e probe.Serves, pod probe.Replica) (seen probe.Seen, _ error) {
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
		} else if err = q.http(ctx, l); errors.Is(err, errBackendSilent) {
			err = c.checkUnshadowed(ctx, e, state, l)
		}
		if err != nil {
			return seen, err
		}
		seen.Warnings = seen.Warnings.With(q.visit.Warnings(fmt.Sprintf("the certificateRefs of the listener %q", l.Name))...)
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

// checkUnshadowed reads from the objects what a silent backend cannot tell: that the silence is not a neighbour's.
func (c *check) checkUnshadowed(ctx context.Context, e probe.Serves, state State, l Listener) error {
	others, err := c.allRoutes(ctx)
	for _, request := range matches(gatewayv1.PathMatchPathPrefix, probe.Pages(e.Revision.Route)...) {
		if rival := c.wanted(e.Revision).rivalOf(state, arrival{l, e.Client.Host}, request, others); rival != nil {
			return probe.Blocked(fmt.Errorf("has the route, but the route %s takes its request on listener %q", rival.name(), l.Name))
		}
	}
	return err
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
