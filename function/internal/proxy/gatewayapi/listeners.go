package gatewayapi

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// Gateways is the resource that a class names one of.
var Gateways = kube.Resource{APIVersion: kube.HTTPRoutes.APIVersion, Kind: "Gateway", Plural: "gateways"}

// Edge is a class's Gateway, with the Service in front of its replicas.
type Edge struct {
	*settings.Gateway
	// Object and Service are nil if they do not exist.
	Object  *gatewayv1.Gateway
	Service *corev1.Service
}

// ReadEdge reads a class's Gateway and Service.
func ReadEdge(ctx context.Context, client *kube.Client, c *settings.Class) (e Edge, err error) {
	e.Gateway = c.Gateway
	if _, err = client.Get(ctx, Gateways, e.Namespace, e.Name, &e.Object); err == nil {
		e.Service, err = client.Service(ctx, c.ServiceNamespace, c.ServiceName)
	}
	return e, err
}

// Listener is one of a Gateway's.
type Listener gatewayv1.Listener

// Listeners returns those that the class's routes of a protocol may attach to. Without a namespace, that is from any.
func (e Edge) Listeners(protocol route.Protocol, namespace string) (all []Listener) {
	if e.Object == nil {
		return nil
	}
	for _, l := range e.Object.Spec.Listeners {
		if l := Listener(l); l.carries(protocol) && (e.Listener == "" || e.Listener == string(l.Name)) && (namespace == "" || l.admits(namespace, e.Namespace)) {
			all = append(all, l)
		}
	}
	return all
}

func (l Listener) carries(protocol route.Protocol) bool {
	if l.AllowedRoutes != nil && len(l.AllowedRoutes.Kinds) > 0 &&
		!slices.ContainsFunc(l.AllowedRoutes.Kinds, func(k gatewayv1.RouteGroupKind) bool { return string(k.Kind) == kube.GatewayAPI.Kind(protocol).Kind }) {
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
func covers(hostname, host string) bool {
	domain, wild := strings.CutPrefix(hostname, "*")
	return hostname == "" || hostname == host || (wild && strings.HasSuffix(host, domain))
}

// unclaimedHost returns a host that the listener takes and no route names. It is empty if the listener takes just one.
func (l Listener) unclaimedHost(label string) string {
	domain, wild := strings.CutPrefix(l.hostname(), "*.")
	switch {
	case wild:
		return below(domain, label)
	case domain == "":
		return trial.ServerName(label)
	}
	return ""
}

// AnyHost returns a host that the listener takes: if possible, one that no route names.
func (l Listener) AnyHost(label string) string { return cmp.Or(l.unclaimedHost(label), l.hostname()) }

// taking returns the listeners that a client's request arrives at: on each port the most specific for
// its host, and of those the ones with its scheme. If none has that, something in front changes the scheme.
func taking(listeners []Listener, client proxy.Client) (chosen []Listener) {
	listeners = slices.Clone(listeners)
	specificity := func(l Listener) int { return 2*len(l.hostname()) - strings.Count(l.hostname(), "*") }
	slices.SortStableFunc(listeners, func(a, b Listener) int { return specificity(b) - specificity(a) })
	for _, l := range listeners {
		if covers(l.hostname(), client.Host) && !slices.ContainsFunc(chosen, func(other Listener) bool { return other.Port == l.Port }) {
			chosen = append(chosen, l)
		}
	}
	otherScheme := func(l Listener) bool { return l.secure() != client.HTTPS }
	if fitting := slices.DeleteFunc(slices.Clone(chosen), otherScheme); len(fitting) > 0 {
		return fitting
	}
	return chosen
}

func (l Listener) secure() bool { return l.Protocol != gatewayv1.HTTPProtocolType }

// servicePort returns the Service's port for a listener: by name, or else by number. It is empty if there is none.
func (e Edge) servicePort(l Listener) corev1.ServicePort {
	for _, fits := range []func(corev1.ServicePort) bool{
		func(p corev1.ServicePort) bool { return p.Name == string(l.Name) },
		func(p corev1.ServicePort) bool { return p.Port == l.Port },
		func(p corev1.ServicePort) bool { return p.TargetPort.IntVal == l.Port },
	} {
		for _, p := range value(e.Service).Spec.Ports {
			if fits(p) && p.Protocol != corev1.ProtocolUDP {
				return p
			}
		}
	}
	return corev1.ServicePort{}
}

// Door returns where a replica has a listener.
func (e Edge) Door(pod replicas.Pod, l Listener) ask.Door {
	port := pod.Ports[string(l.Name)]
	if behind := e.servicePort(l); port == 0 && behind.Port != 0 {
		port = pod.Ports[behind.Name]
	}
	address := net.JoinHostPort(pod.IP, strconv.Itoa(cmp.Or(port, int(l.Port))))
	return ask.Door{Kind: "listener", Name: string(l.Name), Address: address, TLS: l.secure()}
}

// base returns where the outside reaches a route. It prefers HTTPS, and for a route without a host the Gateway's address.
func (e Edge) base(r route.Route) url.URL {
	host, listeners := r.Host, e.Listeners(r.Protocol, "")
	if host == "" {
		host = e.address()
	}
	chosen := taking(listeners, proxy.Client{Host: host, HTTPS: true})
	if i := slices.IndexFunc(listeners, func(l Listener) bool { return l.unclaimedHost("any") == "" }); chosen == nil && r.Host == "" && i >= 0 {
		host = listeners[i].hostname()
		chosen = taking(listeners, proxy.Client{Host: host, HTTPS: true})
	}
	base, usual := url.URL{Scheme: "http"}, int32(80)
	if chosen == nil {
		base.Host = proxy.HostPort(host, "")
		return base
	}
	if chosen[0].secure() {
		base.Scheme, usual = "https", 443
	}
	var port string
	if public := e.servicePort(chosen[0]).Port; public != 0 && public != usual {
		port = fmt.Sprint(public)
	}
	base.Host = proxy.HostPort(host, port)
	return base
}

func (e Edge) address() string {
	if addresses := value(e.Object).Status.Addresses; len(addresses) > 0 {
		return addresses[0].Value
	}
	return proxy.LoadBalancerOf(e.Service)
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
