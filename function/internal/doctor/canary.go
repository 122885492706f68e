package doctor

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
)

// throttled is well above a change's usual time, and well below Traefik's default throttle of 2 s.
const throttled = 800 * time.Millisecond

// canary adds, changes and deletes a real route, and times each. Its target is
// an address set aside for documentation, to which nothing is sent. It emits no event.
func (v *visit) canary(ctx context.Context, c *settings.Class) {
	target := netip.MustParseAddr("192.0.2.1")
	req := routing.Request{Tenant: v.tenant, Origin: route.OriginAPI, NoSink: true, AnyHost: true, AlsoAllowTarget: target, AllowBlocked: true, BeyondQuota: true}
	// The path is fixed, so that the next canary replaces one that a crash left.
	r, canary := route.Route{Class: c.Name, Path: "/.liveroute-canary", Target: target.String()}, route.Canary{Class: c.Name}
	if len(c.Tenants) > 1 || (v.tenant.Host == "" && (len(v.tenant.Hosts) > 0 || c.ServesHTTPS())) {
		r.Host = v.tenant.Name + ".liveroute.invalid"
	}

	deadline, _ := ctx.Deadline()
	adding, cancel := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	defer cancel()
	var out routing.Outcome
	var err error
	for i, ms := range []*int64{&canary.Add, &canary.Change} {
		if err == nil {
			r.Data, _ = route.Marshal([]any{"canary", time.Now(), i})
			*ms = took(func() { out, err = v.Routing.Add(adding, req, r) })
		}
	}
	req.BestEffortDelete = err != nil
	var deleteErr error
	canary.Delete = took(func() { _, deleteErr = v.Routing.DeleteRoute(ctx, req, r) })
	if err = cmp.Or(err, deleteErr); err != nil {
		v.fail("canary", "See that Traefik has all its own rights, and watches this namespace, labels and ingress class.", "class %s: %v", c.Name, err)
		return
	}
	v.noteEvidence(c, &canary, out, r.Host == "")
	// The throttle lets a first change through, and holds back each that follows.
	if least := min(canary.Change, canary.Delete); least > throttled.Milliseconds() {
		v.warn("throttle", "Start Traefik with --providers.providersThrottleDuration=0s, and without the provider's throttleDuration. With thousands of routes, see the sizing guide.",
			"class %s: Traefik takes %d ms for each change that follows another", c.Name, least)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Canaries = append(v.Canaries, canary)
}

// noteEvidence says which evidence a class gets, and why not more.
func (v *visit) noteEvidence(c *settings.Class, canary *route.Canary, out routing.Outcome, realHost bool) {
	status := out.Result.Status
	canary.Replicas, canary.ConfirmedBy = status.Replicas.Total, status.ConfirmedBy
	switch {
	case status.State != route.Ready:
		canary.Detail = "the canary's requests do not reach it"
		v.warn("shadowed", fixShadow, "class %s: the canary is not ready, so other new routes may not be either: %s", c.Name, status.Detail)
	case c.Confirm != settings.ConfirmAuto:
		canary.Detail = "LIVEROUTE_CONFIRM is " + string(c.Confirm)
	case status.ConfirmedBy&route.ByTraffic == 0:
		canary.Detail = out.WhyNotMore
		v.warn("evidence", "Let the function through to the entry points. Behind a login or a client certificate, the API's word is all there can be.",
			"class %s: routes are confirmed by the API alone, since %s", c.Name, out.WhyNotMore)
	}
	if realHost {
		v.noteCertificates(c, status.Warnings)
	}
}

func took(do func()) int64 {
	start := time.Now()
	do()
	return time.Since(start).Milliseconds()
}
