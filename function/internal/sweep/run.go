package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/kube"
)

// followTime keeps a few objects whose routes cannot be confirmed from using up the sweep.
const followTime = 8 * time.Second

// run carries out a namespace's plan. Each tenant has its own waits, and its own sink to wait for.
func (p *pass) run(ctx context.Context, s *snapshot, todo plan) {
	where := "namespace " + s.namespace
	p.tally.add(route.SweepReport{Checked: todo.checked})
	for _, w := range todo.warnings {
		p.tally.noteWarning(where, w.subject, w.err)
	}
	for _, u := range todo.unknowns {
		p.tally.noteFailure(where, u.subject, u.err)
	}
	var wg sync.WaitGroup
	wg.Go(func() { p.removeGarbage(ctx, s.namespace, todo) })
	wg.Go(func() { p.relabel(ctx, s.namespace, todo.labels) })
	for _, t := range s.tenants {
		others := func(rec *kube.Record) bool { return rec.Tenant != t.Name }
		req := routing.Request{Tenant: t, Cause: p.cause}
		wg.Go(func() {
			p.fix(ctx, req, slices.DeleteFunc(slices.Clone(todo.fixes), func(f fix) bool { return others(f.Record) }))
			p.claim(ctx, req, slices.DeleteFunc(slices.Clone(todo.unclaimed), func(u unclaimed) bool { return others(u.Record) }))
			p.follow(ctx, req, s.namespace, slices.DeleteFunc(slices.Clone(s.records), others))
		})
	}
	wg.Wait()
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
			repairs[i].DeletionKey, _ = p.Follower.DeletionKey(ctx, req, f.Record.Active)
		}
	}
	firstTry, cancel := bounded.Time(ctx, bounded.Share(0.8)) // the rest is for the alternatives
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
	bounded.Each(ctx, shuffled(routes), func(ctx context.Context, u unclaimed) {
		err := p.Claims.Hold(ctx, req.Tenant, u.Active.Route)
		p.tally.noteFailure("namespace "+u.Namespace, nameOf(u.Record), err)
		if u.intruder && errors.As(err, new(claims.TakenError)) {
			mu.Lock()
			defer mu.Unlock()
			intruders = append(intruders, routing.Repair{Record: u.Record})
		}
	})
	p.repair(ctx, req, intruders)
}

// follow catches up on the events that the follower has missed.
func (p *pass) follow(ctx context.Context, req routing.Request, namespace string, records []*kube.Record) {
	where := "namespace " + namespace
	objects, err := p.Follower.Overdue(ctx, req.Tenant, namespace, records)
	p.tally.noteFailure(where, "", err)
	bounded.Each(ctx, shuffled(objects), func(ctx context.Context, object Object) {
		ctx, cancel := context.WithTimeout(ctx, followTime)
		defer cancel()
		changes, err := p.Follower.Follow(ctx, req, object)
		p.tally.add(route.SweepReport{Repaired: changes.Added, Removed: changes.Removed})
		p.tally.noteFailure(where, object.Kind+" "+object.Name, err)
	})
}

// removeGarbage deletes expired markers and stray children.
func (p *pass) removeGarbage(ctx context.Context, namespace string, todo plan) {
	note := func(subject string, done route.SweepReport, err error) {
		if err == nil {
			p.tally.add(done)
		}
		p.tally.noteFailure("namespace "+namespace, subject, err)
	}
	bounded.Each(ctx, todo.expired, func(ctx context.Context, rec *kube.Record) {
		note(rec.Name(), route.SweepReport{Markers: 1}, p.Kube.Erase(ctx, rec))
	})
	bounded.Each(ctx, slices.Collect(maps.Keys(todo.strays)), func(ctx context.Context, id string) {
		note(id, route.SweepReport{Orphans: len(todo.strays[id])}, p.Kube.Prune(ctx, namespace, todo.strays[id]))
	})
}
