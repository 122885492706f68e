// Package rest is the front door for plain HTTP.
package rest

import (
	"context"
	"net/http"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
)

// Name is the door's name in logs and metrics.
const Name = "rest"

// Door serves /v1.
type Door struct {
	Routing *routing.Service
	Gate    *web.Gate
	CatchUp routing.CatchUp
}

// Handlers returns the door's handlers by their ServeMux patterns.
func (d Door) Handlers() map[string]web.Handler {
	return map[string]web.Handler{
		"POST /v1/routes":        d.Add,
		"GET /v1/routes":         d.list,
		"DELETE /v1/routes":      d.deleteByQuery,
		"GET /v1/routes/{id}":    d.get,
		"DELETE /v1/routes/{id}": d.deleteByID,

		"GET /v1/claims":           d.listClaims,
		"PUT /v1/claims/{host}":    d.reserve,
		"GET /v1/claims/{host}":    d.getClaim,
		"DELETE /v1/claims/{host}": d.unreserve,
	}
}

func request(call *web.Call) routing.Request {
	return routing.Request{Tenant: call.Tenant, Origin: route.OriginAPI, Cause: call.Cause}
}

// Add adds the route in the call's body.
func (d Door) Add(ctx context.Context, call *web.Call) error {
	var options struct {
		Token string `json:"access_token"`
	}
	if err := route.DecodeQuery(call.URL.RawQuery, &options); err != nil {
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
	var filter route.Ref
	if err := route.DecodeQuery(call.URL.RawQuery, &filter); err != nil {
		return err
	}
	listing, err := d.Routing.List(ctx, call.Tenant, filter)
	if err != nil {
		return err
	}
	return call.JSON(http.StatusOK, listing)
}

func (d Door) get(ctx context.Context, call *web.Call) error {
	result, err := d.Routing.Get(ctx, call.Tenant, call.PathValue("id"))
	if err != nil {
		return err
	}
	call.NoteRoute(result)
	return call.JSON(http.StatusOK, result)
}

func (d Door) deleteByID(ctx context.Context, call *web.Call) error {
	if err := route.DecodeQuery(call.URL.RawQuery, &struct{}{}); err != nil {
		return err
	}
	return d.delete(ctx, call, route.Ref{ID: call.PathValue("id")})
}

func (d Door) deleteByQuery(ctx context.Context, call *web.Call) error {
	var ref route.Ref
	if err := route.DecodeQuery(call.URL.RawQuery, &ref); err != nil {
		return err
	}
	return d.delete(ctx, call, ref)
}

func (d Door) delete(ctx context.Context, call *web.Call, ref route.Ref) error {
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
	report, err := d.Routing.Sweep(ctx, request(call), d.CatchUp)
	if err != nil {
		return err
	}
	return call.JSON(http.StatusOK, report)
}
