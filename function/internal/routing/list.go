package routing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Depth is how much a listing finds out about each route.
type Depth int

// Each depth has all that those before it have.
const (
	Bare         Depth = iota // what the records say
	WithActivity              // when each was last used
	WithState                 // whether the proxy serves each, and what it dies with
)

// surveyTime leaves time for the answer where a proxy has to be asked for each route.
func surveyTime(left time.Duration) time.Duration { return min(left/2, 10*time.Second) }

// List returns the routes of a tenant that filter selects.
func (s *Service) List(ctx context.Context, t *settings.Tenant, filter route.Ref, depth Depth) (route.Listing, error) {
	selects, err := filter.Filter()
	if err = cmp.Or(err, t.CheckPlace(filter.Namespace, filter.Class)); err != nil {
		return route.Listing{}, err
	}
	sample := new(activity.Sample)
	if depth >= WithActivity {
		sample = s.Activity.Begin(ctx, t)
	}
	scopes := settings.Scopes(t)
	if filter.Namespace != "" {
		scopes = []string{filter.Namespace}
	}
	var listing route.Listing
	var routes []*kube.Record
	for _, scope := range scopes {
		records, unreadable, err := s.recordsIn(ctx, t, scope, kube.Selection{Tenant: t.Name})
		if err != nil {
			return listing, err
		}
		routes = append(routes, slices.DeleteFunc(records, func(rec *kube.Record) bool { return !rec.Phase().Routed() || !selects(rec.Active.Route) })...)
		for _, u := range unreadable {
			listing.Warnings = append(listing.Warnings, u.Err.Error())
		}
	}
	slices.SortFunc(routes, func(x, y *kube.Record) int {
		a, b := &x.Active.Route, &y.Active.Route
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Port, b.Port))
	})
	times := sample.Note(ctx, routes)
	listing.Routes = make([]route.Result, len(routes))
	for i, rec := range routes {
		result := s.current(ctx, rec)
		if owner := rec.Active.Owner; owner != nil && depth >= WithState {
			result.Status.Owner = owner.Kind + "/" + owner.Name
		}
		result.Status.LastActivity = times.Last(rec)
		listing.Routes[i] = result
	}
	if depth < WithState {
		return listing, nil
	}
	if times.Err != nil {
		listing.Warnings = append(listing.Warnings, "some activity may be missing: "+times.Err.Error())
	}
	err = s.survey(ctx, t, routes, &listing)
	return listing, err
}

// survey gives each listed route its state. routes are their records.
func (s *Service) survey(ctx context.Context, t *settings.Tenant, routes []*kube.Record, listing *route.Listing) error {
	byClass := map[string][]int{}
	for i, r := range listing.Routes {
		if s.Classes.Get(r.Class) == nil {
			listing.Routes[i] = withoutClass(r)
		} else {
			byClass[r.Class] = append(byClass[r.Class], i)
		}
	}
	asking, cancel := bounded.Time(ctx, surveyTime)
	defer cancel()
	reports := make([]proxy.Report, len(routes))
	bounded.Each(asking, slices.Collect(maps.Keys(byClass)), func(ctx context.Context, class string) {
		var expectations []proxy.Serves
		for _, i := range byClass[class] {
			expectations = append(expectations, s.serves(ctx, routes[i], routes[i].Active))
		}
		for j, report := range s.Classes.Get(class).Survey(ctx, expectations...) {
			reports[byClass[class][j]] = report
		}
	})
	faults, err := s.podFaults(ctx, t, routes)
	unasked := 0
	for i, r := range listing.Routes {
		if report := despite(faults[r.ID], reports[i]); report != (proxy.Report{}) {
			if asksBackend(routes[i].Active) {
				report.Warnings = report.Warnings.With("its backend was not asked, as get would")
			}
			listing.Routes[i] = withState(r, report)
		} else if r.Status.State == "" {
			unasked++
		}
	}
	if unasked > 0 {
		listing.Warnings = append(listing.Warnings, fmt.Sprintf("there was no time to ask for %d routes, which have no state; narrow the listing, or ask for each", unasked))
	}
	return err
}

// asksBackend reports whether a revision is ready only if its backend answers.
func asksBackend(rev *kube.Revision) bool {
	return rev.Route.Probe != nil || rev.ShowsCertificate()
}
