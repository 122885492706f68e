package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/target"
)

// checkHub examines the routes of the tenant's JupyterHub, if it has one.
func (v *visit) checkHub(ctx context.Context) {
	heldRoutes, _ := v.Held.List(ctx, v.tenant) // checkRights says if the notes cannot be kept
	for _, r := range heldRoutes {
		if fix := "Correct its URL in the Hub's settings, or allow it. The Hub adds it again at its next check."; r.Hub {
			v.Fail("held", fix, "%s", r)
		} else {
			v.Warn("held", fix, "%s", r)
		}
	}
	routes, _ := v.Routing.Catalog.Routes(ctx, v.tenant, route.Ref{Protocol: route.HTTP}) // the cause of an error is a finding already
	var own, servers []route.Result
	for _, r := range routes {
		switch role := target.RoleOf(r.Route); {
		case !target.FromHub(r.Route):
		case role.Hub:
			own = append(own, r)
		case role.User+role.Service != "":
			servers = append(servers, r)
		}
	}
	if len(own) == 0 && len(servers) > 0 {
		v.Fail("hub", "See the Hub's log, and the Events in its namespace.", "there are routes of a Hub, such as %s, but not the Hub's own", route.Quote(servers[0].Identity().String()))
	}
	for _, r := range own {
		if now, err := v.Routing.Catalog.Get(ctx, v.tenant, r.ID); err == nil && now.Status.State != route.Ready {
			v.Fail("hub", "See that the Hub's pod is ready, and that nothing else takes its requests.",
				"the Hub's own route %s is not served: %s", route.Quote(r.Identity().String()), now.Status.Detail)
		}
	}
	if i := slices.IndexFunc(servers, func(r route.Result) bool { return misreadsKey(r, own, v.tenant.HubHostRouting) }); i >= 0 {
		v.Fail("hub-host-routing", fmt.Sprintf("Set LIVEROUTE_HUB_HOST_ROUTING, or the tenant's hubHostRouting, to %t.", !v.tenant.HubHostRouting),
			"the route %s is not what the Hub meant, since LIVEROUTE_HUB_HOST_ROUTING must be on if the Hub has a subdomain_host, and otherwise off",
			route.Quote(servers[i].Identity().String()))
	}
}

// misreadsKey reports whether a server's route has a host for the start of its path, or the start of its path for a host.
func misreadsKey(server route.Result, hubs []route.Result, hostRouting bool) bool {
	if server.Status.Origin != route.OriginJupyterHub {
		return false
	}
	if hostRouting {
		return !strings.Contains(server.Host, ".")
	}
	// A Hub's base URL may have a dot too, but then its own route is there.
	first := cmp.Or(route.Segments(server.Path)...)
	return strings.Contains(first, ".") && !slices.ContainsFunc(hubs, func(hub route.Result) bool { return route.Under(hub.Path, "/"+first) })
}

// checkActivity examines what the tenant's activity needs.
func (v *visit) checkActivity(ctx context.Context) {
	if len(v.Routing.Catalog.Activity.Metered(v.tenant)) == 0 {
		return
	}
	if err := v.Routing.Catalog.Activity.Begin(ctx, v.tenant).Note(ctx, nil).Err; err != nil && !apierrors.IsForbidden(err) {
		v.Warn("activity", "Turn on Traefik's Prometheus metrics, give their port in LIVEROUTE_TRAEFIK_METRICS_PORT, and let the function through any NetworkPolicy.",
			"routes' activity is missed, so a Hub may cull servers that are in use: %v", err)
	}
}
