package routing

import (
	"context"
	"errors"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// A route without a host is reached at its class's public host, so a tenant that has such routes holds that host.

var errHostRequired = route.Invalid.Errorf("host is required, since a route without one would take the traffic of hosts that are not this tenant's")

// admitAmongTenants is admit, given the routes that the tenants have. One that had routes without a host
// before others came to its class goes on as it was, and so does the operator's own at a public URL that is no other's.
func (s *Service) admitAmongTenants(ctx context.Context, req Request, r route.Route) error {
	t, refusal := req.Tenant, admit(req, s.Settings, r)
	switch {
	case refusal == nil:
		return s.CheckPublicHost(ctx, t, r)
	case !errors.Is(refusal, errHostRequired) || len(t.Hosts) > 0:
		return refusal
	case t.Name == settings.DefaultName && s.Settings.Classes[r.Class].PublicURL != nil:
		r.Host = s.Settings.Classes[r.Class].PublicURL.Hostname()
		if refusal = s.Claims.Check(ctx, t, r); refusal == nil {
			return nil
		}
	}
	if has, err := s.hasHostless(ctx, t, r.Class); has || err != nil {
		return err
	}
	return refusal
}

// CheckPublicHost refuses a tenant's route for the host at which another tenant's routes without one are reached.
func (s *Service) CheckPublicHost(ctx context.Context, t *settings.Tenant, r route.Route) error {
	own := s.Settings.Classes[r.Class]
	for _, class := range append(slices.Clone(own.Others), own) {
		others := slices.DeleteFunc(slices.Clone(class.Tenants), func(other *settings.Tenant) bool { return other == t })
		if r.Host == "" || len(others) == 0 || !class.SharesProxy(own) ||
			s.Settings.Classes[class.Name].PublicHost(ctx) != r.Host {
			continue
		}
		for _, other := range others {
			if held, err := s.hasHostless(ctx, other, class.Name); err != nil {
				return route.Unavailable.Errorf("host %s may be another tenant's, whose routes cannot be read just now", r.Host)
			} else if held {
				return record.ClaimOf(r.Identity()).Taken("")
			}
		}
	}
	return nil
}

func (s *Service) hasHostless(ctx context.Context, t *settings.Tenant, class string) (bool, error) {
	return fair.Shared(ctx, s.Store.Readings, "list the routes without a host", [2]string{t.Name, class}, func(ctx context.Context) (has bool, _ error) {
		selection := record.Selection{Tenant: t.Name, Claim: &record.ClaimKey{Class: class}, OnlyHTTP: true}
		err := s.Catalog.EachRecord(ctx, t, selection, func(*record.Record) { has = true })
		return has, err
	})
}
