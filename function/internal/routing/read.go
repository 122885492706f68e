package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Get returns a tenant's route, with its state as the proxy gives it now.
func (s *Service) Get(ctx context.Context, t *settings.Tenant, id string) (route.Result, error) {
	notFound := route.NotFound.Errorf("no route has the id %s", route.Quote(id))
	if !route.ValidID(id) {
		return route.Result{}, notFound
	}
	rec, err := s.find(ctx, t, "", id)
	if err != nil {
		return route.Result{}, err
	}
	if !rec.Phase().Routed() {
		return route.Result{}, notFound
	}
	result := s.current(ctx, rec.Record)
	class := s.Classes.Get(result.Class)
	if class == nil {
		result.Status.State, result.Status.Detail = route.Pending, "its class is no longer configured"
		return result, nil
	}
	report := class.Check(ctx, s.serves(ctx, rec.Record, rec.Active))[0]
	_, fault, err := s.podsOf(ctx, rec.Active)
	if fault != nil {
		report = proxy.Report{Replicas: route.Replicas{Total: report.Total}, Detail: fault.Error()}
	}
	return withState(result, report), err
}

// List returns the routes of a tenant that filter selects, without asking the proxy.
func (s *Service) List(ctx context.Context, t *settings.Tenant, filter route.Ref) (route.Listing, error) {
	listing := route.Listing{Routes: []route.Result{}}
	selects, err := filter.Filter()
	if err = cmp.Or(err, t.CheckPlace(filter.Namespace, filter.Class)); err != nil {
		return listing, err
	}
	for _, namespace := range t.Namespaces {
		if filter.Namespace != "" && namespace != filter.Namespace {
			continue
		}
		records, unreadable, err := s.Kube.Records(ctx, namespace, kube.Selection{Tenant: t.Name})
		if err != nil {
			return listing, err
		}
		for _, rec := range records {
			if rec.Phase().Routed() && selects(rec.Active.Route) {
				listing.Routes = append(listing.Routes, s.current(ctx, rec))
			}
		}
		for _, u := range unreadable {
			listing.Warnings = append(listing.Warnings, u.Err.Error())
		}
	}
	slices.SortFunc(listing.Routes, func(a, b route.Result) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Port, b.Port))
	})
	return listing, nil
}

// Check asks a class's replicas once about each of a tenant's routes that passes a test.
func (s *Service) Check(ctx context.Context, t *settings.Tenant, class string, keep func(route.Route) bool) (routes []route.Route, _ []proxy.Report, _ error) {
	records, err := s.records(ctx, t.Namespaces, kube.Selection{Tenant: t.Name})
	var expectations []proxy.Expectation
	for _, rec := range records {
		if r := rec.Active.Route; r.Class == class && keep(r) {
			routes, expectations = append(routes, r), append(expectations, s.serves(ctx, rec, rec.Active))
		}
	}
	return routes, s.Classes.Get(class).Check(ctx, expectations...), err
}
