package routing

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// Chore is one thing that a sweep found to do. Do notes its work in a report of its own.
type Chore struct {
	// Subject leads the warning if the chore fails.
	Subject string
	// Urgent chores stop traffic from going astray, and come first.
	Urgent bool
	Do     func(context.Context, *route.SweepReport) error
}

// CatchUp finds the chores that missed events have left for a tenant in a
// namespace. records are the tenant's routes there.
type CatchUp func(ctx context.Context, req Request, namespace string, records []*kube.Record) ([]Chore, error)

// choreTime keeps a few routes that cannot be confirmed from using up the sweep.
const choreTime = 8 * time.Second

// Sweep does what a controller would, until it is done or the time is up: for
// the request's tenant, or for all if it has none. It writes nothing for a
// healthy route, and yields to any request that it meets.
func (s *Service) Sweep(ctx context.Context, req Request, catchUp CatchUp) (route.SweepReport, error) {
	ctx, cancel := beforeAnswer(ctx)
	defer cancel()
	report := route.SweepReport{Repaired: []string{}, Removed: []string{}}
	tenants := []*settings.Tenant{req.Tenant}
	if req.Tenant == nil {
		tenants = s.tenants()
	}
	var chores []Chore
	var unread []error
	var records []*kube.Record
	namespaces := namespacesOf(tenants)
	for _, namespace := range namespaces {
		survey, err := s.survey(ctx, namespace, tenants, req.Cause)
		if err != nil {
			unread = append(unread, err)
			chores = append(chores, warning("namespace "+namespace, err))
			continue
		}
		chores = append(chores, survey.chores(ctx, catchUp)...)
		records = append(records, survey.records...)
		report.Checked += survey.checked
	}
	if len(unread) == len(namespaces) {
		return report, unread[0]
	}
	chores = append(chores, s.claimChores(ctx, req.Tenant, records)...)
	// In a new order each time, so that what one sweep has no time for is not always the same.
	rand.Shuffle(len(chores), func(i, j int) { chores[i], chores[j] = chores[j], chores[i] })
	urgent := slices.DeleteFunc(slices.Clone(chores), func(c Chore) bool { return !c.Urgent })
	chores = append(urgent, slices.DeleteFunc(chores, func(c Chore) bool { return c.Urgent })...)

	var mu sync.Mutex
	_ = kube.Each(ctx, chores, func(ctx context.Context, _ int, chore Chore) error {
		done := chore.run(ctx)
		mu.Lock()
		defer mu.Unlock()
		tally(&report, done)
		return nil
	})
	report.Complete = ctx.Err() == nil && len(unread) == 0
	slices.Sort(report.Repaired)
	slices.Sort(report.Removed)
	return report, nil
}

func (c Chore) run(ctx context.Context) (done route.SweepReport) {
	if ctx.Err() != nil {
		return done
	}
	ctx, cancel := context.WithTimeout(ctx, choreTime)
	defer cancel()
	if err := c.Do(ctx, &done); err != nil && !yielded(err) {
		done.Warnings = append(done.Warnings, c.Subject+": "+err.Error())
	}
	return done
}

// orElse gives a chore half its time, and turns to another if it fails.
func (c Chore) orElse(other Chore) Chore {
	first := c.Do
	c.Do = func(ctx context.Context, done *route.SweepReport) error {
		half, cancel := context.WithTimeout(ctx, choreTime/2)
		defer cancel()
		if err := first(half, done); err == nil || yielded(err) {
			return err
		}
		return other.Do(ctx, done)
	}
	return c
}

func tally(r *route.SweepReport, done route.SweepReport) {
	const mostWarnings = 100
	r.Repaired, r.Removed = append(r.Repaired, done.Repaired...), append(r.Removed, done.Removed...)
	r.Orphans, r.Markers, r.Claims = r.Orphans+done.Orphans, r.Markers+done.Markers, r.Claims+done.Claims
	if len(r.Warnings) < mostWarnings {
		r.Warnings = append(r.Warnings, done.Warnings...)
	}
}

// warning is a chore that only has something to say.
func warning(subject string, err error) Chore {
	return Chore{Subject: subject, Urgent: true, Do: func(context.Context, *route.SweepReport) error { return err }}
}

func (s *Service) tenants() []*settings.Tenant {
	return slices.Collect(maps.Values(s.settings.Tenants))
}

// namespacesOf returns the namespaces of some tenants, each once.
func namespacesOf(tenants []*settings.Tenant) []string {
	var all []string
	for _, t := range tenants {
		all = append(all, t.Namespaces...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
