package doctor

import (
	"context"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

// checkLogin adds and deletes a route with allow, at a host such as an annotated Service would get.
func (v *visit) checkLogin(ctx context.Context, c *settings.Class, advice probe.Advice) {
	r := route.Route{Class: c.Name, Host: advice.CanaryHost, Path: probe.CanaryPath + "-login", Target: probe.CanaryTarget, Allow: &route.Allow{SignedIn: true}}
	if c.Name == v.tenant.Defaults().Class {
		if host := v.tenant.RouteForService(v.tenant.Namespaces[0], "liveroute-canary", "login").Host; host != "" {
			r.Host, advice.CanaryHost = host, ""
		} else {
			v.Warn("login", "Give each route a host, with a serviceRoute such as {name}-{port}-{namespace}.apps.example.org/.",
				"class %s: the routes of Services and dashboards share one host, so one user's page could act for its visitor on another's", c.Name)
		}
	}
	adding, cancel := fair.Within(ctx, fair.Share(0.6))
	defer cancel()
	out, err := v.try(ctx, adding, r)
	if err != nil {
		v.Fail("login", "Correct LIVEROUTE_LOGIN_URL, or the login's own settings.", "class %s: a route with allow does not work: %v", c.Name, err)
	} else if advice.CanaryHost == "" { // so it has a real one
		noteWarnings(v.Diagnosis, c.Name, advice, out.Result.Status.Warnings)
	}
}
