package routing

import (
	"context"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// What a door may ask about the routes that came through it.

// Own returns the route that the request's door added at ref, or nil.
func (s *Service) Own(ctx context.Context, req Request, ref route.Ref) (*route.Route, error) {
	about, err := ref.Resolve(req.Tenant.Defaults())
	if err != nil {
		return nil, err
	}
	found, err := s.find(ctx, req.Tenant, "", about.ID)
	if err != nil || found.Active == nil || !req.added(found.Active) {
		return nil, err
	}
	return &found.Active.Route, nil
}

// FromSource returns the routes of a namespace that the request's door added for its source.
func (s *Service) FromSource(ctx context.Context, req Request, namespace string) ([]route.Route, error) {
	records, err := s.records(ctx, []string{namespace}, kube.Selection{Tenant: req.Tenant.Name, Origin: req.Origin, Source: req.Source})
	var routes []route.Route
	for _, rec := range records {
		if rec.Active != nil {
			routes = append(routes, rec.Active.Route)
		}
	}
	return routes, err
}

// Whole returns, by source, the routes that the request's door added in the
// tenant's default namespace and class, but for those that are half written.
func (s *Service) Whole(ctx context.Context, req Request) (map[string]route.Route, error) {
	place := req.Tenant.Defaults()
	records, err := s.records(ctx, []string{place.Namespace}, kube.Selection{Tenant: req.Tenant.Name, Whole: true})
	if err != nil {
		return nil, err
	}
	children, err := s.kube.Inventory(ctx, place.Namespace)
	if err != nil {
		return nil, err
	}
	routes, edge := map[string]route.Route{}, s.classes[place.Class].Edge
	for _, rec := range records {
		if rev := rec.Active; rev != nil && rev.Origin == req.Origin && rev.Route.Class == place.Class &&
			rec.Staged == nil && rec.Current(edge) && children.Intact(rec, edge) {
			routes[rev.Source] = rev.Route
		}
	}
	return routes, nil
}

// CheckErrorPage returns the refusal that an error page would meet in the tenant's default namespace and class.
func (s *Service) CheckErrorPage(ctx context.Context, req Request, page route.ErrorPage) error {
	r, err := route.Route{Target: page.Target, ErrorPage: &page}.Normalize(req.Tenant.Defaults())
	if err == nil {
		_, err = resolver{s.kube, req, s.classes[r.Class], r}.errorPage(ctx)
	}
	return err
}
