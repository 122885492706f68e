package rest

import (
	"bytes"
	"cmp"
	"context"
	"net/http"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/web"
)

// claimOf returns the claim that a call names.
func claimOf(call *web.Call) (route.Claim, error) {
	var query struct {
		Class string `json:"class"`
	}
	err := route.DecodeQuery(call.URL.RawQuery, &query)
	return route.Claim{Host: call.PathValue("host"), Class: query.Class}, err
}

func (d Door) reserve(ctx context.Context, call *web.Call) error {
	want, err := claimOf(call)
	if err != nil {
		return err
	}
	var given route.Claim // an earlier answer is valid input
	body, err := call.ReadBody(ctx)
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = route.Decode(body, &given)
	}
	if err != nil {
		return err
	}
	if want.Class, want.Depth = cmp.Or(want.Class, given.Class), given.Depth; cmp.Or(given.Class, want.Class) != want.Class {
		return route.Invalid.Errorf("class differs between the query and the body")
	}
	return call.Reply(d.Claims.Reserve(ctx, call.Tenant, want))
}

func (d Door) getClaim(ctx context.Context, call *web.Call) error {
	claim, err := claimOf(call)
	if err != nil {
		return err
	}
	return call.Reply(d.Claims.Get(ctx, call.Tenant, claim))
}

func (d Door) unreserve(ctx context.Context, call *web.Call) error {
	claim, err := claimOf(call)
	if err == nil {
		err = d.Claims.Unreserve(ctx, call.Tenant, claim)
	}
	if err != nil {
		return err
	}
	return call.Answer(http.StatusNoContent, nil)
}

func (d Door) listClaims(ctx context.Context, call *web.Call) error {
	filter, err := claimOf(call)
	if err != nil {
		return err
	}
	claims, err := d.Claims.List(ctx, call.Tenant, filter.Class)
	return call.Reply(map[string]any{"claims": claims}, err)
}
