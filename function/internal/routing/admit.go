package routing

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// admit checks a route in normal form against what its tenant and class allow.
func (s *Service) admit(req Request, r route.Route) error {
	if err := Authorize(req.Tenant, r.Namespace, r.Class); err != nil {
		return err
	}
	c := s.classes[r.Class]
	switch {
	case r.Protocol == route.TCP && c.Edge.Ports[r.Port] == "":
		return route.Forbidden.Errorf("port %d is not open to tcp routes in class %s, whose ports are %v", r.Port, r.Class, slices.Sorted(maps.Keys(c.Edge.Ports)))
	case r.Protocol == route.TCP:
		return nil
	case r.Host == "" && (len(c.Tenants) > 1 || len(req.Tenant.Hosts) > 0):
		return route.Invalid.Errorf("host is required, since a route without one would take the traffic of hosts that are not this tenant's")
	case r.Protocol == route.Passthrough && req.Origin == route.OriginDask:
		return nil // the name is made from the tenant's own namespace
	}
	return allowHost(req.Tenant, r.Host)
}

func allowHost(t *settings.Tenant, host string) error {
	if !t.AllowsHost(host) {
		return route.Forbidden.Errorf("host %s is not open to this caller, who may use %s", host, strings.Join(t.Hosts, ", "))
	}
	return nil
}

// checkServerName refuses a new route that would compete for TLS connections
// with one of the other protocol. Traefik gives them all to the HTTPS router.
func (c *change) checkServerName(ctx context.Context, r route.Route) error {
	edge := c.class.Edge
	shared := slices.ContainsFunc(edge.EntryPoints, func(name string) bool { return slices.Contains(edge.PassthroughEntryPoints, name) })
	if r.Host == "" || edge.TLS == nil || !shared {
		return nil
	}
	rival := route.Conflict.Errorf("host %s cannot have both HTTPS and passthrough routes on one entry point", r.Host)
	if r.Protocol == route.HTTP {
		id := route.Identity{Class: r.Class, Protocol: route.Passthrough, Host: r.Host}.ID()
		other, err := c.find(ctx, c.req.Tenant, "", id)
		if err == nil && other.Active != nil {
			return rival
		}
		return err
	}
	key := kube.ClaimOf(r.Identity())
	others, err := c.records(ctx, c.req.Tenant.Namespaces, kube.Selection{Claim: &key})
	if err == nil && slices.ContainsFunc(others, func(rec *kube.Record) bool { return route.ProtocolOf(rec.ID) == route.HTTP }) {
		return rival
	}
	return err
}
