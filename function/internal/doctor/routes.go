package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy/traefikcrd"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/routers"
	"github.com/liveroute/liveroute/kube/traefik"
)

// askingTime is for asking about routes one by one, and leaves the rest for the canary.
const askingTime = 4 * time.Second

func (v *visit) checkPods(ctx context.Context) {
	faults, _ := v.Routing.LostPods(ctx, v.tenant) // the cause of an error is a finding already
	for _, fault := range faults {
		v.fail("lost-pod", "Run a sweep. With Eventing on, events tidy such routes up within seconds.", "%s", fault)
	}
}

// checkRouters compares the tenant's routes with all that one replica has.
func (v *visit) checkRouters(ctx context.Context, c *settings.Class, fleet *traefik.Fleet, r traefik.Replica) {
	routes, err := v.Routing.Routes(ctx, v.tenant, route.Ref{Class: c.Name, Protocol: route.HTTP})
	if err != nil {
		return // the cause is a finding already
	}
	var http, tcp routers.Table
	if err := cmp.Or(fleet.List(ctx, r, "http/routers", "", &http), fleet.List(ctx, r, "tcp/routers", "", &tcp)); err != nil {
		v.warn("shadowed", "Try again.", "class %s: no route was checked, since replica %s %v", c.Name, r, err)
		return
	}
	for _, router := range traefikcrd.LeftBehind(slices.Concat(http, tcp), c) {
		if tenant, id := router.Route(); tenant == v.tenant.Name && !v.inAnotherClass(router, c) {
			v.warn("left-behind", "Unless another installation wrote it, delete its IngressRoute lr-"+id+" and add the route again.",
				"class %s: the router %s is from a namespace that liveroute does not use, so its route cannot be listed or deleted", c.Name, router.Name)
		}
	}

	var publicHost string
	if c.PublicURL != nil {
		publicHost = c.PublicURL.Hostname()
	}
	ours := map[string]routers.Table{}
	for _, router := range http {
		if tenant, id := router.Route(); tenant == v.tenant.Name {
			ours[id] = append(ours[id], router)
		}
	}
	candidates := http.Contenders(publicHost).Where(func(router *routers.Router) bool { return !router.Internal() })
	for _, result := range routes {
		for _, router := range ours[result.ID] {
			if rival := candidates.Rival(router, router.Using, cmp.Or(result.Host, publicHost), routers.Below(result.Path)); rival != nil {
				v.warn("shadowed", adviceFor[c.Output()].shadowed, "class %s: the router %s takes the traffic of %s", c.Name, rival.Name, result.Identity())
			}
		}
	}
}

// inAnotherClass reports whether a router may be that of a second class on the same Traefik.
func (v *visit) inAnotherClass(router *routers.Router, c *settings.Class) bool {
	for _, other := range v.Settings.Classes {
		if other != c && traefikcrd.LeftBehind(routers.Table{router}, other) == nil {
			return true
		}
	}
	return false
}

// checkByTraffic asks for the tenant's routes as a client would: all of them where
// there is no API to compare them with, and otherwise one for each host's certificate.
func (v *visit) checkByTraffic(ctx context.Context, c *settings.Class) {
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	all, hosts := c.Confirm == settings.ConfirmTraffic, map[string]bool{}
	if !all && !c.ServesHTTPS() {
		return
	}
	routes, reports, _ := v.Routing.Check(ctx, v.tenant, c.Name, func(r route.Route) bool {
		first := r.Protocol == route.HTTP && !hosts[r.Host]
		hosts[r.Host] = hosts[r.Host] || first
		return all || first
	})
	for i, report := range reports {
		if all && report.Blocked {
			v.warn("shadowed", adviceFor[c.Output()].shadowed, "class %s, route %s: %s", c.Name, routes[i].Identity(), report.Detail)
		}
		v.noteCertificates(c, report.Warnings)
	}
	if ctx.Err() != nil && all {
		v.warn("shadowed", "Ask for the others with get.", "class %s: there was no time to ask for all %d routes", c.Name, len(routes))
	}
}

func (v *visit) noteCertificates(c *settings.Class, warnings route.Warnings) {
	for _, warning := range warnings.List() {
		v.warn("certificate", adviceFor[c.Output()].certificate, "class %s: %s", c.Name, warning)
	}
}
