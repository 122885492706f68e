package hub

import (
	"context"
	"strings"
	"sync"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/target"
)

// pageFinder finds the Hub's error page for a server's route. The Hub does not
// send it, but it lies at the target of the Hub's own route.
type pageFinder struct {
	door Door
	mu   *sync.Mutex // lets one find run at a time
	// hubs holds the routes that were looked up, by key. One whose pod is gone is nil: its address may be a user's by now.
	hubs   map[string]*route.Route
	usable map[pageUse]bool
}

// pageUse is an error page, for routes in the Hub's own namespace or for those in any other.
type pageUse struct {
	route.ErrorPage
	besideHub bool
}

func (d Door) pageFinder() pageFinder {
	return pageFinder{d, new(sync.Mutex), map[string]*route.Route{}, map[pageUse]bool{}}
}

func (f pageFinder) lookUp(ctx context.Context, req routing.Request) (r *route.Route, err error) {
	r, known := f.hubs[req.Source]
	if !known {
		r, err = f.door.Routing.Catalog.OwnRouteWithPods(ctx, req.Requester(), refOf(req))
		if passing(err) == nil { // a fault must not cost the next route its page
			f.hubs[req.Source] = r
		}
	}
	return r, err
}

// find returns nil where there is no page to be had, which is never a reason to refuse the route.
func (f pageFinder) find(ctx context.Context, req routing.Request, r route.Route) (*route.ErrorPage, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// Below the Hub's base URL, a key is user/NAME, user/NAME/SERVER or services/NAME.
	role, depth := target.RoleOf(r), 2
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
	hub, err := f.lookUp(ctx, req)
	if err != nil || hub == nil || !target.RoleOf(*hub).Hub {
		return nil, passing(err)
	}
	path, err := route.NormalPath("path", strings.Join(append(base, "hub/error/503"), "/"))
	if err != nil {
		return nil, passing(err)
	}
	page := route.ErrorPage{Target: hub.Target, Path: path}
	use := pageUse{page, r.Namespace == hub.Namespace}
	if _, checked := f.usable[use]; !checked {
		err = f.door.Routing.CheckErrorPage(ctx, req, r.Namespace, page)
		if passing(err) == nil {
			f.usable[use] = err == nil
		}
	}
	if !f.usable[use] {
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
