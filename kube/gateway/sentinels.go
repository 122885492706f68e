package gateway

import (
	"context"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// purpose is what one sentinel shows on a listener: that a replica has read all that a namespace has of one kind.
type purpose struct {
	namespace, listener string
	// after is that kind, or a route that someone else wrote.
	after any
}

// sentinel returns the confirmation's sentinel for a purpose. The first to need it writes it.
// Its host is below parent, if that is given.
func (c *check) sentinel(ctx context.Context, namespace, parent string, l Listener, after any, b record.Backend) (*record.Record, error) {
	r := route.Route{Namespace: namespace, Protocol: route.HTTP}
	if l.Protocol == gatewayv1.TLSProtocolType {
		r.Protocol = route.Passthrough
	}
	r.Host = l.AnyHost(record.NewSentinelID(r.Protocol)) // since a route for its host would outrank one without
	if parent != "" {
		r.Host = below(parent, record.NewSentinelID(r.Protocol))
	}
	onListener := *c.Config
	onListener.Gateway.Listener = string(l.Name)
	renderer := c.Store.Renderers[c.Name].With(&onListener)
	return c.Sentinel(ctx, purpose{namespace, string(l.Name), after}, renderer, record.Revision{Route: r, Backends: []record.Backend{b}})
}

// shows asks a replica for an HTTP sentinel.
func (c *check) shows(ctx context.Context, at place, sentinel *record.Record) error {
	return c.questions(sentinel, sentinel.Active, at, sentinel.Active.Route.Host).http(ctx, at.Listener)
}

// place is one listener of one replica.
type place struct {
	Listener
	state State
	pod   probe.Replica
}

func (p place) port() probe.Port { return p.state.Port(p.pod, p.Listener) }

// showsServer asks a replica for a sentinel that leads to one of a route's servers.
func (c *check) showsServer(ctx context.Context, e probe.Serves, pod probe.Replica, server record.Backend) (seen probe.Seen, _ error) {
	state, listeners, err := c.listenersFor(ctx, e)
	if err != nil {
		return seen, err
	}
	at, parent := place{listeners[0], state, pod}, ""
	if r := e.Revision.Route; r.Protocol != route.HTTP { // whose backend may take no names but those below its host
		at.Listener, parent = listeners[max(0, slices.IndexFunc(listeners, func(l Listener) bool { return !l.takesOneName() }))], r.Host
	}
	sentinel, err := c.sentinel(ctx, e.Record.Namespace, parent, at.Listener, kube.EndpointSlices, server)
	switch {
	case err != nil:
	case parent == "":
		err = c.shows(ctx, at, sentinel)
	default:
		seen.HungUp, err = c.questions(sentinel, sentinel.Active, at, "").passthrough(ctx)
	}
	return seen, err
}
