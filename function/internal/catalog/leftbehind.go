package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/journal"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// LeftBehind is a route that may still serve, although a change of the settings has put it out of reach.
type LeftBehind struct {
	route.Route
	// Err says so, and what to do.
	Err error
}

// EachLeftBehind visits what LeftOutside and, in each of a tenant's scopes, LeftBehindIn find. It goes on after an error, and returns the first.
func (c *Catalog) EachLeftBehind(ctx context.Context, t *settings.Tenant, entries *journal.Copy, id string, visit func(id string, left LeftBehind)) (first error) {
	take := func(some map[string]LeftBehind, err error) {
		first = cmp.Or(first, err)
		for id, left := range some {
			visit(id, left)
		}
	}
	take(c.LeftOutside(ctx, t, entries, id))
	for _, scope := range settings.Scopes(t) {
		take(c.LeftBehindIn(ctx, t, scope, id))
	}
	return first
}

// LeftBehindIn returns, by id, a tenant's routes in a scope that are in a kind of object which their class no longer writes. An id narrows that to one.
func (c *Catalog) LeftBehindIn(ctx context.Context, t *settings.Tenant, scope, id string) (map[string]LeftBehind, error) {
	left, used := map[string]LeftBehind{}, c.Store.KindsIn(scope)
	for _, output := range c.Store.Outputs {
		read := slices.Contains(used, output.Kinds())
		if read && len(used) == 1 {
			continue
		}
		err := c.scan(ctx, t, output.Kinds(), scope, id, func(rec *record.Record, kind kube.Resource) {
			if t.InScope(scope, rec.Namespace) && (!read || rec.LeftBehind()) {
				left[rec.ID] = LeftBehind{rec.Active.Route, route.Conflict.Errorf("class %s no longer writes %ss, so the old one goes on serving, "+
					"and cannot be listed or deleted; delete it with kubectl, as docs/gateway.md says", rec.Class(), kind.Kind)}
			}
		})
		if err != nil && !apierrors.IsForbidden(err) { // without the right, liveroute has written none
			return nil, err
		}
	}
	return left, nil
}

// LeftOutside returns, by id, those of the journal's routes that are still in namespaces which their tenant no longer has. An id narrows that to one.
func (c *Catalog) LeftOutside(ctx context.Context, t *settings.Tenant, entries *journal.Copy, id string) (map[string]LeftBehind, error) {
	byPlace := map[[2]string][]*route.Result{}
	for _, e := range entries.All {
		if r := e.Route; r != nil && !t.Reaches(r.Namespace) && (id == "" || id == r.ID) {
			byPlace[[2]string{r.Namespace, r.Class}] = append(byPlace[[2]string{r.Namespace, r.Class}], r)
		}
	}
	left := map[string]LeftBehind{}
	for place, routes := range byPlace {
		there, err := c.stillThere(ctx, t, place[0], c.Settings.Classes[place[1]], routes)
		if err != nil {
			return nil, err
		}
		for _, r := range routes {
			if there[r.ID] {
				left[r.ID] = LeftBehind{r.Route, route.Conflict.Errorf("namespace %s is no longer the tenant's, so the route goes on serving there, "+
					"and cannot be listed or deleted; put the namespace back, or delete the route's object with kubectl", r.Namespace)}
			}
		}
	}
	return left, nil
}

// stillThere asks the proxy where the rights have gone with the namespace.
func (c *Catalog) stillThere(ctx context.Context, t *settings.Tenant, namespace string, class *settings.Class, routes []*route.Result) (map[string]bool, error) {
	there := map[string]bool{}
	if class == nil {
		return there, nil
	}
	err := c.scan(ctx, t, class.Renderer.Kinds(), namespace, "", func(rec *record.Record, _ kube.Resource) { there[rec.ID] = true })
	if !apierrors.IsForbidden(err) {
		return there, err
	}
	gone := make([]probe.Expectation, len(routes))
	for i, r := range routes {
		gone[i] = probe.Lacks{Tenant: t.Name, Record: &record.Record{Namespace: namespace, ID: r.ID}, Last: *r, CannotReturn: true}
	}
	for i, report := range class.Look(ctx, gone...) {
		there[routes[i].ID] = !report.Passed()
	}
	return there, nil
}

// scan visits a tenant's routes in the objects of one output, whether or not any class has that.
func (c *Catalog) scan(ctx context.Context, t *settings.Tenant, output *record.Kinds, scope, id string, visit func(*record.Record, kube.Resource)) error {
	q, kinds := kube.Query{Labels: record.TenantLabel + "=" + t.Name}, output.Records()
	if id != "" {
		q.Fields, kinds = "metadata.name="+(&record.Record{ID: id}).Name(), []kube.Resource{output.Of(route.ProtocolOf(id))}
	}
	for _, kind := range kinds {
		err := kube.Scan(ctx, c.Store.Client, kind, scope, q, func(object json.RawMessage) {
			if rec, err := c.Store.Decode(object); err == nil && rec.Active != nil {
				visit(rec, kind)
			}
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
