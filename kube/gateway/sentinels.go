package gateway

import (
	"context"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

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
	if l.Protocol == gatewayv1.TLSProtocolType {
		r.Protocol = route.Passthrough
	}
	r.Host = l.AnyHost(record.NewSentinelID(r.Protocol)) // since a route for its host would outrank one without
	onListener := *c.Config
	onListener.Gateway.Listener = string(l.Name)
	renderer := c.Store.Renderers[c.Name].With(&onListener)
	return c.Sentinel(ctx, purpose{namespace, string(l.Name), kind}, renderer, record.Revision{Route: r, Backends: []record.Backend{b}})
}

// shows asks a replica for a sentinel.
func (c *check) shows(ctx context.Context, at place, sentinel *record.Record) error {
	q := c.questions(sentinel, sentinel.Active, at, sentinel.Active.Route.Host)
	if sentinel.Active.Route.Protocol != route.HTTP {
		return q.passthrough(ctx)
	}
	return q.trials(ctx)
}

// place is one listener of one replica.
type place struct {
	Listener
	state State
	pod   probe.Replica
}

func (p place) port() probe.Port { return p.state.Port(p.pod, p.Listener) }

// showsServer asks a replica for a sentinel that leads to one of a route's servers.
func (c *check) showsServer(ctx context.Context, e probe.Serves, pod probe.Replica, server record.Backend) error {
	state, listeners, err := c.listenersFor(ctx, e)
	if err != nil {
		return err
	}
	sentinel, err := c.sentinel(ctx, e.Record.Namespace, listeners[0], kube.EndpointSlices, server)
	if err != nil {
		return err
	}
	return c.shows(ctx, place{listeners[0], state, pod}, sentinel)
}
