package sweep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// A review compares what was last announced of each route with what a client meets, and announces the difference.

// toldAtOnce bounds the whole records that are in memory.
const toldAtOnce = 250

// adopt gives the journal the routes that an earlier version has announced. It must come before their repair.
func (p *pass) adopt(ctx context.Context, t *settings.Tenant, scope string, records []*record.Record) {
	old := map[string]*record.Record{}
	for _, rec := range records {
		if rec.Format < 4 && rec.Phase().Routed() {
			old[rec.ID] = rec
		}
	}
	if len(old) == 0 {
		return
	}
	entries, _ := p.Routing.Catalog.Journal.Read(ctx, t.Name) // or else it is read again
	p.tally.noteFailure(scopeName(scope), "", entries.Update(ctx, slices.Collect(maps.Keys(old)), func(id string, e journal.Entry) journal.Entry {
		if rec := old[id]; e.Route == nil {
			e.Route, e.Said, e.Unheard = journal.SummaryOf(rec.Active), journal.Ready(rec.Active.ID), rec.Unannounced
		}
		return e
	}))
}

// review is for one tenant in one scope. records are as the snapshot has them, and outdated if the sweep has worked on any.
func (p *pass) review(ctx context.Context, req routing.Request, scope string, records []*record.Record, outdated bool) {
	t, routes := req.Tenant, p.Routing.Catalog
	entries, err := routes.Journal.Read(ctx, t.Name)
	if err == nil && outdated {
		var table catalog.Table
		_, err = p.Store.EachRecord(ctx, scope, record.Selection{Tenant: t.Name, Whole: true}, table.Add)
		records = slices.DeleteFunc(table.Records, func(rec *record.Record) bool { return !t.InScope(scope, rec.Namespace) })
	}
	var left map[string]catalog.LeftBehind
	if err == nil {
		left, err = p.findLeftBehind(ctx, t, scope, entries)
	}
	if err != nil {
		p.tally.noteFailure(scopeName(scope), "", err)
		return
	}
	todo := planReview(p.Settings, t, scope, maps.Collect(entries.All), records, left, time.Now())
	if err := entries.Write(ctx, todo.entries); err != nil { // even a refusal leaves the sweep incomplete
		p.tally.noteFailure(scopeName(scope), "", fmt.Errorf("the journal of events cannot be kept: %s", err.Error()))
	}
	for some := range slices.Chunk(todo.gone, toldAtOnce) {
		p.announceGone(ctx, req, some...)
	}
	fair.All(ctx, todo.confirmed, func(ctx context.Context, e journal.Entry) {
		req := req
		end, err := p.Follower.End(ctx, req, &record.Revision{Route: e.Route.Route, Origin: e.Route.Status.Origin, Source: e.Source})
		p.tally.noteFailure(scopeName(scope), e.Source, err)
		if req.End = end; err == nil && end.Key != "" {
			p.announceGone(ctx, req, e.Route)
		}
	})
	p.compare(ctx, req, scope, entries, todo.routes, outdated)
}

func (p *pass) announceGone(ctx context.Context, req routing.Request, gone ...*route.Result) {
	errs := p.Routing.AnnounceGone(ctx, req, gone)
	for i, last := range gone {
		p.tally.noteFailure(scopeName(last.Namespace), nameOfRoute(last.ID, last.Route), errs[i])
	}
}

// findLeftBehind names each such route. The tenant's first namespace stands in for those that it no longer has.
func (p *pass) findLeftBehind(ctx context.Context, t *settings.Tenant, scope string, entries *journal.Copy) (map[string]catalog.LeftBehind, error) {
	left, err := p.Routing.Catalog.LeftBehindIn(ctx, t, scope, "")
	if err == nil && scope == t.Namespaces[0] {
		var outside map[string]catalog.LeftBehind
		outside, err = p.Routing.Catalog.LeftOutside(ctx, t, entries, "")
		maps.Copy(left, outside)
	}
	for id, l := range left {
		p.tally.noteWarning(scopeName(l.Namespace), nameOfRoute(id, l.Route), l.Err)
	}
	return left, err
}

// reviewPlan is what a review does before it asks any replica.
type reviewPlan struct {
	// entries are those to correct. An empty one is removed.
	entries map[string]journal.Entry
	// gone are the routes whose end is owed.
	gone []*route.Result
	// confirmed are the routes that liveroute did not write, which end with what they are for.
	confirmed []journal.Entry
	// routes are those to look at.
	routes []*record.Record
}

func planReview(all *settings.Settings, t *settings.Tenant, scope string, entries map[string]journal.Entry, records []*record.Record,
	left map[string]catalog.LeftBehind, now time.Time,
) reviewPlan {
	todo, stands := reviewPlan{entries: map[string]journal.Entry{}}, map[string]bool{}
	for _, rec := range records {
		stands[rec.ID] = stands[rec.ID] || rec.Phase() != record.Tombstone
		if !rec.Phase().Routed() || rec.Terminating() || rec.MayLose(rec.Active) || probe.IsCanary(rec.Active.Route) || all.Classes[rec.Class()] == nil {
			continue
		}
		todo.routes = append(todo.routes, rec)
		if e := entries[rec.ID]; (e.Route == nil || e.Route.Status.Revision != rec.Active.ID) && !e.Stamp.After(rec.Stamp) {
			e.Route = journal.SummaryOf(rec.Active)
			todo.entries[rec.ID] = e.Stamped(rec.Stamp)
		}
	}
	here := func(namespace string) bool {
		return t.InScope(scope, namespace) || (scope == t.Namespaces[0] && !t.Reaches(namespace))
	}
	for id, e := range entries {
		switch {
		case stands[id] || left[id].Err != nil:
		case e.Expired(now):
			todo.entries[id] = journal.Entry{}
		case e.Route == nil || !here(e.Route.Namespace):
		case e.Source != "" && t.Reaches(e.Route.Namespace):
			todo.confirmed = append(todo.confirmed, e)
		case e.Source == "" && (e.MayBeReady() || e.Said == journal.Lost) && (e.Route.Class == "" || all.Classes[e.Route.Class] != nil):
			todo.gone = append(todo.gone, e.Route)
		default: // the sink knows of no such route, or no proxy can be asked
			todo.entries[id] = journal.Entry{Stamp: e.Stamp, Turn: e.Turn}
		}
	}
	return todo
}
