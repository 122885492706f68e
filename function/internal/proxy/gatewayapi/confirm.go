package gatewayapi

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube"
)

// New returns the proxy of a class. It makes no call.
func New(client *kube.Client, class *settings.Class) proxy.Proxy {
	c := &confirmer{Renderer: Renderer{class}, kube: client, replicas: NewPods(client, class)}
	c.edge = proxy.Remember(time.Second, func(ctx context.Context) (Edge, error) { return ReadEdge(ctx, client, class) })
	return proxy.Proxy{Renderer: c.Renderer, Confirmer: c, Locate: c.locate}
}

// locate gives a passthrough route its own listener's port, which is not that of the public URL.
func (c *confirmer) locate(ctx context.Context, r route.Route) (url.URL, bool) {
	if c.Class.PublicURL != nil && r.Protocol == route.HTTP {
		return *c.Class.PublicURL, true
	}
	edge, err := c.edge(ctx)
	return edge.base(r), err == nil
}

// NewPods returns the replicas of a class's Gateway.
func NewPods(client *kube.Client, c *settings.Class) *replicas.Set[replicas.Pod] {
	return &replicas.Set[replicas.Pod]{Proxy: "Gateway", LongestPause: traffic.LongestPause, Discover: func(ctx context.Context) ([]replicas.Pod, error) {
		return client.ReadyPods(ctx, c.ServiceNamespace, c.ServiceName)
	}}
}

// confirmer is the proxy.Confirmer for one class.
type confirmer struct {
	Renderer
	kube     *kube.Client
	replicas *replicas.Set[replicas.Pod]
	edge     func(context.Context) (Edge, error)
}

// inquiry is what the questions of one call share.
type inquiry struct {
	*confirmer
	neighbours neighbours
	sentinels  traffic.Sentinels
	// posted holds a *sentinel for each purpose.
	posted sync.Map
}

func (c *confirmer) begin(routes int) *inquiry {
	return &inquiry{confirmer: c, neighbours: neighbours{kube: c.kube, many: routes > fewRoutes}, sentinels: traffic.Sentinels{Kube: c.kube}}
}

// Fitter keeps a revision from doing harm. It refuses a new one that the Gateway could not show, or that would compete with a neighbour.
func (c *confirmer) Fitter(ctx context.Context) proxy.Fit {
	go func() { _, _ = c.edge(ctx) }()
	return func(revisions ...*kube.Revision) []error {
		q, errs := c.begin(len(revisions)), make([]error, len(revisions))
		for i, rev := range revisions {
			errs[i] = proxy.Vet(rev, func(rev *kube.Revision) error { return q.fit(ctx, rev) }, c.Class.Gateway, fmt.Sprint(c.Class.PublicURL))
		}
		return errs
	}
}

func (q *inquiry) fit(ctx context.Context, rev *kube.Revision) error {
	if rev.Vetted && rev.Only == nil && rev.Hostname == "" {
		return nil
	}
	r := rev.Route
	edge, err := q.existingEdge(ctx)
	if err != nil {
		return route.Unavailable.Errorf("%w", err)
	}
	base, _ := q.locate(ctx, r)
	client := proxy.ClientOf(base, r.Host)
	for _, l := range edge.arrivals(r, client) {
		if rev.ID == "" && r.Protocol == route.Passthrough && l.takesOneName() {
			return route.Invalid.Errorf("host: the listener %q takes only this one name, so traffic cannot show where it leads; the operator can give it a wildcard, or no hostname", l.Name)
		}
	}
	around, err := q.neighbours.around(ctx, rev)
	if err != nil {
		return proxy.HarmUnknown(fmt.Errorf("liveroute %w", err))
	}
	placement, hostname := around.place(edge, rev, client, q.Class.PublicURL != nil || client.Host != edge.address())
	placed := *rev
	placed.Hostname = hostname
	listeners := keepTo(placement.Only, forHost(edge.Listeners(r.Protocol, r.Namespace), client.Host))
	if rivalry := around.rivalry(edge, listeners, client.Host, q.wanted(&placed), q.Class.Reaches); rivalry != nil && placement.Harm == nil {
		placement, hostname = proxy.Placement{Harm: route.Conflict.Errorf("%w", rivalry)}, ""
	}
	if rev.Vetted && placement.Harm != nil { // a neighbour that comes later cannot take it off the Gateway
		return nil
	}
	rev.Hostname = hostname
	return proxy.Place(rev, placement)
}

func (c *confirmer) existingEdge(ctx context.Context) (Edge, error) {
	edge, err := c.edge(ctx)
	if err == nil && edge.Object == nil {
		err = fmt.Errorf("the Gateway %s of LIVEROUTE_GATEWAY does not exist", edge.Gateway)
	}
	return edge, err
}

// witnessTime is how long a single check waits for its sentinel.
const witnessTime = 5 * time.Second

