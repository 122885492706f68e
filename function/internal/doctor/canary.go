package doctor

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// throttled is well above a change's usual time, and well below Traefik's default throttle of 2 s.
const throttled = 800 * time.Millisecond

var adviceFor = map[kube.Output]struct{ proxy, unserved, slow, shadowed, certificate string }{
	kube.TraefikCRDs: {
		proxy:       "Traefik",
		unserved:    "See that Traefik has all its own rights, and watches this namespace, labels and ingress class.",
		slow:        "Start Traefik with --providers.providersThrottleDuration=0s, and without the provider's throttleDuration. With thousands of routes, see the sizing guide.",
		shadowed:    "Remove that router or lower its priority. A route with a host outranks most.",
		certificate: "Put a certificate for that host where LIVEROUTE_TLS says.",
	},
	kube.GatewayAPI: {
		proxy:       "the Gateway",
		unserved:    "See that the Gateway's controller watches this namespace, and that LIVEROUTE_GATEWAY_SERVICE leads to this Gateway's pods.",
		slow:        "Turn off any throttle or delay in the Gateway's controller.",
		shadowed:    "Remove the other route, or give yours a host or a longer path.",
		certificate: "Add a certificate for that host to the listener's certificateRefs.",
	},
}

// canary adds, changes and deletes a real route, and times each. Nothing is sent to its target. It emits no event.
func (v *visit) canary(ctx context.Context, c *settings.Class, host string) {
	req := routing.Request{Tenant: v.tenant, Origin: route.OriginAPI, NoSink: true, AnyHost: true, AllowBlocked: true, BeyondQuota: true}
	req.AlsoAllowTarget = netip.MustParseAddr(trial.CanaryTarget)
	r, canary := route.Route{Class: c.Name, Host: host, Path: trial.CanaryPath, Target: trial.CanaryTarget}, route.Canary{Class: c.Name}
	advice := adviceFor[c.Output()]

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
		v.fail("canary", advice.unserved, "class %s: %v", c.Name, err)
		return
	}
	v.noteEvidence(c, &canary, out, r.Host == "")
	// The throttle lets a first change through, and holds back each that follows.
	if least := min(canary.Change, canary.Delete); least > throttled.Milliseconds() {
		v.warn("throttle", advice.slow, "class %s: %s takes %d ms for each change that follows another", c.Name, advice.proxy, least)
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
		v.warn("shadowed", adviceFor[c.Output()].shadowed, "class %s: the canary is not ready, so other new routes may not be either: %s", c.Name, status.Detail)
	case c.Gateway != nil:
		canary.Detail = "only traffic can confirm a route on a Gateway"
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
