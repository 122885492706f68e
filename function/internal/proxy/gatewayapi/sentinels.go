package gatewayapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// purpose is what one sentinel shows: that a replica has read all that a namespace has of one kind.
type purpose struct {
	namespace string
	kind      kube.Resource
}

type sentinel struct {
	mu  sync.Mutex // guards rec
	rec *kube.Record
}

// post returns the inquiry's sentinel for a purpose. The first to need it writes it, with the revision that want returns.
func (q *inquiry) post(ctx context.Context, p purpose, want func() (route.Route, kube.Backend, error)) (*kube.Record, error) {
	stored, _ := q.posted.LoadOrStore(p, new(sentinel))
	s := stored.(*sentinel)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rec != nil {
		return s.rec, nil
	}
	r, b, err := want()
	if r.Namespace = p.namespace; err != nil {
		return nil, err
	}
	if s.rec, err = q.sentinels.Post(ctx, kube.Revision{Output: kube.GatewayAPI, Route: r, Backends: []kube.Backend{b}}); err != nil {
		return nil, replicas.Hopeless(err) // or each poll would write another
	}
	return s.rec, nil
}

// shows asks a replica for an HTTP sentinel. One listener is enough, since another may turn its namespace away by a selector.
func (q *inquiry) shows(ctx context.Context, edge Edge, sentinel *kube.Record, pod replicas.Pod) (err error) {
	for _, l := range edge.Listeners(route.HTTP, sentinel.Namespace) {
		visit := &traffic.Visit{Door: edge.Door(pod, l), Host: l.AnyHost(sentinel.Active.ID)}
		if err = (examiner{q.kube, sentinel, sentinel.Active, visit}).trials(ctx); err == nil {
			break
		}
	}
	return err
}

// needsWitness reports whether a revision is about to be called ready, and has servers that come and go.
// A TLS handshake shows which server answers it, but a request does not.
func needsWitness(e proxy.Serves) bool {
	return e.Revision.Route.Protocol == route.HTTP && !e.Record.Staged.Is(e.Revision) &&
		slices.ContainsFunc(e.Revision.Backends, func(b kube.Backend) bool { return b.IP == "" })
}

// witness shows that a replica has read the namespace's EndpointSlices up to now, so that it
// sends nothing to an address that a pod has handed on. Its sentinel has a new slice, for one of the route's servers.
func (q *inquiry) witness(ctx context.Context, e proxy.Serves, pod replicas.Pod) error {
	edge, err := q.edge(ctx)
	if err != nil {
		return err
	}
	sentinel, err := q.post(ctx, purpose{e.Record.Namespace, kube.EndpointSlices}, func() (route.Route, kube.Backend, error) {
		b := e.Revision.Backends[0]
		servers, err := q.kube.Servers(ctx, e.Record, b)
		for server, inService := range servers {
			if at, err := netip.ParseAddrPort(server); err == nil && inService {
				return route.Route{Protocol: route.HTTP}, kube.Backend{IP: at.Addr().String(), Port: int(at.Port()), Scheme: b.Scheme, Weight: 1}, nil
			}
		}
		return route.Route{}, b, errors.Join(err, errors.New("has a server that its Service no longer has"))
	})
	if err != nil {
		return err
	}
	if err = q.shows(ctx, edge, sentinel, pod); err != nil {
		return fmt.Errorf("has the route, but has not shown that it has read the latest EndpointSlices: for a new one, it %s", err.Error())
	}
	return nil
}

// lacks returns the test that a replica has read the delete of a route. Gateway API does not promise that
// a replica takes changes in order, so the deleted revision is asked for too, where the record remembers it.
func (q *inquiry) lacks(marker *kube.Record) traffic.Test {
	var last route.Result
	if marker.Deleted != nil {
		last = marker.Deleted.Last
	}
	return traffic.Polling(func(ctx context.Context, pod replicas.Pod, thorough bool) (replicas.Seen, error) {
		edge, err := q.edge(ctx)
		switch {
		case err != nil:
			err = fmt.Errorf("was not asked: %w", err)
		case route.ProtocolOf(marker.ID) == route.HTTP:
			err = q.lacksHTTP(ctx, edge, marker.Namespace, last, pod, thorough)
		default:
			err = q.lacksPassthrough(ctx, edge, marker.Namespace, last, pod, thorough)
		}
		return replicas.Seen{By: route.ByTraffic}, err
	})
}

