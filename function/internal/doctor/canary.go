package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/routing"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
)

// throttled is well above a change's usual time, and well below Traefik's default throttle of 2 s.
const throttled = 800 * time.Millisecond

// canary adds, changes and deletes a real route, and times each. Nothing is sent to its target. It emits no event.
func (v *visit) canary(ctx context.Context, c *settings.Class, advice probe.Advice) route.Canary {
	req, canary := v.request(routing.ForCanary), route.Canary{Class: c.Name}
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
	if advice.Features != nil && out.Result.Status.State == route.Ready {
		canary.Works = append([]string{"a plain route", "a change", "a delete"}, v.tryFeatures(ctx, c, advice)...)
	}
	if c.LoginURL != "" {
		v.checkLogin(ctx, c, advice)
	}
	return canary
}

func (v *visit) request(policy routing.Policy) routing.Request {
	return routing.Request{Policy: policy, Tenant: v.tenant, Origin: route.OriginAPI, NoSink: true}
}

// tryFeatures adds and deletes a route for each feature, and returns those that were served.
func (v *visit) tryFeatures(ctx context.Context, c *settings.Class, advice probe.Advice) (works []string) {
	adding, cancel := fair.Within(ctx, fair.Share(0.6))
	defer cancel()
	names := slices.Sorted(maps.Keys(advice.Features))
	_ = fair.Each(ctx, slices.Clone(names), func(ctx context.Context, i int, name string) error {
		r := advice.Features[name]
		r.Class, r.Host = c.Name, advice.CanaryHost
		switch _, err := v.try(ctx, adding, r); {
		case route.Is(err, route.Invalid):
			names[i] = ""
			v.Warn("feature", "Do without it on this class.", "class %s: %s does not work: %v", c.Name, name, err)
		case err != nil:
			names[i] = ""
			v.Warn("feature", "Try again. A slow Gateway may need a longer LIVEROUTE_TIMEOUT.", "class %s: %s was not confirmed: %v", c.Name, name, err)
		}
		return nil
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// try adds a route within the time of adding, and deletes it again. Its error says why that was not ready.
func (v *visit) try(ctx, adding context.Context, r route.Route) (routing.Outcome, error) {
	out, err := v.Routing.Add(adding, v.request(routing.ForCanary), r)
	if status := out.Result.Status; err == nil && status.State != route.Ready {
		err = route.Invalid.Errorf("%s", status.Detail)
	}
	if out.Result.ID != "" {
		_, _ = v.Routing.DeleteRoute(ctx, v.request(routing.ForFailedCanary), out.Result.Route) // or else a sweep will
	}
	return out, err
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
