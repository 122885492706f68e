package routing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// quotaError is the cause of a refusal that fewer routes would end.
type quotaError struct{ error }

func overQuota(format string, args ...any) error {
	return route.Forbidden.Errorf("%w", quotaError{fmt.Errorf(format, args...)})
}

// usage is how many Services each of a tenant's routes has, by the route's id.
type usage map[string]int

// growth is what an add would make of its route's entry in a usage.
type growth struct {
	id       string
	services int
	// What grows: the number of routes, and that of Services.
	newRoute, moreServices bool
}

// exceeds returns the refusal of a growth, given the routes that there are and those on their way.
func (g growth) exceeds(t *settings.Tenant, stored usage, coming ...growth) error {
	routes, services, more := len(stored), 0, usage{}
	for _, n := range stored {
		services += n
	}
	for _, c := range append(coming, g) {
		more[c.id] = max(more[c.id], c.services)
	}
	for id, n := range more {
		had, exists := stored[id]
		if services += max(n-had, 0); !exists {
			routes++
		}
	}
	switch {
	case g.newRoute && t.MaxRoutes > 0 && routes > t.MaxRoutes:
		return overQuota("the tenant's quota maxRoutes is %d, and is used up; delete a route, or have the operator raise it", t.MaxRoutes)
	case g.moreServices && t.MaxServices > 0 && services > t.MaxServices:
		return overQuota("the tenant's quota maxServices is %d, and with this route's %d it would have %d; "+
			"each destination but a Service of the namespace needs one", t.MaxServices, g.services, services)
	}
	return nil
}

// ledger holds the growths that one instance has let through, until a count can see them. It keeps its own adds from racing.
type ledger struct {
	mu     sync.Mutex
	coming map[*growth]*settings.Tenant
	// leaving are the routes that a dry run would have deleted by now.
	leaving []string
}

func (l *ledger) leave(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.leaving = append(l.leaving, id)
}

func (l *ledger) enter(t *settings.Tenant, stored usage, g *growth) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var coming []growth
	for other, tenant := range l.coming {
		if tenant == t {
			coming = append(coming, *other)
		}
	}
	if l.leaving != nil {
		stored = maps.Clone(stored)
		for _, id := range l.leaving {
			delete(stored, id)
		}
	}
	if err := g.exceeds(t, stored, coming...); err != nil {
		return err
	}
	if l.coming == nil {
		l.coming = map[*growth]*settings.Tenant{}
	}
	l.coming[g] = t
	return nil
}

func (l *ledger) strike(g *growth) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.coming, g)
}

// growthOf returns what a tenant gains by turning one record into another, or nil if no quota cares.
func (s *Service) growthOf(t *settings.Tenant, before, after *record.Record) *growth {
	if t.MaxRoutes+t.MaxServices == 0 {
		return nil
	}
	g := &growth{id: after.ID, services: s.servicesOf(after), newRoute: !before.Phase().Routed()}
	g.moreServices = g.services > s.servicesOf(before)
	if (!g.newRoute || t.MaxRoutes == 0) && (!g.moreServices || t.MaxServices == 0) {
		return nil
	}
	return g
}

// admitGrowth refuses a plan that would take a tenant past a quota. It returns the growth that it entered in the ledger, or nil if no quota cares.
func (s *Service) admitGrowth(ctx context.Context, l *ledger, req Request, before *record.Record, p plan) (*growth, error) {
	g := s.growthOf(req.Tenant, before, p.record)
	if g == nil || req.beyondQuota {
		return nil, nil
	}
	stored, err := s.usage(ctx, req.Tenant)
	if err == nil {
		err = l.enter(req.Tenant, stored, g)
	}
	return g, err
}

// countAgain refuses a growth that is already stored. g may be nil.
func (s *Service) countAgain(ctx context.Context, t *settings.Tenant, g *growth) error {
	if g == nil {
		return nil
	}
	stored, err := s.usage(ctx, t)
	if err != nil {
		return err
	}
	return g.exceeds(t, stored)
}

var errQuotaRace = fmt.Errorf("another add has used up the quota: %w", kube.ErrConflict)

// quotaGuard counts a tenant's routes before a job's write and, if that makes them grow, again after it.
func (s *Service) quotaGuard(j *job, before *record.Record) kube.Guard {
	var g *growth
	return kube.Guard{
		Before: func(ctx context.Context) (err error) {
			if g, err = s.admitGrowth(ctx, s.ledger, j.req, before, j.plan); g != nil {
				j.record.Provisional = true
			}
			return err
		},
		After: func(ctx context.Context) error {
			err := s.countAgain(ctx, j.req.Tenant, g)
			if errors.As(err, new(quotaError)) { // the other may give way too
				return errQuotaRace
			}
			return err
		},
		Release: func(context.Context, error) { s.ledger.strike(g) },
	}
}

func (s *Service) usage(ctx context.Context, t *settings.Tenant) (usage, error) {
	return fair.Shared(ctx, s.Store.Readings, "count the tenant's routes", t, func(ctx context.Context) (usage, error) {
		stored := usage{}
		return stored, s.Catalog.EachRecord(ctx, t, record.Selection{Tenant: t.Name}, func(rec *record.Record) {
			if rec.Phase().Routed() {
				stored[rec.ID] = s.servicesOf(rec)
			}
		})
	})
}

// servicesOf counts the larger of a record's revisions, so that a tenant at its quota can still change a route.
func (s *Service) servicesOf(rec *record.Record) (most int) {
	for _, rev := range rec.Revisions() {
		n := 0
		for _, child := range rec.Children(rev) {
			if child.Kind == kube.Services.Kind {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

// trimTombstones erases a tenant's oldest tombstones until it has no more of them than it may have routes.
// One that stands in several namespaces counts once.
func (s *Service) trimTombstones(ctx context.Context, t *settings.Tenant) error {
	if t.MaxRoutes == 0 {
		return nil
	}
	var all catalog.Table
	err := s.Catalog.EachRecord(ctx, t, record.Selection{Tenant: t.Name, Whole: true, Labels: record.DeletedLabel}, all.Add)
	if err != nil {
		return err
	}
	return fair.Each(ctx, oldestTombstones(all.Records, t.MaxRoutes), func(ctx context.Context, _ int, rec *record.Record) error {
		if err := s.Store.Erase(ctx, rec); !kube.IsConflict(err) {
			return err
		}
		return nil
	})
}

// oldestTombstones returns those that are left once the newest few routes' are kept.
func oldestTombstones(markers []*record.Record, keep int) (oldest []*record.Record) {
	markers = slices.DeleteFunc(markers, func(rec *record.Record) bool { return rec.Phase() != record.Tombstone })
	slices.SortFunc(markers, func(a, b *record.Record) int { return b.Deleted.Expires.Compare(a.Deleted.Expires) })
	kept := map[string]bool{}
	for _, rec := range markers {
		if len(kept) < keep {
			kept[rec.ID] = true
		} else if !kept[rec.ID] {
			oldest = append(oldest, rec)
		}
	}
	return oldest
}
