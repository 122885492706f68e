package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Found is a tenant's view of a route's record. What is another tenant's looks absent.
type Found struct {
	*record.Record
	// OthersRoute is set where another tenant has the route in the same namespace.
	OthersRoute bool
	// OthersMarker is set where another tenant's marker stands there, which only an add may write over.
	OthersMarker bool
	// AlsoIn names a second namespace of the tenant's that has the route, which only a race can bring about.
	AlsoIn string
	// LeftBy is the class that has left the route's object behind in another output, if one has.
	LeftBy string
}

// Find reads a route's record in each of a tenant's namespaces, and picks one.
func (c *Catalog) Find(ctx context.Context, t *settings.Tenant, namespace, id string) (Found, error) {
	all, err := c.Copies(ctx, t, namespace, id)
	if err != nil {
		return Found{}, err
	}
	f := pick(all, t.Name, namespace)
	for _, rec := range all {
		if !rec.Exists() {
			f.LeftBy = cmp.Or(f.LeftBy, rec.Class())
		}
	}
	return f, nil
}

// Copies returns a route's record, which may be empty, for each namespace that the tenant
// or the caller names, and then those that exist where the tenant's patterns reach.
func (c *Catalog) Copies(ctx context.Context, t *settings.Tenant, namespace, id string) ([]*record.Record, error) {
	scopes := slices.Clone(t.Namespaces)
	if namespace != "" && t.InScope(settings.ByPattern, namespace) {
		scopes = append(scopes, namespace)
	}
	if t.Patterns != nil {
		scopes = append(scopes, settings.ByPattern)
	}
	lists := make([][]*record.Record, len(scopes))
	err := fair.Each(ctx, scopes, func(ctx context.Context, i int, scope string) error {
		if scope != settings.ByPattern {
			rec, err := c.Store.Load(ctx, scope, id)
			lists[i] = []*record.Record{rec}
			return err
		}
		unreadable, err := c.eachRecordIn(ctx, t, scope, record.Selection{ID: id, Whole: true}, func(rec *record.Record) {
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
func pick(records []*record.Record, tenant, namespace string) Found {
	var all, routed []Found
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
		routed[0].AlsoIn = routed[1].Namespace
	}
	return append(routed, best)[0]
}

func asSeenBy(tenant string, rec *record.Record) Found {
	switch {
	case rec.Phase() == record.Absent || rec.Tenant == tenant:
		return Found{Record: rec}
	case rec.Phase().Routed():
		return Found{Record: &record.Record{Namespace: rec.Namespace, ID: rec.ID}, OthersRoute: true}
	default:
		return Found{Record: rec.Forget(), OthersMarker: true}
	}
}

// ElsewhereError is the cause of a refusal to have a route in a second namespace.
type ElsewhereError struct{ Namespace string }

func (e ElsewhereError) Error() string {
	return "this route is in namespace " + e.Namespace + ", and can be in only one; name that namespace"
}

// Elsewhere returns that refusal.
func Elsewhere(namespace string) error { return route.Conflict.Errorf("%w", ElsewhereError{namespace}) }

// EachRecord visits the selected records of all of a tenant's namespaces, one at a time.
func (c *Catalog) EachRecord(ctx context.Context, t *settings.Tenant, selection record.Selection, visit func(*record.Record)) error {
	var mu sync.Mutex // guards visit
	return fair.Each(ctx, settings.Scopes(t), func(ctx context.Context, _ int, scope string) error {
		_, err := c.eachRecordIn(ctx, t, scope, selection, func(rec *record.Record) {
			mu.Lock()
			defer mu.Unlock()
			visit(rec)
		})
		return err
	})
}

// eachRecordIn is EachRecord for those of a tenant's namespaces that one listing covers.
func (c *Catalog) eachRecordIn(ctx context.Context, t *settings.Tenant, scope string, selection record.Selection, visit func(*record.Record)) ([]record.Unreadable, error) {
	unreadable, err := c.Store.EachRecord(ctx, scope, selection, func(rec *record.Record) {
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

func unreadableIn(t *settings.Tenant, scope string, all []record.Unreadable) []record.Unreadable {
	return slices.DeleteFunc(all, func(u record.Unreadable) bool { return !inScope(t, scope, u.Namespace) })
}
