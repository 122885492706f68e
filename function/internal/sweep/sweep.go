// Package sweep does what a controller would. For each namespace by itself:
//
//	snapshot -> plan (pure) -> run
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
	"github.com/liveroute/liveroute/function/internal/bounded"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/classes"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

const (
	// namespacesAtOnce bounds the memory that snapshots take.
	namespacesAtOnce = 8
	// slowNamespace is the time after which a namespace no longer keeps another from starting.
	slowNamespace = time.Second
)

// Sweeper sweeps.
type Sweeper struct {
	Kube     *kube.Client
	Settings *settings.Settings
	Classes  *classes.Set
	Claims   *claims.Registry
	Routing  *routing.Service
	Follower Follower
}

// Follower makes routes for other people's objects, and may have missed their events.
type Follower interface {
	// Overdue returns the objects of a namespace whose routes may not be what they ask for. routes are the tenant's there.
	Overdue(ctx context.Context, t *settings.Tenant, namespace string, routes []*kube.Record) ([]Object, error)
	// Follow makes an object's routes what it asks for.
	Follow(ctx context.Context, req routing.Request, object Object) (Changes, error)
	// DeletionKey names the end of the object that a revision follows, if it follows one and that has ended.
	DeletionKey(ctx context.Context, req routing.Request, rev *kube.Revision) (string, error)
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
	claimed map[kube.ClaimKey]*kube.Claim
	tally   tally
}

// Sweep sweeps one tenant, or all of them if only is nil, until it is done or the time is up.
func (s *Sweeper) Sweep(ctx context.Context, only *settings.Tenant, cause events.Cause) (route.SweepReport, error) {
	ctx, cancel := bounded.Time(ctx, bounded.Share(0.95)) // the rest is for the answer
	defer cancel()
	p := &pass{Sweeper: s, only: only, cause: cause}
	p.readClaims(ctx)
	records, err := p.sweepNamespaces(ctx)
	if err == nil {
		p.freeClaims(ctx, records)
	}
	for _, rec := range secondCopies(records) {
		if p.only == nil || p.only.Name == rec.Tenant {
			p.tally.noteWarning("namespace "+rec.Namespace, nameOf(rec), errTwoCopies)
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
	ctx, cancel := bounded.Time(ctx, bounded.Share(0.2))
	defer cancel()
	var err error
	p.claimed, err = p.Claims.All(ctx)
	p.tally.noteFailure("claims", "", err)
}

// sweepNamespaces returns the records that it read. It fails only if it could read no namespace at all.
func (p *pass) sweepNamespaces(ctx context.Context) ([]*kube.Record, error) {
	ctx, cancel := bounded.Time(ctx, bounded.Share(0.9)) // the rest is for the claims
	defer cancel()
	namespaces := shuffled(settings.Namespaces(p.tenants()))
	records, errs := make([][]*kube.Record, len(namespaces)), make([]error, len(namespaces))
	slots := make(chan struct{}, namespacesAtOnce)
	var wg sync.WaitGroup
	for i, namespace := range namespaces {
		slots <- struct{}{}
		release := sync.OnceFunc(func() { <-slots })
		slow := time.AfterFunc(slowNamespace, release)
		wg.Go(func() {
			defer slow.Stop()
			defer release()
			records[i], errs[i] = p.sweepNamespace(ctx, namespace)
		})
	}
	wg.Wait()
	if !slices.Contains(errs, nil) {
		return nil, errs[0]
	}
	return slices.Concat(records...), nil
}

func (p *pass) sweepNamespace(ctx context.Context, namespace string) ([]*kube.Record, error) {
	snap, err := p.snapshot(ctx, namespace)
	if err != nil {
		p.tally.noteFailure("namespace "+namespace, "", err)
		return nil, err
	}
	p.run(ctx, snap, planNamespace(snap))
	return snap.records, nil
}

// freeClaims frees what the claims hold beyond their routes.
func (p *pass) freeClaims(ctx context.Context, records []*kube.Record) {
	bounded.Each(ctx, shuffled(outdatedClaims(p.claimed, records, p.only, time.Now())), func(ctx context.Context, key kube.ClaimKey) {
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
