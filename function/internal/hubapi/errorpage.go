package hubapi

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
)

// role is what the Hub's data says about a route.
type role struct {
	Hub        bool   `json:"hub"`
	User       string `json:"user"`
	ServerName string `json:"server_name"`
	Service    string `json:"service"`
}

func roleOf(r route.Route) (role role) {
	_ = json.Unmarshal(r.Data, &role) // other data makes it no server's route
	return role
}

// pageFinder finds the Hub's error page for a server's route. The Hub does not
// send it, but it lies at the target of the Hub's own route.
type pageFinder struct {
	door   Door
	lookUp func(hub routing.Request) (*route.Route, error)
	usable map[route.ErrorPage]bool
}

func (d Door) errorPage(ctx context.Context, req routing.Request, r route.Route) (*route.ErrorPage, error) {
	lookUp := func(hub routing.Request) (*route.Route, error) { return d.Routing.OwnRoute(ctx, hub, refOf(hub)) }
	return pageFinder{d, lookUp, map[route.ErrorPage]bool{}}.find(ctx, req, r)
}

// find returns nil where there is no page to be had, which is never a reason to refuse the route.
func (f pageFinder) find(ctx context.Context, req routing.Request, r route.Route) (*route.ErrorPage, error) {
	// Below the Hub's base URL, a key is user/NAME, user/NAME/SERVER or services/NAME.
	role, depth := roleOf(r), 2
	if role.ServerName != "" {
		depth++
	}
	segments := route.Segments(refOf(req).Path)
	if role.User+role.Service == "" || len(segments) < depth {
		return nil, nil
	}
	base := segments[:len(segments)-depth]
	if req.Source = route.DecodePath("/" + strings.Join(base, "/")); req.Tenant.HubHostRouting {
		req.Source = "/"
	}
	hub, err := f.lookUp(req)
	if err != nil || hub == nil || !roleOf(*hub).Hub {
		return nil, passing(err)
	}
	path, err := route.NormalPath("path", strings.Join(append(base, "hub/error/503"), "/"))
	if err != nil {
		return nil, passing(err)
	}
	page := route.ErrorPage{Target: hub.Target, Path: path}
	if _, checked := f.usable[page]; !checked {
		err = f.door.Routing.CheckErrorPage(ctx, req, page)
		f.usable[page] = err == nil
	}
	if !f.usable[page] {
		return nil, passing(err)
	}
	return &page, nil
}

// passing keeps an error only if it is a passing fault.
func passing(err error) error {
	if err != nil && route.AsProblem(err).Lasting() {
		return nil
	}
	return err
}
