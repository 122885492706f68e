// Package sweep does what a controller would. For each namespace by itself, and for all those of patterns together:
//
//	snapshot -> plan (pure) -> run -> review
//
// It writes nothing for a healthy route, and yields to any request that it meets.
package sweep

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/activity"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

const (
	// namespacesAtOnce bounds the memory that snapshots take.
	namespacesAtOnce = 8
	// slowNamespace is the time after which a namespace no longer keeps another from starting.
	slowNamespace = time.Second
)

// Sweeper sweeps.
type Sweeper struct {
	Store    *record.Store
	Settings *settings.Settings
	Claims   *claims.Registry
	Routing  *routing.Service
	Activity *activity.Keeper
	Follower Follower

	// reviewed holds, by tenant and scope, how far a review had come when its time ran out.
	reviewed fair.Cache[[2]string, progress]
}

// New returns the sweeper of a service's routes.
func New(routes *routing.Service, follower Follower) *Sweeper {
	return &Sweeper{Store: routes.Store, Settings: routes.Settings, Claims: routes.Claims, Routing: routes, Activity: routes.Catalog.Activity, Follower: follower}
}

// Follower makes routes for other people's objects, and may have missed their events.
type Follower interface {
	// Overdue returns the objects of a scope whose routes may not be what they ask for. routes are the tenant's there.
	Overdue(ctx context.Context, t *settings.Tenant, scope string, routes []*record.Record) ([]Object, error)
	// Follow makes an object's routes what it asks for.
	Follow(ctx context.Context, req routing.Request, object Object) (Changes, error)
	// End names the end of the object that a revision follows, if it follows one and that has ended.
	End(ctx context.Context, req routing.Request, rev *record.Revision) (routing.End, error)
}

// Object names an object that a Follower follows.
type Object struct{ Kind, Namespace, Name string }

// Changes are the ids of the routes that following an object added and removed.
type Changes struct{ Added, Removed []string }

// pass is one sweep.
type pass struct {
	*Sweeper
	only  *settings.Tenant // nil for all
	cause events.Cause
	// claimed is nil if the claims could not be read.
	claimed map[record.ClaimKey]*record.Claim
	tally   tally
}

// Sweep sweeps one tenant, or all of them if only is nil, until it is done or the time is up.
func (s *Sweeper) Sweep(ctx context.Context, only *settings.Tenant, cause events.Cause) (route.SweepReport, error) {
	ctx, cancel := fair.Within(ctx, fair.Share(0.95)) // the rest is for the answer
	defer cancel()
	done, err := fair.Turn(ctx, "sweep")
	if err != nil {
		return route.SweepReport{}, err
	}
	defer done()
	p := &pass{Sweeper: s, only: only, cause: cause}
	p.readClaims(ctx)
	samples := s.Activity.BeginEach(ctx, p.tenants()...)
	byScope, err := p.sweepScopes(ctx)
	records := slices.Concat(slices.Collect(maps.Values(byScope))...)
	if err == nil {
		p.freeClaims(ctx, records)
	}
	fair.All(ctx, p.tenants(), func(ctx context.Context, t *settings.Tenant) { noteActivity(ctx, t, samples[t], byScope) })
	for _, rec := range secondCopies(records) {
		if p.only == nil || p.only.Name == rec.Tenant {
			p.tally.noteWarning(scopeName(rec.Namespace), nameOf(rec), errTwoCopies)
		}
	}
	for _, t := range p.tenants() {
		if p.tally.isCompleteFor(t) {
			s.Routing.Metrics.CompleteSweep(t.Name)
		}
	}
	return p.tally.report(), err
}

func (p *pass) tenants() []*settings.Tenant {
	if p.only != nil {
		return []*settings.Tenant{p.only}
	}
	return slices.Collect(maps.Values(p.Settings.Tenants))
}

func (p *pass) readClaims(ctx context.Context) {
	ctx, cancel := fair.Within(ctx, fair.Share(0.2))
	defer cancel()
	var err error
	p.claimed, err = p.Claims.All(ctx)
	p.tally.noteFailure("claims", "", err)
}

// sweepScopes returns the records of each scope that it read. It fails only if it could read none at all.
func (p *pass) sweepScopes(ctx context.Context) (map[string][]*record.Record, error) {
	ctx, cancel := fair.Within(ctx, fair.Share(0.9)) // the rest is for the claims
	defer cancel()
	scopes := shuffled(settings.Scopes(p.tenants()...))
	records, errs := make([][]*record.Record, len(scopes)), make([]error, len(scopes))
	slots := make(chan struct{}, namespacesAtOnce)
	var wg sync.WaitGroup
	for i, scope := range scopes {
		slots <- struct{}{}
		release := sync.OnceFunc(func() { <-slots })
		slow := time.AfterFunc(slowNamespace, release)
		wg.Go(func() {
			defer slow.Stop()
			defer release()
			records[i], errs[i] = p.sweepScope(ctx, scope)
		})
	}
	wg.Wait()
	byScope := map[string][]*record.Record{}
	for i, scope := range scopes {
		if errs[i] == nil {
			byScope[scope] = records[i]
		}
	}
	if len(byScope) == 0 {
		return nil, errs[0]
	}
	return byScope, nil
}

func (p *pass) sweepScope(ctx context.Context, scope string) (records []*record.Record, _ error) {
	snapshots, err := p.snapshots(ctx, scope)
	if err != nil {
		p.tally.noteFailure(scopeName(scope), "", err)
		return nil, err
	}
	p.run(ctx, scope, snapshots)
	for _, s := range snapshots {
		records = append(records, s.records...)
	}
	return records, nil
}

// noteActivity keeps activity current where nobody lists. It is no fault of the sweep's if that fails: the doctor says why.
func noteActivity(ctx context.Context, t *settings.Tenant, sample *activity.Sample, byScope map[string][]*record.Record) {
	var routes []*record.Record
	note := sample.NoteAll
	for _, scope := range settings.Scopes(t) {
		records, read := byScope[scope]
		if !read {
			note = sample.Note
		}
		routes = append(routes, records...)
	}
	note(ctx, slices.DeleteFunc(routes, func(rec *record.Record) bool { return rec.Tenant != t.Name || !rec.Phase().Routed() }))
}

// freeClaims frees what the claims hold beyond their routes.
func (p *pass) freeClaims(ctx context.Context, records []*record.Record) {
	fair.All(ctx, shuffled(outdatedClaims(p.Settings, p.claimed, records, p.only, time.Now())), func(ctx context.Context, key record.ClaimKey) {
		freed, err := p.Claims.Release(ctx, key)
		p.tally.noteFailure("claims", key.String(), err)
		if freed {
			p.tally.add(route.SweepReport{Claims: 1})
		}
	})
}

// shuffled gives a new order each time, so that what one sweep has no time for is not always the same.
func shuffled[T any](items []T) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
