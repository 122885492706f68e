package routing

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// admit checks a route in normal form against what its tenant and class allow.
func admit(req Request, all *settings.Settings, r route.Route) error {
	if err := req.Tenant.CheckPlace(r.Namespace, r.Class); err != nil {
		return err
	}
	class := all.Classes[r.Class]
	switch {
	case r.Protocol == route.TCP && !slices.Contains(class.TCPPorts(), r.Port):
		return route.Forbidden.Errorf("port %d is not open to tcp routes in class %s, whose ports are %v", r.Port, r.Class, class.TCPPorts())
	case r.Protocol == route.TCP:
		return nil
	case r.Host == "" && (len(class.Tenants) > 1 || len(req.Tenant.Hosts) > 0):
		return route.Invalid.Errorf("host is required, since a route without one would take the traffic of hosts that are not this tenant's")
	case req.AnyHost:
		return nil
	}
	return req.Tenant.CheckHost(r.Host)
}

// checkRivals refuses a new route whose host has routes of a protocol that the proxy cannot serve beside it.
func (s *Service) checkRivals(ctx context.Context, t *settings.Tenant, r route.Route) error {
	rival := s.Classes.Get(r.Class).Rival(r)
	if rival == "" {
		return nil
	}
	var others []*kube.Record
	var err error
	if rival == route.Passthrough { // a host has at most one of those, so there is no need for a listing
		var f found
		f, err = s.find(ctx, t, "", route.Identity{Class: r.Class, Protocol: rival, Host: r.Host}.ID())
		others = []*kube.Record{f.Record}
	} else {
		key := kube.ClaimOf(r.Identity())
		others, err = s.records(ctx, t, kube.Selection{Claim: &key})
	}
	if err == nil && slices.ContainsFunc(others, func(rec *kube.Record) bool { return rec.Phase().Routed() && route.ProtocolOf(rec.ID) == rival }) {
		return route.Conflict.Errorf("host %s cannot have both HTTPS and passthrough routes on one entry point", r.Host)
	}
	return err
}

// checkClashes refuses a revision that would change what another route in the tenant's namespaces does.
func (s *Service) checkClashes(ctx context.Context, t *settings.Tenant, want *kube.Revision) error {
	clash := s.Classes.Get(want.Route.Class).Clash(want)
	if clash == nil {
		return nil
	}
	if err := clash(want); err != nil {
		return err
	}
	others, err := s.records(ctx, t, kube.Selection{})
	for _, rec := range others {
		for _, rev := range rec.Revisions() {
			if err == nil && rev.Route.Class == want.Route.Class && rec.ID != want.Route.Identity().ID() {
				err = clash(rev)
			}
		}
	}
	return err
}
