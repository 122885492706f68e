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
	since, err := inactiveSince(call.URL.Query())
	if err != nil {
		return err
	}
	pages, last := d.pageFinder(), ""
	return call.Stream(func(out *web.Stream) error {
		out.Text("{")
		defer out.Text("}")
		return d.Routing.IntactRoutes(ctx, req, func(key string, r routing.Listed) error {
			if key == last || (since != nil && (r.IdleSince.IsZero() || !r.IdleSince.Before(*since))) {
				return nil
			}
			req := d.request(call, key)
			if current, err := isCurrent(ctx, req, pages, r.Route); !current {
				return err
			}
			last = key
			return out.Member(key, entryOf(req, r))
		})
	})
}

// isCurrent reports whether a route is as the Hub's add would write it now.
func isCurrent(ctx context.Context, req routing.Request, pages pageFinder, r route.Route) (bool, error) {
	if kubespawner.RoleOf(r).Hub {
		// A Hub that has the address of the one before it must make the route its own.
		if holding, err := pages.lookUp(ctx, req); holding == nil {
			return false, passing(err)
		}
	}
	page, err := pages.find(ctx, req, r)
	// The host differs if the tenant's default has changed.
	about, _ := refOf(req).Resolve(req.Tenant.Defaults())
	return err == nil && about.ID == r.Identity().ID() && (page == nil || (r.ErrorPage != nil && *r.ErrorPage == *page)), err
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
