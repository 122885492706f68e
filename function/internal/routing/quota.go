package routing

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/kube"
)

// A quota is kept as a claim is: an add counts, writes its record, and counts again. So of two
// that race past it on two instances, at least one sees the other, and takes its write back.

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
		return route.Forbidden.Errorf("the tenant's quota maxRoutes is %d, and is used up; delete a route, or have the operator raise it", t.MaxRoutes)
	case g.moreServices && t.MaxServices > 0 && services > t.MaxServices:
		return route.Forbidden.Errorf("the tenant's quota maxServices is %d, and with this route's %d it would have %d; "+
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

// admitGrowth refuses a plan that would take a tenant past a quota. It returns the growth that it entered in the ledger, or nil if no quota cares.
func (s *Service) admitGrowth(ctx context.Context, l *ledger, req Request, before *kube.Record, p plan) (*growth, error) {
	t := req.Tenant
	if req.BeyondQuota || t.MaxRoutes+t.MaxServices == 0 {
		return nil, nil
	}
	// A revision without its children may be one whose writer has not counted again, or could not.
	counted := before
	if p.build && before.Active.Is(p.revision) {
		counted = &kube.Record{}
	} else if p.build && before.Staged.Is(p.revision) {
		counted = before.With(before.Active, nil)
	}
	g := &growth{id: p.record.ID, services: s.servicesOf(p.record), newRoute: !counted.Phase().Routed()}
	g.moreServices = g.services > s.servicesOf(counted)
	if (!g.newRoute || t.MaxRoutes == 0) && (!g.moreServices || t.MaxServices == 0) {
		return nil, nil
	}
	stored, err := s.usage(ctx, t)
	if err == nil {
		err = l.enter(t, stored, g)
	}
	return g, err
}

var errQuotaRace = fmt.Errorf("another add has used up the quota: %w", kube.ErrLost)

// recount is Lost if a growth, once it is written, has taken its tenant past a quota. The growth may be nil.
func (s *Service) recount(ctx context.Context, t *settings.Tenant, g *growth) error {
	if g == nil {
		return nil
	}
	stored, err := s.usage(ctx, t)
	if err == nil && g.exceeds(t, stored) != nil {
		err = errQuotaRace
	}
	return err
}

func (s *Service) usage(ctx context.Context, t *settings.Tenant) (usage, error) {
	return lanes.Shared(ctx, s.Kube, "count the tenant's routes", t, func(ctx context.Context) (usage, error) {
		stored := usage{}
		return stored, s.eachRecord(ctx, t, kube.Selection{Tenant: t.Name}, func(rec *kube.Record) {
			if rec.Phase().Routed() {
				stored[rec.ID] = s.servicesOf(rec)
			}
		})
	})
}

// servicesOf counts the larger of a record's revisions, so that a tenant at its quota can still change a route.
func (s *Service) servicesOf(rec *kube.Record) (most int) {
	for _, rev := range rec.Revisions() {
		n := 0
		for _, child := range s.Classes.Renderer(rev.Route.Class).Children(rec, rev) {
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
	var all Table
	err := s.eachRecord(ctx, t, kube.Selection{Tenant: t.Name, Whole: true, Labels: kube.DeletedLabel}, all.Add)
	if err != nil {
		return err
	}
	return kube.Each(ctx, oldestTombstones(all.Records, t.MaxRoutes), func(ctx context.Context, _ int, rec *kube.Record) error {
		if err := s.Kube.Erase(ctx, rec); !kube.Lost(err) {
			return err
		}
		return nil
	})
}

// oldestTombstones returns those that are left once the newest few routes' are kept.
func oldestTombstones(markers []*kube.Record, keep int) (oldest []*kube.Record) {
	markers = slices.DeleteFunc(markers, func(rec *kube.Record) bool { return rec.Phase() != kube.Tombstone })
	slices.SortFunc(markers, func(a, b *kube.Record) int { return b.Deleted.Expires.Compare(a.Deleted.Expires) })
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
