package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/notes"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/target"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/fair"
)

// routeOf returns the route that an entry stands for.
func (d Door) routeOf(ctx context.Context, req routing.Request, pages pageFinder, body []byte) (route.Route, error) {
	r, err := parseEntry(refOf(req), body)
	if err == nil {
		r.Namespace, err = target.Locate(ctx, d.Store.Client, req.Tenant, r)
	}
	if err == nil {
		r.ErrorPage, err = pages.find(ctx, req, r)
	}
	return r, err
}

func (d Door) add(ctx context.Context, call *web.Call, req routing.Request, dryRun bool) error {
	body, err := call.ReadBody(ctx)
	if err != nil {
		return err
	}
	r, err := d.routeOf(ctx, req, d.pageFinder(), body)
	if err != nil {
		return err
	}
	if dryRun {
		return call.Reply(d.Routing.PreviewAdd(ctx, req, r))
	}
	// Nobody waits for the route of a service, so one that does not go live is held too, and left to the sweep.
	role := target.RoleOf(r)
	unhurried := req.Tenant.HubHold && !role.Hub && role.User == ""
	// A Hub exits if a route is refused at its start, which no one user's server may bring about.
	holdsRefusal := req.Tenant.HubHold || role.User != ""
	err = d.write(ctx, call, req, r)
	switch failure := inHubsTerms(err); {
	case err == nil:
		d.noteHeld(ctx, call, notes.HeldRoute{Key: req.Source})
	case unhurried || (holdsRefusal && route.AsProblem(failure).Lasting()):
		d.hold(ctx, call, req, r, failure)
	default:
		return err // which Serve puts in the Hub's terms
	}
	return call.Answer(http.StatusCreated, nil)
}

func (d Door) write(ctx context.Context, call *web.Call, req routing.Request, r route.Route) error {
	out, err := d.Routing.Add(ctx, req, r)
	// A Hub cannot name a namespace, so its route goes where its server has gone.
	if errors.As(err, new(catalog.ElsewhereError)) && req.Tenant.Patterns != nil {
		_, deleteErr := d.Routing.Delete(ctx, req, refOf(req))
		if deleteErr = despiteSink(call, deleteErr); deleteErr == nil {
			out, err = d.Routing.Add(ctx, req, r)
		} else if !route.Is(deleteErr, route.NotFound) { // which means that the route is not the Hub's
			err = deleteErr
		}
	}
	call.NoteRoute(out.Result)
	call.Note("pending", out.Result.Status.Detail)
	if status := out.Result.Status; status.State == route.Pending {
		d.warn(ctx, call, "RoutePending", fmt.Sprintf("JupyterHub's route %s is stored, but not served: %s", route.Quote(req.Source), status.Detail))
	}
	if err = despiteSink(call, err); err == nil && out.Action != "none" && target.RoleOf(r).Hub {
		ctx, cancel := fair.Within(ctx, fair.Share(0.5))
		defer cancel()
		_ = d.eachServed(ctx, call, req, func(routing.Request, catalog.Listed) error { return nil }) // or else the next listing will
	}
	return err
}

// hold tells the operator of a failure that the Hub will not hear of. A refused
// route stays out of the listing, so the Hub asks for it again at each check.
func (d Door) hold(ctx context.Context, call *web.Call, req routing.Request, r route.Route, failure error) {
	if route.AsProblem(failure).Lasting() {
		// The Hub takes its earlier target for replaced, and may hand that on.
		if old, _ := d.Routing.Catalog.OwnRoute(ctx, req.Requester(), refOf(req)); old != nil && old.Target != r.Target {
			_, _ = d.Routing.Delete(ctx, req, refOf(req)) // or else its next attempt will
		}
	}
	entry := notes.HeldRoute{Key: req.Source, Hub: target.RoleOf(r).Hub, Refusal: failure.Error()}
	call.Note("held", entry.Refusal)
	d.warn(ctx, call, "RouteHeld", entry.String())
	if !route.Is(failure, route.NotConfirmed) { // that one is written, and shows as pending
		d.noteHeld(ctx, call, entry)
	}
}

// noteHeld registers a route as held or, without a refusal, as no longer held.
func (d Door) noteHeld(ctx context.Context, call *web.Call, r notes.HeldRoute) {
	ctx, cancel := forWarning(ctx)
	defer cancel()
	if err := d.Held.Note(ctx, call.Tenant, r); err != nil {
		call.Note("unregistered", err.Error())
	}
}
