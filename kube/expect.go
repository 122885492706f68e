package kube

import (
	"context"
	"net"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/traefik"
)

// Router returns what Traefik reports once it serves one of a record's revisions.
func (c *Client) Router(r *Record, rev *Revision, e Edge) traefik.Router {
	id := rev.Route.Identity()
	want := traefik.Router{
		TCP:         id.Protocol != route.HTTP,
		Namespace:   r.Namespace,
		Name:        r.Name(),
		EntryPoints: e.EntryPointsFor(id),
	}
	want.Rule, want.Priority = r.rule(rev)
	if !want.TCP {
		want.Middlewares = len(e.Middlewares) + len(rev.middlewareSpecs(r.Name()))
	}
	for _, b := range rev.Backends {
		backend := traefik.Backend{Service: b.serviceName(r.Name()), Scheme: b.Scheme, Weight: b.Weight, External: b.External != ""}
		if host := b.IP + b.External; host != "" {
			backend.Address = net.JoinHostPort(host, strconv.Itoa(b.Port))
		} else {
			backend.Endpoints = c.endpointsOf(r.Namespace, backend.Service, b.targetPort())
		}
		want.Backends = append(want.Backends, backend)
	}
	if r.Staged.Is(rev) {
		want.Index = 1
		return want
	}
	want.Host, want.Path, want.Dialect = id.Host, id.Path, rev.Dialect
	if probe := rev.Route.Probe; probe != nil {
		want.Probe = &traefik.Probe{Path: probe.Path, Revision: rev.ID}
		base := strings.TrimSuffix(id.Path, "/")
		if !route.Under(probe.Path, id.Path) {
			want.Probe.Path = base + probe.Path
		}
		if strings.TrimSuffix(want.Probe.Path, "/") == base && rev.Route.Index != "" {
			want.Probe.Path = base + rev.Route.Index // Traefik itself would answer the bare path
		}
	}
	return want
}

// Vacant returns an error that names a Service of the revision with no ready endpoints, or nil.
func (c *Client) Vacant(ctx context.Context, r *Record, rev *Revision) error {
	return c.Router(r, rev, Edge{}).Vacant(ctx)
}
