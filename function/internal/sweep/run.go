package sweep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// followTime keeps a few objects whose routes cannot be confirmed from using up the sweep.
const followTime = 8 * time.Second

// run plans the namespaces of a scope, and carries that out for all of them
// together. Each tenant has its own waits, and its own sink to wait for.
func (p *pass) run(ctx context.Context, scope string, snapshots []*snapshot) {
	plans := map[*snapshot]plan{}
	var all plan
	var records, followed, intact []*record.Record
	for _, s := range snapshots {
		todo := planNamespace(s)
		plans[s], records = todo, append(records, s.records...)
		followed = append(followed, slices.DeleteFunc(slices.Clone(s.records), func(rec *record.Record) bool { return todo.waiting[rec.ID] })...)
		intact = append(intact, s.intact()...)
		all.fixes, all.unclaimed = append(all.fixes, todo.fixes...), append(all.unclaimed, todo.unclaimed...)
		p.tally.add(route.SweepReport{Checked: todo.checked})
		for _, w := range todo.warnings {
			p.tally.noteWarning(scopeName(s.namespace), w.subject, w.err)
		}
		for _, u := range todo.unknowns {
			p.tally.noteFailure(scopeName(s.namespace), u.subject, u.err)
		}
	}
	var tidying, wg sync.WaitGroup
	tidying.Go(func() { p.tally.noteFailure(scopeName(scope), "", p.Store.ProvideAll(ctx, scope, intact)) })
	tidying.Go(func() {
		fair.All(ctx, snapshots, func(ctx context.Context, s *snapshot) { p.removeGarbage(ctx, s.namespace, plans[s]) })
	})
	tidying.Go(func() {
		fair.All(ctx, snapshots, func(ctx context.Context, s *snapshot) {
			p.tally.noteFailure(scopeName(s.namespace), "", p.Store.LabelPods(ctx, s.namespace, plans[s].podsWithCopiedLabel))
		})
	})
	for _, t := range p.tenants() {
		if !slices.Contains(settings.Scopes(t), scope) {
			continue
		}
		others := func(rec *record.Record) bool { return rec.Tenant != t.Name || !t.Reaches(rec.Namespace) }
		req := routing.Request{Tenant: t, Cause: p.cause}
		wg.Go(func() {
			own := slices.DeleteFunc(slices.Clone(records), others)
			fixes := slices.DeleteFunc(slices.Clone(all.fixes), func(f fix) bool { return others(f.Record) })
			unclaimed := slices.DeleteFunc(slices.Clone(all.unclaimed), func(u unclaimed) bool { return others(u.Record) })
			p.adopt(ctx, t, scope, own)
			p.fix(ctx, req, fixes)
			p.claim(ctx, req, unclaimed)
			objects := p.follow(ctx, req, scope, slices.DeleteFunc(slices.Clone(followed), others))
			tidying.Wait()
			p.review(ctx, req, scope, own, len(fixes)+len(unclaimed)+objects > 0)
		})
	}
	wg.Wait()
	tidying.Wait()
}

// fix repairs routes, the urgent ones first, and then turns to the alternatives of those that failed.
func (p *pass) fix(ctx context.Context, req routing.Request, fixes []fix) {
	var first, later []fix
	for _, f := range shuffled(fixes) {
		if f.urgent {
			first = append(first, f)
		} else {
			later = append(later, f)
		}
	}
	fixes = append(first, later...)
	repairs := make([]routing.Repair, len(fixes))
	for i, f := range fixes {
		repairs[i] = f.Repair
		if f.Want == nil && f.Record.Phase().Routed() {
			// The follower will tell of this end too. Two ids are better than a route that stays.
			end, _ := p.Follower.End(ctx, req, f.Record.Active)
			repairs[i].End = cmp.Or(end, f.End)
		}
	}
	firstTry, cancel := fair.Within(ctx, fair.Share(0.8)) // the rest is for the alternatives
	defer cancel()
	var alternatives []routing.Repair
	for i, result := range p.Routing.Repair(firstTry, req, repairs) {
		if f := fixes[i]; f.otherwise != nil && result.Err != nil && !routing.Yielded(result.Err) && result.Record.Active.Is(f.Record.Active) {
			f.otherwise.Record = result.Record
			alternatives = append(alternatives, *f.otherwise)
		} else {
			p.tally.repaired(f.Repair, result)
		}
	}
	p.repair(ctx, req, alternatives)
}

func (p *pass) repair(ctx context.Context, req routing.Request, repairs []routing.Repair) {
	for i, result := range p.Routing.Repair(ctx, req, repairs) {
		p.tally.repaired(repairs[i], result)
	}
}

// claim gives routes their claims, and removes the intruders that cannot have theirs.
func (p *pass) claim(ctx context.Context, req routing.Request, routes []unclaimed) {
	var mu sync.Mutex
	var intruders []routing.Repair
	fair.All(ctx, shuffled(routes), func(ctx context.Context, u unclaimed) {
		err := p.Claims.Hold(ctx, req.Tenant, u.Active.Route)
		p.tally.noteFailure(scopeName(u.Namespace), nameOf(u.Record), err)
		if u.intruder && errors.As(err, new(claims.TakenError)) {
			mu.Lock()
			defer mu.Unlock()
			intruders = append(intruders, routing.Repair{Record: u.Record, End: routing.End{Reason: route.HostTaken}})
		}
	})
	p.repair(ctx, req, intruders)
}

// follow catches up on the events that the follower has missed, and returns for how many objects.
func (p *pass) follow(ctx context.Context, req routing.Request, scope string, records []*record.Record) int {
	objects, err := p.Follower.Overdue(ctx, req.Tenant, scope, records)
	p.tally.noteFailure(scopeName(scope), "", err)
	fair.All(ctx, shuffled(objects), func(ctx context.Context, object Object) {
		ctx, cancel := context.WithTimeout(ctx, followTime)
		defer cancel()
		changes, err := p.Follower.Follow(ctx, req, object)
		p.tally.add(route.SweepReport{Repaired: changes.Added, Removed: changes.Removed})
		p.tally.noteFailure(scopeName(object.Namespace), object.Kind+" "+object.Name, err)
	})
	return len(objects)
}

// removeGarbage deletes expired markers and stray children.
func (p *pass) removeGarbage(ctx context.Context, namespace string, todo plan) {
	note := func(subject string, done route.SweepReport, err error) {
		if err == nil {
			p.tally.add(done)
		}
		p.tally.noteFailure(scopeName(namespace), subject, err)
	}
	fair.All(ctx, todo.expired, func(ctx context.Context, rec *record.Record) {
		note(rec.Name(), route.SweepReport{Markers: 1}, p.Store.Erase(ctx, rec))
	})
	fair.All(ctx, slices.Collect(maps.Keys(todo.strays)), func(ctx context.Context, id string) {
		note(id, route.SweepReport{Orphans: len(todo.strays[id])}, p.Store.Prune(ctx, namespace, todo.strays[id]))
	})
}
