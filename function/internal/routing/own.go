package routing

import (
	"context"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// OwnRoute returns the request's own route at ref, or nil.
func (s *Service) OwnRoute(ctx context.Context, req Request, ref route.Ref) (*route.Route, error) {
	rev, err := s.ownRevision(ctx, req, ref)
	if rev == nil {
		return nil, err
	}
	return &rev.Route, nil
}

// OwnRouteWithPods is OwnRoute, but also nil if one of the route's pods has lost its address.
func (s *Service) OwnRouteWithPods(ctx context.Context, req Request, ref route.Ref) (*route.Route, error) {
	rev, err := s.ownRevision(ctx, req, ref)
	if rev == nil {
		return nil, err
	}
	if _, fault, err := s.podsOf(ctx, rev); fault != nil || err != nil {
		return nil, err
	}
	return &rev.Route, nil
}

func (s *Service) ownRevision(ctx context.Context, req Request, ref route.Ref) (*kube.Revision, error) {
	about, err := ref.Resolve(req.defaults())
	if err != nil {
		return nil, err
	}
	f, err := s.find(ctx, req.Tenant, "", about.ID)
	if err != nil || !f.Phase().Routed() || !req.owns(f.Active) {
		return nil, err
	}
	return f.Active, nil
}

// OwnRoutes returns the request's own routes in a namespace, and those whose delete is unfinished.
func (s *Service) OwnRoutes(ctx context.Context, req Request, namespace string) ([]route.Route, error) {
	records, err := s.records(ctx, []string{namespace}, kube.Selection{Tenant: req.Tenant.Name, Origin: req.Origin, Source: req.Source, Whole: true})
	var routes []route.Route
	for _, rec := range records {
		if rec.Phase().Routed() {
			routes = append(routes, rec.Active.Route)
		} else if rec.Phase() == kube.Deleting {
			routes = append(routes, rec.Deleted.Last.Route)
		}
	}
	return routes, err
}

// IntactRoutes returns, by source, the routes of the request's origin in the tenant's
// default namespace and class, but for those that need writing again.
func (s *Service) IntactRoutes(ctx context.Context, req Request) (map[string]route.Route, error) {
	place := req.Tenant.Defaults()
	records, err := s.records(ctx, []string{place.Namespace}, kube.Selection{Tenant: req.Tenant.Name, Whole: true})
	if err != nil {
		return nil, err
	}
	children, err := s.Kube.Inventory(ctx, place.Namespace)
	if err != nil {
		return nil, err
	}
	routes, class := map[string]route.Route{}, s.Classes.Get(place.Class)
	for _, rec := range records {
		if rev := rec.Active; rec.Phase() == kube.Active && rev.Origin == req.Origin && rev.Route.Class == place.Class && class.Intact(rec, children) {
			routes[rev.Source] = rev.Route
		}
	}
	return routes, nil
}
