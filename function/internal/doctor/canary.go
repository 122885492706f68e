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
	req := routing.Request{Tenant: v.tenant, Origin: route.OriginAPI, NoSink: true, AnyHost: true, AlsoAllowTarget: target}
	// The path is fixed, so that the next canary replaces one that a crash left.
	r, canary := route.Route{Class: c.Name, Path: "/.liveroute-canary", Target: target.String()}, route.Canary{Class: c.Name}
	if len(c.Tenants) > 1 || (v.tenant.Host == "" && (len(v.tenant.Hosts) > 0 || c.ServesHTTPS())) {
		r.Host = v.tenant.Name + ".liveroute.invalid"
	}

	deadline, _ := ctx.Deadline()
	adding, cancel := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	defer cancel()
	var err error
	for i, ms := range []*int64{&canary.Add, &canary.Change} {
		if err == nil {
			var out routing.Outcome
			r.Data, _ = route.Marshal([]any{"canary", time.Now(), i})
			if *ms = took(func() { out, err = v.Routing.Add(adding, req, r) }); err == nil {
				canary.Replicas = out.Result.Status.Replicas.Total
			}
		}
	}
	req.BestEffortDelete = err != nil
	var deleteErr error
	canary.Delete = took(func() { _, deleteErr = v.Routing.DeleteRoute(ctx, req, r) })
	if err = cmp.Or(err, deleteErr); err != nil {
		v.fail("canary", "See that Traefik has all its own rights, and watches this namespace, labels and ingress class.", "class %s: %v", c.Name, err)
		return
	}
	// The throttle lets a first change through, and holds back each that follows.
	if least := min(canary.Change, canary.Delete); least > throttled.Milliseconds() {
		v.warn("throttle", "Start Traefik with --providers.providersThrottleDuration=0s, and without the provider's throttleDuration. With thousands of routes, see the sizing guide.",
			"class %s: Traefik takes %d ms for each change that follows another", c.Name, least)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Canaries = append(v.Canaries, canary)
}

func took(do func()) int64 {
	start := time.Now()
	do()
	return time.Since(start).Milliseconds()
}
