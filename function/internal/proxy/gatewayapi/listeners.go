package gatewayapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/settings"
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
	// podPorts holds the numbers on a replica, by the names of the Service's ports.
	podPorts map[string]int
}

// ReadEdge reads a class's Gateway and Service.
func ReadEdge(ctx context.Context, client *kube.Client, c *settings.Class) (Edge, error) {
	e := Edge{Gateway: c.Gateway}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		_, err = client.Get(ctx, Gateways, e.Namespace, e.Name, &e.Object)
		return err
	})
	reads.Go(func() (err error) {
		e.Service, err = client.Service(ctx, c.ServiceNamespace, c.ServiceName)
		return err
	})
	if pods, _ := client.ReadyPods(ctx, c.ServiceNamespace, c.ServiceName); pods != nil { // having none shows when they are asked
		e.podPorts = pods[0].Ports
	}
	err := reads.Wait()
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
func covers(hostname, host string) bool { return hostname == "" || settings.CoversHost(hostname, host) }

func (l Listener) takesOneName() bool {
	return l.hostname() != "" && !strings.HasPrefix(l.hostname(), "*")
}

// AnyHost returns a host that the listener takes. Unless it takes only one, that has the label, and no route names it.
func (l Listener) AnyHost(label string) string {
	if l.takesOneName() {
		return l.hostname()
	}
	return below(cmp.Or(strings.TrimPrefix(l.hostname(), "*."), trial.Domain), label)
}

func (l Listener) secure() bool { return l.Protocol != gatewayv1.HTTPProtocolType }

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
