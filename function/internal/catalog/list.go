package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Depth is how much a listing finds out about each route.
type Depth int

// Each depth has all that those before it have.
const (
	Bare         Depth = iota // what the records say, but in a large table not their data
	WithActivity              // their data, and when each was last used
	Checked                   // whether the proxy serves each, and what it dies with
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
func (c *Catalog) List(ctx context.Context, t *settings.Tenant, q Query, show func(route.Result) error) (rest route.Listing, _ error) {
	selects, err := q.Filter()
	if err = cmp.Or(err, t.CheckPlace(q.Namespace, q.Class)); err != nil {
		return rest, err
	}
	selections := selectionsFor(c.Settings, t, q.Ref)
	if q.Depth == Checked || slices.ContainsFunc(selections, func(sel record.Selection) bool { return sel.ID == "" }) {
		done, err := fair.Turn(ctx, "listing")
		if err != nil {
			return rest, err
		}
		defer done()
	}
	sample := c.sampleFor(ctx, t, q)
	table, release := c.tableWithData()
	defer release()
	seen := map[[2]string]bool{} // a record that changes meanwhile may be in two selections
	keep := func(rec *record.Record) {
		if key := [2]string{rec.Namespace, rec.ID}; rec.Phase().Routed() && selects(rec.Active.Route) && !seen[key] {
			seen[key] = true
			table.Add(rec)
		}
	}
	unreadable, next, err := c.readSources(ctx, t, c.sourcesOf(t, q.Ref, selections), q, keep)
	if rest.Continue = next; err != nil {
		return rest, err
	}
	for _, u := range unreadable {
		rest.Warnings = append(rest.Warnings, u.Err.Error())
	}
	slices.SortFunc(table.Records, func(x, y *record.Record) int {
		a, b := &x.Active.Route, &y.Active.Route
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Port, b.Port))
	})
	times := sample.Note(ctx, table.Records)
	var states map[string]State
	if q.Depth == Checked {
		asking, cancel := fair.Within(ctx, checkTime)
		defer cancel()
		if states, err = c.statesWithLosses(asking, t, table.Records); err != nil {
			return rest, err
		}
		rest.Warnings = append(rest.Warnings, checkWarnings(states, times.Err)...)
	}
	return rest, c.inOrder(ctx, table.Records, q.Depth > Bare, func(rec *record.Record) error {
		result := c.Current(ctx, rec)
		result.Status.LastActivity = times.Last(rec)
		if owner := rec.Active.Owner; owner != nil && q.Depth == Checked {
			result.Status.Owner = owner.Kind + "/" + owner.Name
		}
		if state, asked := states[rec.Active.ID]; asked && !state.Unfinished { // a route that has changed since was not asked about
			result = state.of(result)
		}
		return show(result)
	})
}

// checkTime leaves time for the answer.
func checkTime(left time.Duration) time.Duration { return min(left/2, 10*time.Second) }

func checkWarnings(states map[string]State, activityErr error) (all []string) {
	if activityErr != nil {
		all = append(all, "some activity may be missing: "+activityErr.Error())
	}
	unasked := 0
	for _, report := range states {
		if report.Unfinished {
			unasked++
		}
	}
	if unasked > 0 {
		all = append(all, fmt.Sprintf("there was no time to ask for %d routes, which have no state; narrow the listing, or ask for each", unasked))
	}
	return all
}

func (c *Catalog) sampleFor(ctx context.Context, t *settings.Tenant, q Query) *activity.Sample {
	switch {
	case q.Depth == Bare:
		return new(activity.Sample)
	case q.ID+q.Path != "" || q.Port != 0 || q.Limit > 0:
		return c.Activity.BeginForFew(ctx, t)
	}
	return c.Activity.Begin(ctx, t)
}

// inOrder visits routes. With withData, it first reads those again that were abridged, a few at a time, and skips those that have gone.
func (c *Catalog) inOrder(ctx context.Context, routes []*record.Record, withData bool, visit func(*record.Record) error) error {
	for some := range slices.Chunk(routes, 64) {
		whole := slices.Clone(some)
		err := fair.Each(ctx, some, func(ctx context.Context, i int, rec *record.Record) (err error) {
			if withData && rec.DataDropped() {
				whole[i], err = c.Store.Load(ctx, rec.Namespace, rec.ID)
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
func (c *Catalog) Routes(ctx context.Context, t *settings.Tenant, filter route.Ref) (routes []route.Result, _ error) {
	_, err := c.List(ctx, t, Query{Ref: filter}, func(r route.Result) error {
		routes = append(routes, r)
		return nil
	})
	return routes, err
}
