// Package rest is the front door for plain HTTP.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/claims"
	"github.com/liveroute/liveroute/function/internal/notes"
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
	Held    notes.Held
	Gate    *web.Gate
	Batches *semaphore.Weighted
	// HubEntries reads those of a batch's entries that are in a Hub's terms.
	HubEntries func(context.Context, *web.Call, []json.RawMessage) []routing.Entry
}

// Handlers returns the door's handlers by their ServeMux patterns.
func (d Door) Handlers() map[string]web.Handler {
	return map[string]web.Handler{
		"POST /v1/routes":        d.Add,
		"GET /v1/routes":         d.list,
		"DELETE /v1/routes":      d.delete,
		"GET /v1/routes/{id}":    d.get,
		"DELETE /v1/routes/{id}": d.delete,
		"POST /v1/batch":         d.batch,
		"POST /v1/wait":          d.wait,

		"GET /v1/claims":           d.listClaims,
		"PUT /v1/claims/{host}":    d.reserve,
		"GET /v1/claims/{host}":    d.getClaim,
		"DELETE /v1/claims/{host}": d.unreserve,
	}
}

// Add adds the route in the call's body.
func (d Door) Add(ctx context.Context, call *web.Call) error {
	options, err := call.Options()
	if err != nil {
		return err
	}
	body, err := call.ReadBody(ctx)
	if err != nil {
		return err
	}
	r, err := route.Parse(body)
	if err != nil {
		return err
	}
	if options.DryRun {
		return call.Reply(d.Routing.PreviewAdd(ctx, web.RestoreHubOrigin(call.RouteRequest(), r), r))
	}
	out, err := d.Routing.Add(ctx, web.RestoreHubOrigin(call.RouteRequest(), r), r)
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
		Check    bool   `json:"check"`
		Limit    *int   `json:"limit"`
		Continue string `json:"continue"`
	}
	if err := route.DecodeQuery(call.URL.RawQuery, &query); err != nil {
		return err
	}
	q := catalog.Query{Ref: query.Ref, Depth: catalog.WithActivity, Continue: query.Continue}
	if query.Limit != nil {
		if q.Limit = *query.Limit; q.Limit < 1 {
			return route.Invalid.Errorf("limit must be above 0; leave it out for all routes")
		}
	}
	if query.Check {
		q.Depth = catalog.Checked
	}
	return call.Stream(func(out *web.Stream) error {
		out.Text(`{"routes":[`)
		rest, err := d.Routing.Catalog.List(ctx, call.Tenant, q, func(r route.Result) error { return out.Item(r) })
		if err != nil {
			return err
		}
		if query.Check && query.Continue == "" {
			rest.Warnings = append(rest.Warnings, d.heldWarnings(ctx, call)...)
		}
		if out.Text("]"); rest.Warnings != nil {
			out.Text(",")
			_ = out.Member("warnings", rest.Warnings) // the stream keeps its error
		}
		if rest.Continue != "" {
			out.Text(",")
			_ = out.Member("continue", rest.Continue)
		}
		out.Text("}")
		return nil
	})
}

func (d Door) heldWarnings(ctx context.Context, call *web.Call) (warnings []string) {
	routes, err := d.Held.List(ctx, call.Tenant)
	for _, r := range routes {
		warnings = append(warnings, r.String())
	}
	if err != nil {
		warnings = append(warnings, "the Hub's held routes are not known: "+err.Error())
	}
	return warnings
}

func (d Door) get(ctx context.Context, call *web.Call) error {
	result, err := d.Routing.Catalog.Get(ctx, call.Tenant, call.PathValue("id"))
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
		return call.Reply(d.Routing.PreviewDelete(ctx, call.RouteRequest(), ref))
	}
	out, err := d.Routing.Delete(ctx, call.RouteRequest(), ref)
	call.NoteRoute(out.Result)
	if err != nil {
		return err
	}
	return call.Answer(http.StatusNoContent, nil)
}

// Sweep authenticates the call, and sweeps its tenant, or all of them for the operator.
func (d Door) Sweep(ctx context.Context, call *web.Call) error {
	ctx, err := d.Gate.AuthenticateSweep(ctx, call)
	if err != nil {
		return err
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
