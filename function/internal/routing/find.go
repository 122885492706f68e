package routing

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
)

// found is a tenant's view of a route's record. What is another tenant's looks absent.
type found struct {
	*kube.Record
	// othersRoute is set where another tenant has the route in the same namespace.
	othersRoute bool
	// othersMarker is set where another tenant's marker stands there, which only an add may write over.
	othersMarker bool
	// alsoIn names a second namespace of the tenant's that has the route, which only a race can bring about.
	alsoIn string
	// leftBy is the class that has left the route's object behind in another output, if one has.
	leftBy string
}

// find reads a route's record in each of a tenant's namespaces, and picks one.
func (s *Service) find(ctx context.Context, t *settings.Tenant, namespace, id string) (found, error) {
	all, err := s.copies(ctx, t, namespace, id)
	if err != nil {
		return found{}, err
	}
	f := pick(all, t.Name, namespace)
	for _, rec := range all {
		if !rec.Exists() {
			f.leftBy = cmp.Or(f.leftBy, rec.Class())
		}
	}
	return f, nil
}

// copies returns a route's record, which may be empty, for each namespace that the tenant
// or the caller names, and then those that exist where the tenant's patterns reach.
func (s *Service) copies(ctx context.Context, t *settings.Tenant, namespace, id string) ([]*kube.Record, error) {
	scopes := slices.Clone(t.Namespaces)
	if namespace != "" && t.InScope(settings.ByPattern, namespace) {
		scopes = append(scopes, namespace)
	}
	if t.Patterns != nil {
		scopes = append(scopes, settings.ByPattern)
	}
	lists := make([][]*kube.Record, len(scopes))
	err := kube.Each(ctx, scopes, func(ctx context.Context, i int, scope string) error {
		if scope != settings.ByPattern {
			rec, err := s.Kube.Load(ctx, scope, id)
			lists[i] = []*kube.Record{rec}
			return err
		}
		unreadable, err := s.eachRecordIn(ctx, t, scope, kube.Selection{ID: id, Whole: true}, func(rec *kube.Record) {
			if rec.Namespace != namespace {
				lists[i] = append(lists[i], rec)
			}
		})
		if len(unreadable) > 0 {
			return unreadable[0].Err
		}
		return err
	})
	return slices.Concat(lists...), err
}

// pick returns the record that holds a tenant's route. Without one it returns
// what stands in the given namespace, with the newest stamp of them all; or,
// given no namespace, the newest marker.
func pick(records []*kube.Record, tenant, namespace string) found {
	var all, routed []found
	for _, rec := range records {
		if f := asSeenBy(tenant, rec); rec.Namespace == namespace {
			all = slices.Insert(all, 0, f)
		} else {
			all = append(all, f)
		}
	}
	best := all[0]
	for _, f := range all {
		newer := f.Stamp.After(best.Stamp)
		switch {
		case f.Phase().Routed():
			routed = append(routed, f)
		case namespace == "" && (newer || (f.Stamp.Equal(best.Stamp) && len(f.Retired) > 0)):
			best = f
		case newer && !best.Phase().Routed():
			best.Stamp = f.Stamp
		}
	}
	if len(routed) > 1 {
		routed[0].alsoIn = routed[1].Namespace
	}
	return append(routed, best)[0]
}

func asSeenBy(tenant string, rec *kube.Record) found {
	switch {
	case rec.Phase() == kube.Absent || rec.Tenant == tenant:
		return found{Record: rec}
	case rec.Phase().Routed():
		return found{Record: &kube.Record{Namespace: rec.Namespace, ID: rec.ID}, othersRoute: true}
	default:
		return found{Record: rec.Forget(), othersMarker: true}
	}
}

// ElsewhereError is the cause of a refusal to have a route in a second namespace.
type ElsewhereError struct{ Namespace string }

func (e ElsewhereError) Error() string {
	return "this route is in namespace " + e.Namespace + ", and can be in only one; name that namespace"
}

func elsewhere(namespace string) error { return route.Conflict.Errorf("%w", ElsewhereError{namespace}) }

// table returns the records of all of a tenant's routes, which may be abridged.
func (s *Service) table(ctx context.Context, t *settings.Tenant) ([]*kube.Record, error) {
	var table Table
	err := s.eachRecord(ctx, t, kube.Selection{Tenant: t.Name}, table.Add)
	return table.Records, err
}

// eachRecord visits the selected records of all of a tenant's namespaces, one at a time.
func (s *Service) eachRecord(ctx context.Context, t *settings.Tenant, selection kube.Selection, visit func(*kube.Record)) error {
	var mu sync.Mutex // guards visit
	return kube.Each(ctx, settings.Scopes(t), func(ctx context.Context, _ int, scope string) error {
		_, err := s.eachRecordIn(ctx, t, scope, selection, func(rec *kube.Record) {
			mu.Lock()
			defer mu.Unlock()
			visit(rec)
		})
		return err
	})
}

// eachRecordIn is eachRecord for those of a tenant's namespaces that one listing covers.
func (s *Service) eachRecordIn(ctx context.Context, t *settings.Tenant, scope string, selection kube.Selection, visit func(*kube.Record)) ([]kube.Unreadable, error) {
	unreadable, err := s.Kube.EachRecord(ctx, scope, selection, func(rec *kube.Record) {
		if inScope(t, scope, rec.Namespace) {
			visit(rec)
		}
	})
	return unreadableIn(t, scope, unreadable), err
}

// inScope reports whether what the listing of a scope gave in a namespace is for the tenant to see.
func inScope(t *settings.Tenant, scope, namespace string) bool {
	return scope != settings.ByPattern || t.InScope(scope, namespace)
}

func unreadableIn(t *settings.Tenant, scope string, all []kube.Unreadable) []kube.Unreadable {
	return slices.DeleteFunc(all, func(u kube.Unreadable) bool { return !inScope(t, scope, u.Namespace) })
}
