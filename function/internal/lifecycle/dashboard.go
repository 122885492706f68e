package lifecycle

import (
	"cmp"
	"context"
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/sweep"
)

// serveDashboard is serve for the route that a login may guard.
func (d *Door) serveDashboard(ctx context.Context, req routing.Request, c daskCluster, r daskRoute, done *sweep.Changes) error {
	t := req.Tenant
	own, err := d.Routing.Catalog.OwnRoutes(ctx, req.Requester(), r.Namespace)
	own = slices.DeleteFunc(own, func(other route.Route) bool { return other.Protocol != route.HTTP })
	who := c.entry(t)
	switch {
	case err != nil || who.wouldOpen(own): // of which each sweep warns
		return err
	case !c.takesOver(t) && len(own) == 0:
		return d.serve(ctx, req, c, r, done)
	}
	if err := d.removeControllersDashboard(ctx, req, c); err != nil {
		return err
	}
	err = route.Invalid.Errorf("the dashboard of %s has no route: %s", route.Quote(c.Metadata.Name), who.Fault)
	if req.OnlyNews = c.takesOver(t); who.Fault == "" {
		_, err = d.add(ctx, req, r.Route, done)
	}
	if routing.Yielded(err) || len(own) == 0 {
		return err
	}
	_, removeErr := d.removeExposed(ctx, req, r.Namespace, who, done) // it may be at another address, or have missed its change
	return cmp.Or(err, removeErr)
}

// removeControllersDashboard deletes the route that would lead around the login. The controller never writes it again,
// and a replica reads a namespace's routes in order, so one that serves our later route has dropped this one.
func (d *Door) removeControllersDashboard(ctx context.Context, req routing.Request, c daskCluster) error {
	if c.Status.IngressRoute == "" || !c.takesOver(req.Tenant) {
		return nil
	}
	kind := d.Settings.Classes[req.Tenant.Defaults().Class].Renderer.Kinds().HTTP
	theirs, err := d.Store.GetMeta(ctx, kind, c.Metadata.Namespace, "dask-"+c.Metadata.Name) // and no other that a status may name
	if theirs == nil {
		return err
	}
	return d.Store.Remove(ctx, kind, theirs, false)
}
