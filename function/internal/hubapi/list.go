package hubapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/kubespawner"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
)

func (d Door) get(ctx context.Context, call *web.Call, req routing.Request) error {
	r, err := d.Routing.OwnRoute(ctx, req, refOf(req))
	if err != nil && !route.AsProblem(err).Lasting() {
		return err
	}
	if r == nil {
		return notFound(req)
	}
	return call.JSON(http.StatusOK, entryOf(req, *r))
}

// list leaves out a route that needs writing again, since the Hub adds what it misses.
func (d Door) list(ctx context.Context, call *web.Call, req routing.Request) error {
	listing := map[string]entry{}
	if since := cmp.Or(call.URL.Query().Get("inactive_since"), call.URL.Query().Get("inactiveSince")); since != "" {
		if !isDate(since) {
			return route.Invalid.Errorf("inactive_since %s is not a date such as 2026-01-31T12:00:00Z", route.Quote(since))
		}
		return call.JSON(http.StatusOK, listing) // no route is known to be inactive
	}
	routes, err := d.Routing.IntactRoutes(ctx, req)
	if err != nil {
		return err
	}
	pages := d.pageFinder()
	for key, r := range routes {
		if req.Source = key; kubespawner.RoleOf(r).Hub {
			// A Hub that has the address of the one before it must make the route its own.
			if held, err := pages.lookUp(ctx, req); passing(err) != nil {
				return err
			} else if held == nil {
				continue
			}
		}
		page, err := pages.find(ctx, req, r)
		if err != nil {
			return err
		}
		// The host differs if the tenant's default has changed.
		about, _ := refOf(req).Resolve(req.Tenant.Defaults())
		if about.ID == r.Identity().ID() && (page == nil || (r.ErrorPage != nil && *r.ErrorPage == *page)) {
			listing[key] = entryOf(req, r)
		}
	}
	return call.JSON(http.StatusOK, listing)
}

func isDate(text string) bool {
	text = strings.Replace(text, " ", "+", 1) // an offset's + that was not encoded
	return slices.ContainsFunc([]string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly}, func(layout string) bool {
		_, err := time.Parse(layout, text)
		return err == nil
	})
}
