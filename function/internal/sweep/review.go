package sweep

import (
	"context"
	"errors"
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

const (
	// lossTime is between the two looks that a loss needs. It outlasts Traefik's default throttle.
	lossTime = 2500 * time.Millisecond
	// resumeWithin is how soon a sweep must follow one whose review was cut short, to carry on from there.
	resumeWithin = time.Minute
	// toldAtOnce bounds the whole records that are in memory.
	toldAtOnce = 250
)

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
	err = entries.Write(ctx, todo.entries)
	if err != nil { // even a refusal leaves the sweep incomplete
		p.tally.noteFailure(scopeName(scope), "", fmt.Errorf("the journal of events cannot be kept: %s", err.Error()))
		return
	}
	for some := range slices.Chunk(todo.gone, toldAtOnce) {
		for i, err := range p.Routing.AnnounceGone(ctx, req, some) {
			p.tally.noteFailure(scopeName(some[i].Namespace), nameOfRoute(some[i].ID, some[i].Route), err)
		}
	}
	p.reviewRoutes(ctx, req, scope, entries, todo.routes)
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
	// routes are those to look at.
	routes []*record.Record
}

func planReview(all *settings.Settings, t *settings.Tenant, scope string, entries map[string]journal.Entry, records []*record.Record,
	left map[string]catalog.LeftBehind, now time.Time,
) reviewPlan {
	todo, stands := reviewPlan{entries: map[string]journal.Entry{}}, map[string]bool{}
	for _, rec := range records {
		stands[rec.ID] = stands[rec.ID] || rec.Phase() != record.Tombstone
		if !rec.Phase().Routed() || rec.Terminating() || rec.MayLose(rec.Active) || rec.Active.Route.Path == probe.CanaryPath || all.Classes[rec.Class()] == nil {
			continue
		}
		todo.routes = append(todo.routes, rec)
		if e := entries[rec.ID]; (e.Route == nil || e.Route.Status.Revision != rec.Active.ID) && !e.Stamp.After(rec.Stamp) {
			e.Route = journal.SummaryOf(rec.Active)
			todo.entries[rec.ID] = e.Stamped(rec.Stamp)
		}
	}
	for id, e := range entries {
		switch here := func(namespace string) bool {
			return t.InScope(scope, namespace) || (scope == t.Namespaces[0] && !t.Reaches(namespace))
		}; {
		case stands[id] || left[id].Err != nil:
		case e.Expired(now):
			todo.entries[id] = journal.Entry{}
		case e.Route == nil || !here(e.Route.Namespace):
		case (e.MayBeReady() || e.Said == journal.Lost) && (e.Route.Class == "" || all.Classes[e.Route.Class] != nil):
			todo.gone = append(todo.gone, e.Route)
		default: // the sink knows of no such route, or no proxy can be asked
			todo.entries[id] = journal.Entry{Stamp: e.Stamp, Turn: e.Turn}
		}
	}
	return todo
}

// verdict is what a review makes of the replicas' word on a route.
type verdict int

const (
	asAnnounced verdict = iota
	owed
	// unverified is for a route that some replicas serve as announced, while the others could not be asked.
	unverified
	unknown
)

func judge(e journal.Entry, rec *record.Record, report probe.Report) verdict {
	ready := journal.Ready(rec.Active.ID)
	switch {
	case report.Passed() && e.Owes(ready), report.Refuted && e.MayBeReady():
		return owed
	case report.Passed() || report.Refuted:
		return asAnnounced
	case report.Confirmed > 0 && !e.Owes(ready):
		return unverified
	}
	return unknown
}

var errNoTime = errors.New("there was no time to ask the replicas")

// reviewRoutes looks at all routes without a write, and again at those that seem to differ from their last event.
func (p *pass) reviewRoutes(ctx context.Context, req routing.Request, scope string, entries *journal.Copy, routes []*record.Record) {
	key, reviewed := [2]string{req.Tenant.Name, scope}, map[string]bool{}
	before, _ := p.reviewed.Get(key)
	maps.Copy(reviewed, before)
	routes = slices.DeleteFunc(shuffled(routes), func(rec *record.Record) bool { return reviewed[rec.Active.ID] })

	cutShort, seemLost := false, false
	look := func(routes []*record.Record, readOnly bool) (differ []routing.Finding) {
		ctx, cancel := fair.Within(ctx, fair.Share(0.55))
		defer cancel()
		reports, err := p.Routing.Catalog.Reports(ctx, routes, readOnly)
		if p.tally.noteFailure(scopeName(scope), "", err); err != nil {
			return nil
		}
		for _, rec := range routes {
			switch report := reports[rec.Active.ID]; judge(entries.Get(rec.ID), rec, report) {
			case asAnnounced:
				reviewed[rec.Active.ID] = true
			case owed:
				differ, seemLost = append(differ, routing.Finding{Record: rec, Report: report}), seemLost || report.Refuted
			case unverified:
				reviewed[rec.Active.ID] = true
				p.tally.noteWarning(scopeName(rec.Namespace), nameOf(rec), errors.New(report.Detail))
			case unknown:
				fault := errors.New(report.Detail)
				if report.Unfinished {
					fault, cutShort = errNoTime, true
				}
				p.tally.noteFailure(scopeName(rec.Namespace), nameOf(rec), fault)
			}
		}
		return differ
	}
	var suspects []*record.Record
	for _, f := range look(routes, true) {
		suspects = append(suspects, f.Record)
	}
	if seemLost {
		pause, cancel := fair.Within(ctx, func(left time.Duration) time.Duration { return min(left/2, lossTime) })
		<-pause.Done()
		cancel()
	}
	for some := range slices.Chunk(suspects, toldAtOnce) {
		p.announce(ctx, req, look(some, false))
	}
	if p.reviewed.Delete(key); cutShort {
		p.reviewed.Set(key, reviewed, resumeWithin)
	}
}

func (p *pass) announce(ctx context.Context, req routing.Request, findings []routing.Finding) {
	if len(findings) == 0 {
		return
	}
	for i, err := range p.Routing.AnnounceFindings(ctx, req, findings) {
		rec := findings[i].Record
		if p.tally.noteFailure(scopeName(rec.Namespace), nameOf(rec), err); !findings[i].Report.Passed() && !routing.Yielded(err) {
			p.tally.noteWarning(scopeName(rec.Namespace), nameOf(rec), errors.New("it is lost: "+findings[i].Report.Detail))
		}
	}
}
