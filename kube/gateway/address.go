package gateway

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
)

// servicePort returns the Service's port for a listener: by name, or else by number. It is empty if there is none.
func (s State) servicePort(l Listener) corev1.ServicePort {
	for _, fits := range []func(corev1.ServicePort) bool{
		func(p corev1.ServicePort) bool { return p.Name == string(l.Name) },
		func(p corev1.ServicePort) bool { return p.Port == l.Port },
		func(p corev1.ServicePort) bool {
			return p.TargetPort.IntVal == l.Port || s.podPorts[p.Name] == int(l.Port)
		},
	} {
		for _, p := range value(s.Service).Spec.Ports {
			if fits(p) && p.Protocol != corev1.ProtocolUDP {
				return p
			}
		}
	}
	return corev1.ServicePort{}
}

// Port returns where a replica has a listener.
func (s State) Port(pod probe.Replica, l Listener) probe.Port {
	port := pod.Ports[string(l.Name)]
	if behind := s.servicePort(l); port == 0 && behind.Port != 0 {
		port = pod.Ports[behind.Name]
	}
	address := net.JoinHostPort(pod.IP, strconv.Itoa(cmp.Or(port, int(l.Port))))
	return probe.Port{Kind: "listener", Name: string(l.Name), Address: address, TLS: l.secure()}
}

// publicPort returns a listener's port as a URL has it, which is nothing for the usual one.
func (s State) publicPort(l Listener) string {
	if s.Service == nil {
		return ""
	}
	port := strconv.Itoa(int(cmp.Or(s.servicePort(l).Port, l.Port)))
	return probe.ClientOf(url.URL{Scheme: l.scheme(), Host: ":" + port}, "").Port
}

func (l Listener) scheme() string {
	if l.secure() {
		return "https"
	}
	return "http"
}

// forHost returns the listeners that take a host: on each port the most specific.
func forHost(listeners []Listener, host string) (chosen []Listener) {
	specificity := func(l Listener) int { return 2*len(l.hostname()) - strings.Count(l.hostname(), "*") }
	for _, l := range slices.SortedStableFunc(slices.Values(listeners), func(a, b Listener) int { return specificity(b) - specificity(a) }) {
		if covers(l.hostname(), host) && !slices.ContainsFunc(chosen, func(other Listener) bool { return other.Port == l.Port }) {
			chosen = append(chosen, l)
		}
	}
	return chosen
}

// preferring keeps the listeners that pass a test, unless none does.
func preferring(listeners []Listener, test func(Listener) bool) []Listener {
	if !slices.ContainsFunc(listeners, test) {
		return listeners
	}
	return slices.DeleteFunc(slices.Clone(listeners), func(l Listener) bool { return !test(l) })
}

// arrivals returns the listeners that admit a route, and that a client's request may arrive at. Where
// the Gateway has none with the client's scheme, or port, something in front of it changes that.
func (s State) arrivals(r route.Route, client probe.Client) []Listener {
	reached := preferring(forHost(s.Listeners(r.Protocol, ""), client.Host), func(l Listener) bool { return l.secure() == client.HTTPS })
	reached = preferring(reached, func(l Listener) bool { return s.publicPort(l) == client.Port })
	return slices.DeleteFunc(forHost(s.Listeners(r.Protocol, r.Namespace), client.Host), func(l Listener) bool {
		return !slices.ContainsFunc(reached, func(other Listener) bool { return other.Port == l.Port })
	})
}

// base returns where the outside reaches a route. It prefers a listener that the Service has a port for, then HTTPS,
// and then the usual port. A route without a host has the Gateway's address, or else a listener's one name.
func (s State) base(r route.Route) url.URL {
	host, listeners := cmp.Or(r.Host, s.address()), s.Listeners(r.Protocol, r.Namespace)
	listeners = preferring(listeners, func(l Listener) bool { return s.servicePort(l).Port != 0 })
	if i := slices.IndexFunc(listeners, Listener.takesOneName); r.Host == "" && i >= 0 && forHost(listeners, host) == nil {
		host = listeners[i].hostname()
	}
	chosen := preferring(preferring(forHost(listeners, host), Listener.secure), func(l Listener) bool { return s.publicPort(l) == "" })
	if chosen == nil {
		return url.URL{Scheme: "http", Host: probe.HostPort(host, "")}
	}
	return url.URL{Scheme: chosen[0].scheme(), Host: probe.HostPort(host, s.publicPort(chosen[0]))}
}

func (s State) address() string {
	if addresses := value(s.Object).Status.Addresses; len(addresses) > 0 {
		return addresses[0].Value
	}
	return kube.LoadBalancerOf(s.Service)
}
