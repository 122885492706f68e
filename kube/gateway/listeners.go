package gateway

import (
	"cmp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
)

// Listener is one of a Gateway's.
type Listener gatewayv1.Listener

// Listeners returns those that the class's routes of a protocol may attach to. Without a namespace, that is from any.
func (s State) Listeners(protocol route.Protocol, namespace string) (all []Listener) {
	if s.Object == nil {
		return nil
	}
	for _, l := range s.Object.Spec.Listeners {
		if l := Listener(l); l.carries(protocol) && (s.Listener == "" || s.Listener == string(l.Name)) && (namespace == "" || l.admits(namespace, s.Namespace)) {
			all = append(all, l)
		}
	}
	return all
}

func (l Listener) carries(protocol route.Protocol) bool {
	if l.AllowedRoutes != nil && len(l.AllowedRoutes.Kinds) > 0 &&
		!slices.ContainsFunc(l.AllowedRoutes.Kinds, func(k gatewayv1.RouteGroupKind) bool { return string(k.Kind) == kinds.Of(protocol).Kind }) {
		return false
	}
	if protocol == route.HTTP {
		return l.Protocol == gatewayv1.HTTPProtocolType || l.Protocol == gatewayv1.HTTPSProtocolType
	}
	return l.Protocol == gatewayv1.TLSProtocolType && l.TLS != nil && value(l.TLS.Mode) == gatewayv1.TLSModePassthrough
}

// admits takes a selector to admit any namespace, since only the Gateway's controller may read their labels.
func (l Listener) admits(namespace, gateways string) bool {
	from := value(value(value(l.AllowedRoutes).Namespaces).From)
	return namespace == gateways || from == gatewayv1.NamespacesFromAll || from == gatewayv1.NamespacesFromSelector
}

func (l Listener) hostname() string { return string(value(l.Hostname)) }

// covers reports whether a hostname of a listener or a route takes a host. An empty one takes all.
func covers(hostname, host string) bool { return hostname == "" || route.CoversHost(hostname, host) }

func (l Listener) takesOneName() bool {
	return l.hostname() != "" && !strings.HasPrefix(l.hostname(), "*")
}

// AnyHost returns a host that the listener takes. Unless it takes only one, that has the label, and no route names it.
func (l Listener) AnyHost(label string) string {
	if l.takesOneName() {
		return l.hostname()
	}
	return below(cmp.Or(strings.TrimPrefix(l.hostname(), "*."), probe.Domain), label)
}

func (l Listener) secure() bool { return l.Protocol != gatewayv1.HTTPProtocolType }

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
