package kube

import (
	"context"
	"net"
	"strconv"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Router returns what Traefik reports once it serves one of a record's revisions.
func (c *Client) Router(r *Record, rev *Revision, e Edge) traefik.Router {
	id := rev.Route.Identity()
	want := traefik.Router{
		TCP:         id.Protocol != route.HTTP,
		Namespace:   r.Namespace,
		Name:        r.Name(),
		EntryPoints: e.EntryPointsOf(rev),
	}
	own := r.rulesOf(rev).own()
	want.Rule, want.Priority = own.match, own.priority
	if !want.TCP {
		want.Middlewares = len(e.Middlewares) + len(rev.middlewareSpecs(r.Name()))
	}
	for _, b := range rev.Backends {
		want.Backends = append(want.Backends, c.backend(r, b))
	}
	if r.Staged.Is(rev) {
		want.Index = 1
		return want
	}
	want.Host, want.Path, want.Dialect = id.Host, id.Path, rev.Dialect
	if rev.Route.Probe != nil {
		want.Probe = &traefik.Probe{Path: trial.ProbePath(rev.Route), Revision: rev.ID}
	}
	return want
}

func (c *Client) backend(r *Record, b Backend) traefik.Backend {
	want := traefik.Backend{Service: b.ServiceName(r.Name()), Scheme: b.Scheme, Weight: b.Weight, External: b.External != ""}
	switch host := b.IP + b.External; {
	case host != "":
		want.Address = net.JoinHostPort(host, strconv.Itoa(b.Port))
	case b.SelectsPod():
		want.Pod = b.Pod.Name
		want.Endpoints = func(ctx context.Context) (map[string]bool, error) { return c.serversOfPod(ctx, r.Namespace, b) }
	default:
		want.Endpoints = c.endpointsOf(r.Namespace, want.Service, b.targetPort())
	}
	return want
}

// Vacant returns an error that names a Service of the revision with no ready endpoints, or a pod that is not Ready, or nil.
func (c *Client) Vacant(ctx context.Context, r *Record, rev *Revision) error {
	want := c.Router(r, rev, Edge{})
	if rev.pageSelectsPod() { // without which Traefik may drop the route's own rule
		want.Backends = append(want.Backends, c.backend(r, *rev.ErrorPage))
	}
	return want.Vacant(ctx)
}
