package routing

import (
	"cmp"
	"context"
	"errors"
	"time"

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
	result.Status.LastActivity = s.lastActivity(ctx, t, rec.Record)
	class := s.Classes.Get(result.Class)
	if class == nil {
		return withState(result, withoutClass), nil
	}
	report := class.Check(ctx, s.serves(ctx, rec.Record, rec.Active))[0]
	fault, err := s.findPodFault(ctx, rec.Active, podFault)
	return withState(result, despite(cmp.Or(Withdrawal(rec.Active), fault), report)), err
}

func (s *Service) lastActivity(ctx context.Context, t *settings.Tenant, rec *kube.Record) time.Time {
	return s.Activity.BeginForFew(ctx, t, rec.Active.Route.Class).Note(ctx, []*kube.Record{rec}).Last(rec)
}

// Withdrawal says why a sweep has taken a revision off the proxy, or is nil.
func Withdrawal(rev *kube.Revision) error {
	if rev.Harm == "" {
		return nil
	}
	return errors.New("it is withdrawn, since " + rev.Harm)
}

// withoutClass is the report on a route whose proxy cannot be asked.
var withoutClass = proxy.Report{Detail: "its class is no longer configured"}

// despite returns the replicas' report, unless the route has a fault that they cannot see.
func despite(fault error, report proxy.Report) proxy.Report {
	if fault != nil {
		return proxy.Report{Replicas: route.Replicas{Total: report.Total}, Detail: fault.Error()}
	}
	return report
}

// Check asks a class's replicas once about each of a tenant's routes that passes a test.
func (s *Service) Check(ctx context.Context, t *settings.Tenant, class string, keep func(route.Route) bool) (routes []route.Route, _ []proxy.Report, _ error) {
	records, err := s.table(ctx, t)
	var expectations []proxy.Expectation
	for _, rec := range records {
		if r := rec.Active.Route; r.Class == class && keep(r) {
			routes, expectations = append(routes, r), append(expectations, s.serves(ctx, rec, rec.Active))
		}
	}
	return routes, s.Classes.Get(class).Check(ctx, expectations...), err
}
