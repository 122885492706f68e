package doctor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/probe"
)

// throttled is well above a change's usual time, and well below Traefik's default throttle of 2 s.
const throttled = 800 * time.Millisecond

// canary adds, changes and deletes a real route, and times each. Nothing is sent to its target. It emits no event.
func (v *visit) canary(ctx context.Context, c *settings.Class, advice probe.Advice) route.Canary {
	req, canary := routing.Request{Policy: routing.ForCanary, Tenant: v.tenant, Origin: route.OriginAPI, NoSink: true}, route.Canary{Class: c.Name}
	r, err := route.Route{Class: c.Name, Host: advice.CanaryHost, Path: probe.CanaryPath, Target: probe.CanaryTarget}.Normalize(v.tenant.Defaults())
	deadline, _ := ctx.Deadline()
	adding, cancel := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	defer cancel()
	var out routing.Outcome
	for i, ms := range []*int64{&canary.Add, &canary.Change} {
		if err == nil {
			r.Target = fmt.Sprint("http://", probe.CanaryTarget, ":", 80+i) // since the proxy never hears of a change of data alone
			r.Data, _ = route.Marshal([]any{"canary", time.Now()})
			*ms = took(func() { out, err = v.Routing.Add(adding, req, r) })
		}
	}
	if err != nil {
		req.Policy = routing.ForFailedCanary
	}
	var deleteErr error
	canary.Delete = took(func() { _, deleteErr = v.Routing.DeleteRoute(ctx, req, r) })
	if err = cmp.Or(err, deleteErr); err != nil {
		fix := advice.Unserved
		if route.AsProblem(err).Lasting() { // it was refused, and never got to the proxy
			fix = "Do as the refusal says."
		}
		v.Fail("canary", fix, "class %s: %v", c.Name, err)
		return route.Canary{}
	}
	noteEvidence(v.Diagnosis, advice, &canary, out)
	// The throttle lets a first change through, and holds back each that follows.
	if least := min(canary.Change, canary.Delete); least > throttled.Milliseconds() {
		v.Warn("throttle", advice.Slow, "class %s: %s takes %d ms for each change that follows another", c.Name, advice.Subject, least)
	}
	return canary
}

// noteEvidence says which evidence a class gets, and why not more.
func noteEvidence(d *probe.Diagnosis, advice probe.Advice, canary *route.Canary, out routing.Outcome) {
	status := out.Result.Status
	canary.Replicas, canary.ConfirmedBy = status.Replicas.Total, status.ConfirmedBy
	switch {
	case status.State != route.Ready:
		canary.Detail = "the canary's requests do not reach it"
		d.Warn("shadowed", advice.Shadowed, "class %s: the canary is not ready, so other new routes may not be either: %s", canary.Class, status.Detail)
	case advice.WhyOnlyTraffic != "":
		canary.Detail = advice.WhyOnlyTraffic
	case status.ConfirmedBy&route.ByTraffic == 0:
		canary.Detail = out.MissingEvidence
		d.Warn("evidence", "Let the function through to the entry points. Behind a login or a client certificate, the API's word is all there can be.",
			"class %s: routes are confirmed by the API alone, since %s", canary.Class, out.MissingEvidence)
	}
	if advice.CanaryHost == "" { // so it has a real one
		noteWarnings(d, canary.Class, advice, status.Warnings)
	}
}

func took(do func()) int64 {
	start := time.Now()
	do()
	return time.Since(start).Milliseconds()
}