// Check asks every replica once. That cannot show that something is gone. Only a route
// that passes, and whose servers can change, then waits for a sign that they are current.
func (c *confirmer) Check(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	q, tests := c.begin(len(expectations)), make([]traffic.Test, len(expectations))
	for i, expectation := range expectations {
		tests[i] = traffic.Failing(traffic.ErrNoEvidence)
		if e, is := expectation.(proxy.Serves); is {
			tests[i] = q.serves(e, false)
		}
	}
	reports := c.replicas.Check(ctx, tests...)
	var again []proxy.Expectation
	var into []*proxy.Report
	for i, expectation := range expectations {
		if e, is := expectation.(proxy.Serves); is && reports[i].Passed() && needsWitness(e) {
			again, into = append(again, e), append(into, &reports[i])
		}
	}
	ctx, cancel := context.WithTimeout(ctx, witnessTime)
	defer cancel()
	for i, report := range c.Await(ctx, again...) {
		*into[i] = report
	}
	return reports
}

// Survey has to ask for each route, as far as the time goes. Only a backend's answer shows that a Gateway has it.
func (c *confirmer) Survey(ctx context.Context, routes ...proxy.Serves) []proxy.Report {
	q := c.begin(len(routes))
	return traffic.Survey(ctx, c.replicas, routes, func(ctx context.Context, e proxy.Serves, pod replicas.Pod) (replicas.Seen, error) {
		return q.examine(ctx, e, pod, true)
	})
}

// Await asks until every replica meets every expectation, or ctx ends.
func (c *confirmer) Await(ctx context.Context, expectations ...proxy.Expectation) []proxy.Report {
	q, tests := c.begin(len(expectations)), make([]traffic.Test, len(expectations))
	defer q.sentinels.Remove(ctx)
	for i, expectation := range expectations {
		tests[i] = traffic.Failing(replicas.Hopeless(traffic.ErrNoEvidence))
		switch e := expectation.(type) {
		case proxy.Serves:
			tests[i] = q.serves(e, needsWitness(e))
		case proxy.Lacks:
			if e.Record != nil && e.Revision == nil {
				tests[i] = q.lacks(e)
			}
		}
	}
	return c.replicas.Await(ctx, tests...)
}

func (q *inquiry) serves(e proxy.Serves, witnessed bool) traffic.Test {
	t := traffic.Polling(func(ctx context.Context, pod replicas.Pod, last bool) (seen replicas.Seen, err error) {
		seen, err = q.examine(ctx, e, pod, last)
		if err == nil && witnessed {
			if err = q.witness(ctx, e, pod); err == nil { // the answers before it may have come from servers that are no longer the route's
				seen, err = q.examine(ctx, e, pod, last)
			}
		}
		if err != nil && last && !replicas.IsBlocked(err) {
			err = q.explain(ctx, e, err)
		}
		return seen, err
	})
	t.Patience = e.Patience
	return t
}

// examine asks one replica on each listener that the route's URL leads to.
func (q *inquiry) examine(ctx context.Context, e proxy.Serves, pod replicas.Pod, thorough bool) (seen replicas.Seen, _ error) {
	r := e.Revision.Route
	edge, listeners, err := q.listenersFor(ctx, e)
	if err != nil {
		return seen, err
	}
	seen.By = route.ByTraffic
	for _, l := range listeners {
		x := examiner{q.kube, e.Record, e.Revision, place{l, edge, pod}.visit(e.Client.Host)}
		if r.Protocol != route.HTTP {
			err = x.passthrough(ctx)
		} else if err = x.http(ctx, l, thorough); err == nil {
			seen.Warnings = x.visit.Warnings(fmt.Sprintf("the certificateRefs of the listener %q", l.Name))
		}
		if err != nil {
			return seen, err
		}
	}
	if r.Probe != nil {
		seen.By |= route.ByProbe
	}
	if e.Record.Staged.Is(e.Revision) {
		return seen, nil
	}
	// The API server's cache has fed the replica this route, so by now it has every older one.
	around, err := q.neighbours.around(ctx, e.Revision)
	if err != nil {
		return seen, fmt.Errorf("has the route, but liveroute %w", err)
	}
	if rivalry := around.rivalry(edge, listeners, e.Client.Host, q.wanted(e.Revision), nil); rivalry != nil {
		return seen, replicas.Blocked(fmt.Errorf("has the route, but %w", rivalry))
	}
	return seen, nil
}

func (c *confirmer) listenersFor(ctx context.Context, e proxy.Serves) (Edge, []Listener, error) {
	edge, err := c.existingEdge(ctx)
	if err != nil {
		return edge, nil, fmt.Errorf("was not asked: %w", err)
	}
	r := e.Revision.Route
	listeners := keepTo(e.Revision.Only, edge.arrivals(r, e.Client))
	if len(listeners) == 0 {
		err = noListener{r.Protocol, r.Namespace, e.Client.Host}
	}
	return edge, listeners, err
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
