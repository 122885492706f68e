package hubapi

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/kubespawner"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/web"
)

func (d Door) get(ctx context.Context, call *web.Call, req routing.Request) error {
	r, err := d.Routing.OwnRouteWithActivity(ctx, req, refOf(req))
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
	since, err := inactiveSince(call.URL.Query())
	if err != nil {
		return err
	}
	routes, err := d.Routing.IntactRoutes(ctx, req)
	if err != nil {
		return err
	}
	pages := d.pageFinder()
	for key, r := range routes {
		if since != nil && (r.IdleSince.IsZero() || !r.IdleSince.Before(*since)) {
			continue
		}
		if req.Source = key; kubespawner.RoleOf(r.Route).Hub {
			// A Hub that has the address of the one before it must make the route its own.
			if holding, err := pages.lookUp(ctx, req); passing(err) != nil {
				return err
			} else if holding == nil {
				continue
			}
		}
		page, err := pages.find(ctx, req, r.Route)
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

// inactiveSince returns the time before which a listed route must have been last used, or nil.
func inactiveSince(query url.Values) (*time.Time, error) {
	text := cmp.Or(query.Get("inactive_since"), query.Get("inactiveSince"))
	if text == "" {
		return nil, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if since, err := time.Parse(layout, strings.Replace(text, " ", "+", 1)); err == nil { // an offset's + may not have been encoded
			return &since, nil
		}
	}
	return nil, route.Invalid.Errorf("inactive_since %s is not a date such as 2026-01-31T12:00:00Z", route.Quote(text))
}
