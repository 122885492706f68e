package catalog

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/record"
)

// Requester identifies who added a route: a tenant, a front door, and that door's key for the route.
type Requester struct {
	Tenant *settings.Tenant
	Origin route.Origin
	Source string
}

// Owns reports whether a revision came through the requester's door, from its source.
func (req Requester) Owns(rev *record.Revision) bool {
	return rev.Origin == req.Origin && rev.Source == req.Source
}

// OwnRoute returns the requester's own route at ref, or nil.
func (c *Catalog) OwnRoute(ctx context.Context, req Requester, ref route.Ref) (*route.Route, error) {
	rec, err := c.ownRecord(ctx, req, ref)
	if rec == nil {
		return nil, err
	}
	return &rec.Active.Route, nil
}

// OwnRouteWithPods is OwnRoute, but also nil if one of the route's pods has lost its address.
func (c *Catalog) OwnRouteWithPods(ctx context.Context, req Requester, ref route.Ref) (*route.Route, error) {
	rec, err := c.ownRecord(ctx, req, ref)
	if rec == nil {
		return nil, err
	}
	fault, err := c.Store.FindPodFault(ctx, rec.Active, func(b record.Backend, pod *kube.PodState) error {
		if !b.Pod.Runs(pod) || !pod.Holds(b.Address()) {
			return errors.New("its target may be another pod's by now")
		}
		return nil
	})
	if fault != nil || err != nil {
		return nil, err
	}
	return &rec.Active.Route, nil
}

func (c *Catalog) ownRecord(ctx context.Context, req Requester, ref route.Ref) (*record.Record, error) {
	about, err := ref.Resolve(req.Tenant.Defaults())
	if err != nil {
		return nil, err
	}
	// The default namespace is the likely one, and cheaper to read than all that a pattern reaches.
	if req.Tenant.Patterns != nil {
		if rec, err := c.Store.Load(ctx, req.Tenant.Defaults().Namespace, about.ID); err == nil && rec.Tenant == req.Tenant.Name && rec.Phase().Routed() && req.Owns(rec.Active) {
			return rec, nil
		}
	}
	f, err := c.Find(ctx, req.Tenant, "", about.ID)
	if err != nil || !f.Phase().Routed() || !req.Owns(f.Active) {
		return nil, err
	}
	return f.Record, nil
}

// OwnRoutes returns the requester's own routes in a namespace, and those whose delete is unfinished.
func (c *Catalog) OwnRoutes(ctx context.Context, req Requester, namespace string) ([]route.Route, error) {
	records, _, err := c.Store.Records(ctx, namespace, record.Selection{Tenant: req.Tenant.Name, Origin: req.Origin, Source: req.Source, Whole: true})
	var routes []route.Route
	for _, rec := range records {
		if rec.Phase().Routed() {
			routes = append(routes, rec.Active.Route)
		} else if rec.Phase() == record.Deleting {
			routes = append(routes, rec.Deleted.Last.Route)
		}
	}
	return routes, err
}

// Listed is a route with its activity.
type Listed struct {
	route.Route
	// Revision is the id of the active one.
	Revision string
	// LastActivity and IdleSince are as activity.Times gives them.
	LastActivity, IdleSince time.Time
}

// OwnRouteWithActivity is OwnRoute for a caller that shows the route.
func (c *Catalog) OwnRouteWithActivity(ctx context.Context, req Requester, ref route.Ref) (*Listed, error) {
	rec, err := c.ownRecord(ctx, req, ref)
	if rec == nil {
		return nil, err
	}
	return &Listed{Route: rec.Active.Route, LastActivity: c.lastActivity(ctx, req.Tenant, rec)}, nil
}

// IntactRoutes shows, in the order of their sources, the routes of the requester's origin in the tenant's
// default class and wherever target.Locate may have put them, but for those that need writing again.
func (c *Catalog) IntactRoutes(ctx context.Context, req Requester, show func(source string, r Listed) error) error {
	done, err := fair.Turn(ctx, "listing for "+string(req.Origin))
	if err != nil {
		return err
	}
	defer done()
	t, class := req.Tenant, c.Settings.Classes[req.Tenant.Defaults().Class]
	sample, scopes := c.Activity.Begin(ctx, t), t.Namespaces[:1]
	if t.Patterns != nil {
		scopes = settings.Scopes(t)
	}
	own := func(rec *record.Record) bool {
		return isSettled(rec) && rec.Active.Origin == req.Origin && rec.Active.Route.Class == class.Name
	}
	table, release := c.tableWithData()
	defer release()
	var intact []*record.Record
	for _, scope := range scopes {
		table.Records = nil
		_, err := c.eachRecordIn(ctx, t, scope, record.Selection{Tenant: t.Name, Whole: true}, func(rec *record.Record) {
			if own(rec) && rec.UpToDate() {
				table.Add(rec)
			}
		})
		if err != nil {
			return err
		}
		whole, err := c.withAllChildren(ctx, scope, table.Records)
		if err != nil {
			return err
		}
		intact = append(intact, whole...)
	}
	slices.SortFunc(intact, func(a, b *record.Record) int { return cmp.Compare(a.Active.Source, b.Active.Source) })
	times := sample.Note(ctx, intact)
	return c.inOrder(ctx, intact, true, func(rec *record.Record) error {
		if !own(rec) {
			return nil
		}
		return show(rec.Active.Source, Listed{rec.Active.Route, rec.Active.ID, times.Last(rec), times.IdleSince(rec)})
	})
}

// isSettled reports whether a record holds a route of which nothing is being changed, unless it is the error page.
func isSettled(rec *record.Record) bool {
	if rec.Phase() != record.Staging {
		return rec.Phase() == record.Active && !rec.Provisional && !rec.Detached
	}
	next := rec.Staged.Route
	next.ErrorPage = rec.Active.Route.ErrorPage
	return !reflect.DeepEqual(rec.Staged.Route, rec.Active.Route) && reflect.DeepEqual(next, rec.Active.Route)
}

// withAllChildren returns those of a scope's routes whose children are as they were written. It
// holds no child in memory, since they are larger than the records, and may be other tenants'.
func (c *Catalog) withAllChildren(ctx context.Context, scope string, routes []*record.Record) ([]*record.Record, error) {
	if len(routes) == 0 {
		return nil, nil
	}
	byPlace, found, whole := map[[2]string]*record.Record{}, map[*record.Record]int{}, map[*record.Record]bool{}
	for _, rec := range routes {
		byPlace[[2]string{rec.Namespace, rec.ID}] = rec
	}
	err := c.Store.EachChild(ctx, scope, func(id string, have record.Child) {
		rec := byPlace[[2]string{have.Object.GetNamespace(), id}]
		if rec == nil {
			return
		}
		children := rec.Children(rec.Active)
		for _, want := range children {
			if want.ChildRef == have.ChildRef && want.Health(have.Object) == record.Intact {
				found[rec]++
			}
		}
		whole[rec] = found[rec] == len(children)
	})
	return slices.DeleteFunc(routes, func(rec *record.Record) bool { return !whole[rec] && len(rec.Children(rec.Active)) > 0 }), err
}