var (
	errStillServed = errors.New("still serves the route")
	errBehind      = errors.New("has not shown that it has read the delete")
)

func (q *inquiry) lacksHTTP(ctx context.Context, edge Edge, namespace string, last route.Result, pod replicas.Pod, thorough bool) error {
	listeners := edge.Listeners(route.HTTP, namespace)
	if listeners == nil {
		return nil
	}
	sentinel, err := q.post(ctx, purpose{namespace, kube.HTTPRoutes}, func() (route.Route, kube.Backend, error) {
		return route.Route{Protocol: route.HTTP}, noBackend, nil
	})
	if err != nil {
		return err
	}
	// A Gateway that turns the sentinel away has none of the namespace's routes.
	if err := q.shows(ctx, edge, sentinel, pod); err != nil && (!thorough || q.recallStatus(ctx, sentinel).refusal == nil) {
		return fmt.Errorf("%w: it %s", errBehind, err.Error())
	}
	for _, l := range listeners {
		visit := &traffic.Visit{Door: edge.Door(pod, l), Host: last.Host}
		if visit.Host == "" {
			visit.Host = l.AnyHost("deleted")
		}
		if revision := last.Status.Revision; revision != "" && covers(l.hostname(), visit.Host) {
			// Whatever has the path now may be slow, or down.
			if answer, _ := visit.Ask(ctx, trialPath(revision, false, 0)); answer.Header.Get(trial.ProbeHeader) == revision {
				return errStillServed
			}
		}
	}
	return nil
}

// lacksPassthrough relies on a Gateway hanging up on a TLSRoute whose Service does not exist. If it
// hangs up on unknown names too, its controller's word on the sentinel has to do.
func (q *inquiry) lacksPassthrough(ctx context.Context, edge Edge, namespace string, last route.Result, pod replicas.Pod, thorough bool) error {
	listeners := slices.DeleteFunc(edge.Listeners(route.Passthrough, namespace), func(l Listener) bool { return l.unclaimedHost("any") == "" })
	if len(listeners) == 0 {
		return nil
	}
	hangsUp := func(l Listener, name string) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, traffic.AnswerTime)
		defer cancel()
		greeting, err := edge.Door(pod, l).Greet(ctx, name, "")
		if err != nil {
			err = fmt.Errorf("has the %s, which %w", edge.Door(pod, l), err)
		}
		return greeting == ask.HungUp, err
	}
	sentinel, err := q.post(ctx, purpose{namespace, kube.TLSRoutes}, func() (route.Route, kube.Backend, error) {
		return route.Route{Protocol: route.Passthrough, Host: listeners[0].unclaimedHost(trial.NewSentinelID(route.Passthrough))}, noBackend, nil
	})
	if err != nil {
		return err
	}
	onUnknown, unknownErr := hangsUp(listeners[0], listeners[0].unclaimedHost("unknown"))
	onSentinel, err := hangsUp(listeners[0], sentinel.Active.Route.Host)
	switch {
	case unknownErr != nil || err != nil:
		return errors.Join(err, unknownErr)
	case onSentinel && !onUnknown:
		return nil
	case !thorough && !onUnknown:
		return errBehind
	}
	if status := q.recallStatus(ctx, sentinel); status.refusal == nil && (!onUnknown || !status.accepted) {
		return errBehind
	}
	for _, l := range taking(listeners, proxy.Client{Host: last.Host}) {
		if revision := last.Status.Revision; revision != "" && onUnknown {
			if gone, err := hangsUp(l, below(last.Host, revision)); !gone {
				return errors.Join(errStillServed, err)
			}
		}
	}
	return nil
}
