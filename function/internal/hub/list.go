package hub

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/catalog"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/target"
	"github.com/liveroute/liveroute/function/internal/web"
	"github.com/liveroute/liveroute/kube/fair"
)

func (d Door) get(ctx context.Context, call *web.Call, req routing.Request) error {
	r, err := d.Routing.Catalog.OwnRouteWithActivity(ctx, req.Requester(), refOf(req))
	if err != nil && !route.AsProblem(err).Lasting() {
		return err
	}
	if r == nil {
		return notFound(req)
	}
	return call.JSON(http.StatusOK, entryOf(req, *r))
}

func (d Door) list(ctx context.Context, call *web.Call, req routing.Request) error {
	since, err := inactiveSince(call.URL.Query())
	if err != nil {
		return err
	}
	return call.Stream(func(out *web.Stream) error {
		out.Text("{")
		defer out.Text("}")
		return d.eachServed(ctx, call, req, func(req routing.Request, r catalog.Listed) error {
			if since != nil && (r.IdleSince.IsZero() || !r.IdleSince.Before(*since)) {
				return nil
			}
			return out.Member(req.Source, entryOf(req, r))
		})
	})
}

// mostRepaged is how many routes one call gives their error page.
const mostRepaged = 100

// eachServed visits the Hub's routes, each with the request for its key. It gives the Hub's error page to those that
// came before the Hub's own route. It leaves out any other that needs writing again, since the Hub adds what it misses.
func (d Door) eachServed(ctx context.Context, call *web.Call, hub routing.Request, visit func(routing.Request, catalog.Listed) error) error {
	var changes []routing.Entry
	pages, last := d.pageFinder(), ""
	err := d.Routing.Catalog.IntactRoutes(ctx, hub.Requester(), func(key string, r catalog.Listed) error {
		req := d.request(call, key)
		current, err := isCurrent(ctx, req, pages, r.Route)
		if !current || key == last {
			return err
		}
		page, err := pages.find(ctx, req, r.Route)
		if last = key; err != nil {
			return err
		}
		if page != nil && (r.ErrorPage == nil || *r.ErrorPage != *page) && len(changes) < mostRepaged {
			repaged := r.Route
			req.Replaces, repaged.ErrorPage = r.Revision, page
			changes = append(changes, routing.Entry{Request: req, Add: &repaged})
		}
		return visit(req, r)
	})
	if err != nil {
		return err
	}
	ctx, cancel := fair.Within(ctx, fair.Share(0.6))
	defer cancel()
	d.Routing.Batch(ctx, changes) // they serve meanwhile, and the next listing does what is left
	return nil
}

// isCurrent reports whether a route is where the Hub's add would write it now.
func isCurrent(ctx context.Context, req routing.Request, pages pageFinder, r route.Route) (bool, error) {
	if target.RoleOf(r).Hub {
		// A Hub that has the address of the one before it must make the route its own.
		if holding, err := pages.lookUp(ctx, req); holding == nil {
			return false, passing(err)
		}
	}
	// The host differs if the tenant's default has changed.
	about, _ := refOf(req).Resolve(req.Tenant.Defaults())
	return about.ID == r.Identity().ID(), nil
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
