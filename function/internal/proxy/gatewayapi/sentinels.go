package gatewayapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// purpose is what one sentinel shows on a listener: that a replica has read all that a namespace has of one kind.
type purpose struct {
	namespace, listener string
	kind                kube.Resource
}

type sentinel struct {
	once sync.Once
	rec  *kube.Record
	err  error
}

// post returns the inquiry's sentinel for a purpose. The first to need it writes it.
func (q *inquiry) post(ctx context.Context, namespace string, l Listener, kind kube.Resource, b kube.Backend) (*kube.Record, error) {
	stored, _ := q.posted.LoadOrStore(purpose{namespace, string(l.Name), kind}, new(sentinel))
	s := stored.(*sentinel)
	s.once.Do(func() {
		r := route.Route{Namespace: namespace, Protocol: route.HTTP}
		if kind == kube.TLSRoutes {
			r.Protocol = route.Passthrough
		}
		r.Host = l.AnyHost(trial.NewSentinelID(r.Protocol)) // since a route for its host would outrank one without
		onListener := settings.Class{Edge: q.Class.Edge, Gateway: &settings.Gateway{Namespace: q.Class.Gateway.Namespace, Name: q.Class.Gateway.Name, Listener: string(l.Name)}}
		if s.rec, s.err = q.sentinels.Post(ctx, Renderer{&onListener}, kube.Revision{Output: kube.GatewayAPI, Route: r, Backends: []kube.Backend{b}}); s.err != nil {
			s.err = replicas.Hopeless(s.err)
		}
	})
	return s.rec, s.err
}

// shows asks a replica for an HTTP sentinel.
func (q *inquiry) shows(ctx context.Context, at place, sentinel *kube.Record) error {
	return examiner{q.kube, sentinel, sentinel.Active, at.visit(sentinel.Active.Route.Host)}.trials(ctx)
}

// place is one listener of one replica.
type place struct {
	Listener
	edge Edge
	pod  replicas.Pod
}

func (p place) visit(host string) *traffic.Visit {
	return &traffic.Visit{Door: p.edge.Door(p.pod, p.Listener), Host: host}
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
	if fixed, err := q.hasFixedServers(ctx, e); fixed || err != nil {
		return err
	}
	edge, listeners, err := q.listenersFor(ctx, e)
	if err != nil {
		return err
	}
	server, err := replicas.Reread(ctx, "a server", func() (kube.Backend, error) { return q.findServer(ctx, e) })
	if err != nil {
		return err
	}
	sentinel, err := q.post(ctx, e.Record.Namespace, listeners[0], kube.EndpointSlices, server)
	if err != nil {
		return err
	}
	if err = q.shows(ctx, place{listeners[0], edge, pod}, sentinel); err != nil {
		return fmt.Errorf("has the route, but has not shown that it has read the latest EndpointSlices: for a new one, it %s", err.Error())
	}
	return nil
}

// hasFixedServers reports whether each of a revision's Services is for one address, or for a Ready pod that still has
// the address that it had when the Service was made. No replica can know another server for those.
func (q *inquiry) hasFixedServers(ctx context.Context, e proxy.Serves) (bool, error) {
	for _, b := range e.Revision.Backends {
		if b.Address() == "" {
			return false, nil
		}
		servers, err := q.kube.Servers(ctx, e.Record, b)
		if !servers[net.JoinHostPort(b.Address(), strconv.Itoa(b.Port))] {
			return false, err
		}
	}
	return true, nil
}

func (q *inquiry) findServer(ctx context.Context, e proxy.Serves) (kube.Backend, error) {
	b := e.Revision.Backends[0]
	servers, err := q.kube.Servers(ctx, e.Record, b)
	for server, inService := range servers {
		if at, err := netip.ParseAddrPort(server); err == nil && inService {
			return kube.Backend{IP: at.Addr().String(), Port: int(at.Port()), Scheme: b.Scheme, Weight: 1}, nil
		}
	}
	return kube.Backend{}, cmp.Or(err, errors.New("has a server that its Service no longer has"))
}
