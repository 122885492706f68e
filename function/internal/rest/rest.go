// Package rest is the front door for plain HTTP.
package rest

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/held"
	"github.com/liveroute/liveroute/function/internal/kubespawner"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/sweep"
	"github.com/liveroute/liveroute/function/internal/web"
)

// Name is the door's name in logs and metrics.
const Name = "rest"

// Door serves /v1.
type Door struct {
	Routing *routing.Service
	Claims  *claims.Registry
	Sweeper *sweep.Sweeper
	Held    held.Register
	Gate    *web.Gate
}

// Handlers returns the door's handlers by their ServeMux patterns.
func (d Door) Handlers() map[string]web.Handler {
	return map[string]web.Handler{
		"POST /v1/routes":        d.Add,
		"GET /v1/routes":         d.list,
		"DELETE /v1/routes":      d.delete,
		"GET /v1/routes/{id}":    d.get,
		"DELETE /v1/routes/{id}": d.delete,

		"GET /v1/claims":           d.listClaims,
		"PUT /v1/claims/{host}":    d.reserve,
		"GET /v1/claims/{host}":    d.getClaim,
		"DELETE /v1/claims/{host}": d.unreserve,
	}
}

func request(call *web.Call) routing.Request {
	return routing.Request{Tenant: call.Tenant, Origin: route.OriginAPI, Cause: call.Cause, KeepOriginIfUnchanged: true, Recognize: kubespawner.Recognize, Treat: kubespawner.Treat}
}

// Add adds the route in the call's body.
func (d Door) Add(ctx context.Context, call *web.Call) error {
	options, err := call.Options()
	if err != nil {
		return err
	}
	body, err := call.ReadBody()
	if err != nil {
		return err
	}
	r, err := route.Parse(body)
	if err != nil {
		return err
	}
	if options.DryRun {
		return call.Reply(d.Routing.PreviewAdd(ctx, request(call), r))
	}
	out, err := d.Routing.Add(ctx, request(call), r)
	call.NoteRoute(out.Result)
	switch {
	case err != nil:
		return err
	case out.Existed:
		return call.JSON(http.StatusOK, out.Result)
	}
	call.Response.Header().Set("Location", "/v1/routes/"+out.Result.ID)
	return call.JSON(http.StatusCreated, out.Result)
}

func (d Door) list(ctx context.Context, call *web.Call) error {
	var query struct {
		route.Ref
		Check bool `json:"check"`
	}
	if err := route.DecodeQuery(call.URL.RawQuery, &query); err != nil {
		return err
	}
	if !query.Check {
		return call.Reply(d.Routing.List(ctx, call.Tenant, query.Ref, routing.WithActivity))
	}
	listing, err := d.Routing.List(ctx, call.Tenant, query.Ref, routing.WithState)
	heldRoutes, heldErr := d.Held.List(ctx, call.Tenant)
	for _, r := range heldRoutes {
		listing.Warnings = append(listing.Warnings, r.String())
	}
	if heldErr != nil {
		listing.Warnings = append(listing.Warnings, "the Hub's held routes are not known: "+heldErr.Error())
	}
	return call.Reply(listing, err)
}

func (d Door) get(ctx context.Context, call *web.Call) error {
	result, err := d.Routing.Get(ctx, call.Tenant, call.PathValue("id"))
	call.NoteRoute(result)
	return call.Reply(result, err)
}

func (d Door) delete(ctx context.Context, call *web.Call) error {
	var query struct {
		route.Ref
		DryRun bool `json:"dryRun"`
	}
	if err := route.DecodeQuery(call.URL.RawQuery, &query); err != nil {
		return err
	}
	ref := query.Ref
	if ref.ID = cmp.Or(call.PathValue("id"), ref.ID); query.DryRun {
		return call.Reply(d.Routing.PreviewDelete(ctx, request(call), ref))
	}
	out, err := d.Routing.Delete(ctx, request(call), ref)
	call.NoteRoute(out.Result)
	if err != nil {
		return err
	}
	return call.Answer(http.StatusNoContent, nil)
}

// Sweep authenticates the call, and sweeps its tenant, or all of them for the operator.
func (d Door) Sweep(ctx context.Context, call *web.Call) error {
	if !d.Gate.MaySweepAll(call) {
		if err := d.Gate.Authenticate(ctx, call); err != nil {
			return err
		}
	}
	if err := route.DecodeQuery(call.URL.RawQuery, &struct{}{}); err != nil {
		return err
	}
	report, err := d.Sweeper.Sweep(ctx, call.Tenant, call.Cause)
	if err == nil && !report.Complete && call.Prefers("handling=strict") {
		err = route.Unavailable.Errorf("the sweep is incomplete, having checked %d routes, repaired %d and removed %d: %s",
			report.Checked, len(report.Repaired), len(report.Removed), strings.Join(report.Warnings, "; "))
	}
	return call.Reply(report, err)
}
