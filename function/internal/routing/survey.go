package routing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// surveyTime leaves time for the answer where a proxy has to be asked for each route.
func surveyTime(left time.Duration) time.Duration { return min(left/2, 10*time.Second) }

// survey is the state of some routes.
type survey struct {
	// reports holds what was found, by the id of the revision.
	reports map[string]proxy.Report
	// unasked counts the routes that there was no time for.
	unasked int
}

func (s *Service) survey(ctx context.Context, t *settings.Tenant, routes []*kube.Record) (survey, error) {
	found, byClass := survey{reports: map[string]proxy.Report{}}, map[string][]proxy.Serves{}
	asking, cancel := bounded.Time(ctx, surveyTime)
	defer cancel()
	for _, rec := range routes {
		if class := rec.Active.Route.Class; s.Classes.Get(class) == nil {
			found.reports[rec.Active.ID] = withoutClass
		} else {
			byClass[class] = append(byClass[class], s.serves(asking, rec, rec.Active))
		}
	}
	var mu sync.Mutex // guards the reports
	bounded.Each(asking, slices.Collect(maps.Keys(byClass)), func(ctx context.Context, class string) {
		reports := s.Classes.Get(class).Survey(ctx, byClass[class]...)
		mu.Lock()
		defer mu.Unlock()
		for i, e := range byClass[class] {
			found.reports[e.Revision.ID] = reports[i]
		}
	})
	faults, err := s.podFaults(ctx, t, routes)
	for _, rec := range routes {
		report := despite(cmp.Or(Withdrawal(rec.Active), faults[rec.ID]), found.reports[rec.Active.ID])
		if found.reports[rec.Active.ID] = report; report == (proxy.Report{}) {
			found.unasked++
		}
	}
	return found, err
}

// describe gives a route's result its owner and, unless it has changed since the survey, its state.
func (f survey) describe(rec *kube.Record, result route.Result) route.Result {
	rev := rec.Active
	if rev.Owner != nil {
		result.Status.Owner = rev.Owner.Kind + "/" + rev.Owner.Name
	}
	report := f.reports[rev.ID]
	if report == (proxy.Report{}) {
		return result
	}
	if (rev.Route.Probe != nil && report.By&route.ByProbe == 0) || rev.ShowsCertificate() {
		report.Warnings = report.Warnings.With("its backend was not asked, as get would")
	}
	return withState(result, report)
}

func (f survey) warnings(activityErr error) (all []string) {
	if activityErr != nil {
		all = append(all, "some activity may be missing: "+activityErr.Error())
	}
	if f.unasked > 0 {
		all = append(all, fmt.Sprintf("there was no time to ask for %d routes, which have no state; narrow the listing, or ask for each", f.unasked))
	}
	return all
}
