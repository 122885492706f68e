package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Depth is how much a listing finds out about each route.
type Depth int

// Each depth has all that those before it have.
const (
	Bare         Depth = iota // what the records say, but in a large table not their data
	WithActivity              // their data, and when each was last used
	WithState                 // whether the proxy serves each, and what it dies with
)

// Query says what to list.
type Query struct {
	route.Ref
	Depth Depth
	// Limit, if set, asks for one page of at most that many routes. Continue is what the page before it gave.
	Limit    int
	Continue string
}

// List shows the routes of a tenant that a query selects, in order. It returns the rest of the listing.
func (s *Service) List(ctx context.Context, t *settings.Tenant, q Query, show func(route.Result) error) (rest route.Listing, _ error) {
	selects, err := q.Filter()
	if err = cmp.Or(err, t.CheckPlace(q.Namespace, q.Class)); err != nil {
		return rest, err
	}
	selections := selectionsFor(s.Settings, t, q.Ref)
	if q.Depth == WithState || slices.ContainsFunc(selections, func(sel kube.Selection) bool { return sel.ID == "" }) {
		done, err := bounded.Turn(ctx, "listing")
		if err != nil {
			return rest, err
		}
		defer done()
	}
	sample := s.sampleFor(ctx, t, q)
	table, release := s.tableWithData()
	defer release()
	seen := map[[2]string]bool{} // a record that changes meanwhile may be in two selections
	keep := func(rec *kube.Record) {
		if key := [2]string{rec.Namespace, rec.ID}; rec.Phase().Routed() && selects(rec.Active.Route) && !seen[key] {
			seen[key] = true
			table.Add(rec)
		}
	}
	unreadable, next, err := s.readShelves(ctx, t, s.shelvesOf(t, q.Ref, selections), q, keep)
	if rest.Continue = next; err != nil {
		return rest, err
	}
	for _, u := range unreadable {
		rest.Warnings = append(rest.Warnings, u.Err.Error())
	}
	slices.SortFunc(table.Records, func(x, y *kube.Record) int {
		a, b := &x.Active.Route, &y.Active.Route
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Port, b.Port))
	})
	times := sample.Note(ctx, table.Records)
	var found survey
	if q.Depth == WithState {
		if found, err = s.survey(ctx, t, table.Records); err != nil {
			return rest, err
		}
		rest.Warnings = append(rest.Warnings, found.warnings(times.Err)...)
	}
	return rest, s.inOrder(ctx, table.Records, q.Depth > Bare, func(rec *kube.Record) error {
		result := s.current(ctx, rec)
		if result.Status.LastActivity = times.Last(rec); q.Depth == WithState {
			result = found.describe(rec, result)
		}
		return show(result)
	})
}

func (s *Service) sampleFor(ctx context.Context, t *settings.Tenant, q Query) *activity.Sample {
	switch {
	case q.Depth == Bare:
		return new(activity.Sample)
	case q.ID+q.Path != "" || q.Port != 0 || q.Limit > 0:
		return s.Activity.BeginForFew(ctx, t)
	}
	return s.Activity.Begin(ctx, t)
}

// inOrder visits routes. With withData, it first reads those again that were abridged, a few at a time, and skips those that have gone.
func (s *Service) inOrder(ctx context.Context, routes []*kube.Record, withData bool, visit func(*kube.Record) error) error {
	for some := range slices.Chunk(routes, 64) {
		whole := slices.Clone(some)
		err := kube.Each(ctx, some, func(ctx context.Context, i int, rec *kube.Record) (err error) {
			if withData && rec.Abridged() {
				whole[i], err = s.Kube.Load(ctx, rec.Namespace, rec.ID)
			}
			return err
		})
		for i, rec := range whole {
			if err == nil && rec.Phase().Routed() && rec.Tenant == some[i].Tenant {
				err = visit(rec)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Routes is a bare List into memory.
func (s *Service) Routes(ctx context.Context, t *settings.Tenant, filter route.Ref) (routes []route.Result, _ error) {
	_, err := s.List(ctx, t, Query{Ref: filter}, func(r route.Result) error {
		routes = append(routes, r)
		return nil
	})
	return routes, err
}
