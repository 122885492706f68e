package gateway

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
)

// Diagnose examines the Gateway, its listeners and one replica.
func (p *proxy) Diagnose(ctx context.Context, d *probe.Diagnosis, t probe.Tenant) (probe.Advice, bool) {
	advice := probe.Advice{
		WhyOnlyTraffic: "only traffic can confirm a route on a Gateway",
		Subject:        "the Gateway",
		Unserved:       "See that the Gateway's controller watches this namespace, and that its Service leads to this Gateway's pods.",
		Slow:           "Turn off any throttle or delay in the Gateway's controller.",
		Shadowed:       "Remove the other route, or give yours a host or a longer path.",
		Certificate:    "Add a certificate for that host to the listener's certificateRefs.",
		Features:       canaries,
	}
	const fixCRDs = "Install the standard channel of Gateway API. TLSRoute is in it from version 1.5."
	if !d.CheckCRDs(ctx, fixCRDs, Gateways.APIVersion, Gateways.Plural, HTTPRoutes.Plural) {
		return advice, false
	}
	state, err := p.readState(ctx)
	switch {
	case err != nil:
		return advice, d.Fail("gateway", "Bind the ClusterRole liveroute-traefik to the function's ServiceAccount in the namespaces of the Gateway and of its Service.", "class %s: %v", p.Name, err)
	case state.Object == nil:
		return advice, d.Fail("gateway", "Create it, or correct LIVEROUTE_GATEWAY.", "class %s: the Gateway %s does not exist", p.Name, p.Gateway)
	}
	if state.Listeners(route.Passthrough, "") != nil {
		d.CheckCRDs(ctx, fixCRDs, TLSRoutes.APIVersion, TLSRoutes.Plural)
	}
	if denied, _ := p.client.Denied(ctx, metav1.NamespaceAll, slices.Concat(kube.Rights(HTTPRoutes, "list"), kube.Rights(TLSRoutes, "list"), kube.Rights(GatewayClasses, "get"))); len(denied) > 0 {
		return advice, d.Fail("rights", "Bind the ClusterRole liveroute-neighbours to the function's ServiceAccount with a ClusterRoleBinding, as the chart and the component gateway do.",
			"the function may not %s in all namespaces, so it cannot tell what a route would do on this Gateway", strings.Join(denied, ", "))
	}
	p.checkConditions(d, state)
	if !p.checkListeners(ctx, d, t, state) {
		return advice, false
	}
	advice.CanaryHost = state.Listeners(route.HTTP, t.Namespaces[0])[0].AnyHost(t.Name)
	return advice, true
}

// checkConditions only warns, since the canary shows whether they matter.
func (p *proxy) checkConditions(d *probe.Diagnosis, state State) {
	note := func(what string, conditions []metav1.Condition) {
		for _, kind := range []string{"Accepted", "ResolvedRefs", "Programmed"} {
			if meta.IsStatusConditionFalse(conditions, kind) {
				d.Warn("gateway", "See the Gateway's status, and the log of its controller.", "class %s: in the status of %s, %s", p.Name, what, describeCondition(meta.FindStatusCondition(conditions, kind)))
				return
			}
		}
	}
	note("the Gateway "+p.Gateway.String(), state.Object.Status.Conditions)
	for _, l := range state.Object.Status.Listeners {
		if state.Listener == "" || state.Listener == string(l.Name) {
			note("the listener "+route.Quote(string(l.Name)), l.Conditions)
		}
	}
}

func (p *proxy) checkListeners(ctx context.Context, d *probe.Diagnosis, t probe.Tenant, state State) bool {
	listeners, ok := state.Listeners(route.HTTP, ""), true
	if listeners == nil {
		return d.Fail("listener", "Give it one, or correct the listener's name in LIVEROUTE_GATEWAY.",
			"class %s: the Gateway %s has no listener for HTTPRoutes", p.Name, strings.TrimSuffix(p.Gateway.String()+"/"+state.Listener, "/"))
	}
	for _, namespace := range t.Namespaces {
		if state.Listeners(route.HTTP, namespace) == nil {
			ok = d.Fail("listener", "Set the listener's allowedRoutes.namespaces.", "class %s: no listener allows routes from namespace %s, which are NotAllowedByListeners", p.Name, namespace)
		}
	}
	pods, err := p.replicasIn(ctx, state)
	if err != nil {
		return d.Fail("replicas", "Name the Service of the Gateway's own pods in LIVEROUTE_GATEWAY_SERVICE, and see that they are ready.", "class %s: %v", p.Name, err)
	}
	for _, l := range slices.Concat(listeners, state.Listeners(route.Passthrough, "")) {
		port := state.Port(pods[0], l)
		if conn, err := probe.Dialer.DialContext(ctx, "tcp", port.Address); err == nil {
			_ = conn.Close()
		} else {
			ok = d.Fail("listener", "Give the Gateway's Service a port with the listener's name or number, and let the function through any NetworkPolicy.",
				"class %s: the %s of replica %s %v", p.Name, port, pods[0], probe.Unreachable(err))
		}
	}
	return ok
}
