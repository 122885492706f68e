package doctor

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy/gatewayapi"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/kube"
)

// checkGateway reports whether a class could confirm a route, and returns a host for its canary.
func (v *visit) checkGateway(ctx context.Context, c *settings.Class) (canaryHost string, ok bool) {
	const fixCRDs = "Install the standard channel of Gateway API. TLSRoute is in it from version 1.5."
	if !v.checkCRDs(ctx, fixCRDs, gatewayapi.Gateways.APIVersion, gatewayapi.Gateways.Plural, kube.HTTPRoutes.Plural) {
		return "", false
	}
	edge, err := gatewayapi.ReadEdge(ctx, v.Kube, c)
	switch {
	case err != nil:
		return "", v.fail("gateway", "Bind the ClusterRole liveroute-traefik to the function's ServiceAccount in the namespaces of the Gateway and of its Service.", "class %s: %v", c.Name, err)
	case edge.Object == nil:
		return "", v.fail("gateway", "Create it, or correct LIVEROUTE_GATEWAY.", "class %s: the Gateway %s does not exist", c.Name, c.Gateway)
	}
	if edge.Listeners(route.Passthrough, "") != nil {
		v.checkCRDs(ctx, fixCRDs, kube.TLSRoutes.APIVersion, kube.TLSRoutes.Plural)
	}
	if denied, _ := v.Kube.Denied(ctx, settings.ByPattern, slices.Concat(kube.Rights(kube.HTTPRoutes, "list"), kube.Rights(kube.TLSRoutes, "list"))); len(denied) > 0 {
		return "", v.fail("rights", "Bind the ClusterRole liveroute-neighbours to the function's ServiceAccount with a ClusterRoleBinding, as the chart and the component gateway do.",
			"the function may not %s in all namespaces, so it cannot tell whether a route would harm another", strings.Join(denied, ", "))
	}
	v.checkConditions(c, edge)
	if !v.checkListeners(ctx, c, edge) {
		return "", false
	}
	return edge.Listeners(route.HTTP, v.tenant.Defaults().Namespace)[0].AnyHost(v.tenant.Name), true
}

// checkConditions only warns, since the canary shows whether they matter.
func (v *visit) checkConditions(c *settings.Class, edge gatewayapi.Edge) {
	note := func(what string, conditions []metav1.Condition) {
		for _, kind := range []string{"Accepted", "ResolvedRefs", "Programmed"} {
			if meta.IsStatusConditionFalse(conditions, kind) {
				v.warn("gateway", "See the Gateway's status, and the log of its controller.", "class %s: in the status of %s, %s", c.Name, what, gatewayapi.Describe(meta.FindStatusCondition(conditions, kind)))
				return
			}
		}
	}
	note("the Gateway "+c.Gateway.String(), edge.Object.Status.Conditions)
	for _, l := range edge.Object.Status.Listeners {
		if edge.Listener == "" || edge.Listener == string(l.Name) {
			note("the listener "+route.Quote(string(l.Name)), l.Conditions)
		}
	}
}

func (v *visit) checkListeners(ctx context.Context, c *settings.Class, edge gatewayapi.Edge) bool {
	listeners, ok := edge.Listeners(route.HTTP, ""), true
	if listeners == nil {
		return v.fail("listener", "Give it one, or correct the listener's name in LIVEROUTE_GATEWAY.",
			"class %s: the Gateway %s has no listener for HTTPRoutes", c.Name, strings.TrimSuffix(c.Gateway.String()+"/"+edge.Listener, "/"))
	}
	for _, namespace := range v.tenant.Namespaces {
		if edge.Listeners(route.HTTP, namespace) == nil {
			ok = v.fail("listener", "Set the listener's allowedRoutes.namespaces.", "class %s: no listener allows routes from namespace %s, which are NotAllowedByListeners", c.Name, namespace)
		}
	}
	pods, err := gatewayapi.NewPods(v.Kube, c).Ready(ctx)
	if err != nil {
		return v.fail("replicas", "Name the Service of the Gateway's own pods in LIVEROUTE_GATEWAY_SERVICE, and see that they are ready.", "class %s: %v", c.Name, err)
	}
	for _, l := range slices.Concat(listeners, edge.Listeners(route.Passthrough, "")) {
		door := edge.Door(pods[0], l)
		if conn, err := ask.Dialer.DialContext(ctx, "tcp", door.Address); err == nil {
			_ = conn.Close()
		} else {
			ok = v.fail("listener", "Give the Gateway's Service a port with the listener's name or number, and let the function through any NetworkPolicy.",
				"class %s: the %s of replica %s %v", c.Name, door, pods[0], ask.Unreachable(err))
		}
	}
	return ok
}
