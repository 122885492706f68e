package routing

import (
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// admit checks a route in normal form against what its tenant and class allow.
func admit(req Request, all *settings.Settings, r route.Route) error {
	if err := req.Tenant.CheckPlace(r.Namespace, r.Class); err != nil {
		return err
	}
	class := all.Classes[r.Class]
	switch {
	case r.Protocol == route.TCP && !slices.Contains(class.TCPPorts, r.Port):
		return route.Forbidden.Errorf("port %d is not open to tcp routes in class %s, whose ports are %v", r.Port, r.Class, class.TCPPorts)
	case r.Protocol == route.TCP:
		return nil
	case r.Host == "" && (len(class.Tenants) > 1 || len(req.Tenant.Hosts) > 0):
		return errHostRequired
	case req.anyHostFor != "" && req.anyHostFor == r.Protocol:
		return nil
	}
	return req.Tenant.CheckHost(r.Host)
}

// checkRivals refuses a new route whose host has routes of a protocol that the proxy cannot serve beside it.
func (s *Service) checkRivals(ctx context.Context, t *settings.Tenant, r route.Route) error {
	rival := s.Settings.Classes[r.Class].Renderer.Rival(r)
	if rival == "" {
		return nil
	}
	var taken bool
	var err error
	look := func(rec *record.Record) { taken = taken || (rec.Phase().Routed() && route.ProtocolOf(rec.ID) == rival) }
	if rival == route.Passthrough { // a host has at most one of those, so there is no need for a listing
		var f catalog.Found
		if f, err = s.Catalog.Find(ctx, t, "", route.Identity{Class: r.Class, Protocol: rival, Host: r.Host}.ID()); err == nil {
			look(f.Record)
		}
	} else {
		key := record.ClaimOf(r.Identity())
		err = s.Catalog.EachRecord(ctx, t, record.Selection{Claim: &key}, look)
	}
	if taken {
		return errRivals(r.Host)
	}
	return err
}

func errRivals(host string) error {
	return route.Conflict.Errorf("host %s cannot have both HTTPS and passthrough routes on one entry point", host)
}

// checkClashes refuses a revision that would change what another route in the tenant's namespaces does.
func (s *Service) checkClashes(ctx context.Context, t *settings.Tenant, want *record.Revision) error {
	clash := s.Settings.Classes[want.Route.Class].Renderer.Clash(want)
	if clash == nil {
		return nil
	}
	if err := clash(want); err != nil {
		return err
	}
	others, err := s.mayClash(ctx, t)
	for _, rev := range others {
		if err == nil && rev.Route.Class == want.Route.Class && rev.Route.Identity() != want.Route.Identity() {
			err = clash(rev)
		}
	}
	return err
}

// mayClash returns the revisions in a tenant's namespaces that can clash with any, without their data.
func (s *Service) mayClash(ctx context.Context, t *settings.Tenant) ([]*record.Revision, error) {
	return fair.Shared(ctx, s.Store.Readings, "list the tenant's routes", t, func(ctx context.Context) (all []*record.Revision, _ error) {
		err := s.Catalog.EachRecord(ctx, t, record.Selection{}, func(rec *record.Record) {
			for _, rev := range rec.Revisions() {
				rev.Route.Data = nil
				if class := s.Settings.Classes[rev.Route.Class]; class != nil && class.Renderer.Clash(rev) != nil {
					all = append(all, rev)
				}
			}
		})
		return all, err
	})
}
