package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// purpose is what one sentinel shows on a listener: that a replica has read all that a namespace has of one kind.
type purpose struct {
	namespace, listener string
	kind                kube.Resource
}

// sentinel returns the confirmation's sentinel for a purpose. The first to need it writes it.
func (c *check) sentinel(ctx context.Context, namespace string, l Listener, kind kube.Resource, b record.Backend) (*record.Record, error) {
	r := route.Route{Namespace: namespace, Protocol: route.HTTP}
	if kind == TLSRoutes {
		r.Protocol = route.Passthrough
	}
	r.Host = l.AnyHost(record.NewSentinelID(r.Protocol)) // since a route for its host would outrank one without
	onListener := *c.Config
	onListener.Gateway.Listener = string(l.Name)
	renderer := c.Store.Renderers[c.Name].With(&onListener)
	return c.Sentinel(ctx, purpose{namespace, string(l.Name), kind}, renderer, record.Revision{Route: r, Backends: []record.Backend{b}})
}

// shows asks a replica for an HTTP sentinel.
func (c *check) shows(ctx context.Context, at place, sentinel *record.Record) error {
	return c.questions(sentinel, sentinel.Active, at, sentinel.Active.Route.Host).trials(ctx)
}

// place is one listener of one replica.
type place struct {
	Listener
	state State
	pod   probe.Replica
}

func (p place) port() probe.Port { return p.state.Port(p.pod, p.Listener) }

// hasChangingServers reports whether a revision is about to be called ready, and has servers that come and go.
// A TLS handshake shows which server answers it, but a request does not.
func hasChangingServers(e probe.Serves) bool {
	return e.Revision.Route.Protocol == route.HTTP && !e.Staged() &&
		slices.ContainsFunc(e.Revision.Backends, func(b record.Backend) bool { return b.IP == "" })
}

// checkSlicesRead shows that a replica has read the namespace's EndpointSlices up to now, so that it
// sends nothing to an address that a pod has handed on. Its sentinel has a new slice, for one of the route's servers.
func (c *check) checkSlicesRead(ctx context.Context, e probe.Serves, pod probe.Replica) error {
	state, listeners, err := c.listenersFor(ctx, e)
	if err != nil {
		return err
	}
	server, err := probe.Reread(c.memory, "a server", func() (record.Backend, error) { return c.findServer(ctx, e) })
	if err != nil {
		return err
	}
	sentinel, err := c.sentinel(ctx, e.Record.Namespace, listeners[0], kube.EndpointSlices, server)
	if err != nil {
		return err
	}
	if err = c.shows(ctx, place{listeners[0], state, pod}, sentinel); err != nil {
		return probe.AwaitsSentinel(fmt.Errorf("has the route, but has not shown that it has read the latest EndpointSlices: for a new one, it %s", err.Error()))
	}
	return nil
}

// hasFixedServers reports whether each of a revision's Services is for one address, or for a Ready pod that still has
// the address that it had when the Service was made. No replica can know another server for those.
func (c *check) hasFixedServers(ctx context.Context, e probe.Serves) (bool, error) {
	for _, b := range e.Revision.Backends {
		if b.Address() == "" {
			return false, nil
		}
		servers, err := c.Store.Servers(ctx, e.Record, b)
		if !servers[net.JoinHostPort(b.Address(), strconv.Itoa(b.Port))] {
			return false, err
		}
	}
	return true, nil
}

func (c *check) findServer(ctx context.Context, e probe.Serves) (record.Backend, error) {
	b := e.Revision.Backends[0]
	servers, err := c.Store.Servers(ctx, e.Record, b)
	for server, inService := range servers {
		if at, err := netip.ParseAddrPort(server); err == nil && inService {
			return record.Backend{IP: at.Addr().String(), Port: int(at.Port()), Scheme: b.Scheme, Weight: 1}, nil
		}
	}
	return record.Backend{}, cmp.Or(err, errors.New("has a server that its Service no longer has"))
}
