// Package gatewayapi is the proxy behind any Gateway of Gateway API: it renders HTTPRoutes
// and TLSRoutes of the standard channel, and confirms them by traffic.
package gatewayapi

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
)

// Renderer is the proxy.Renderer for one class. It spells out every
// field that the CRDs have a default for, so that what is stored equals what it renders.
type Renderer struct{ Class *settings.Class }

// Object returns the record's HTTPRoute or TLSRoute.
func (r Renderer) Object(rec *kube.Record) (metav1.Object, error) {
	object, err := rec.ObjectFor(kube.GatewayAPI, r.Class.Edge, r.spec(rec))
	if err == nil {
		proxy.Signpost(object, rec)
	}
	return object, err
}

// Children returns a revision's Services and endpoints. A TLSRoute has only one rule,
// so each destination of a passthrough route also gets a TLSRoute to be asked through.
func (r Renderer) Children(rec *kube.Record, rev *kube.Revision) []kube.Child {
	children, destinations := rec.Children(rev, r.Class.Edge), rev.Backends
	for _, child := range children {
		if object, is := child.Object.(*kube.Custom); is {
			b := destinations[0]
			destinations = destinations[1:]
			object.Spec = &spec{r.parents(rev), hostnames(below(rev.Route.Host, b.Suffix)), []rule{{BackendRefs: evenly(rec, b)}}}
		}
	}
	return children
}

// UpToDate reports whether the stored object is what the record and the class call for.
func (r Renderer) UpToDate(rec *kube.Record) bool {
	var stored spec
	return rec.StoredSpec(r.Class.Edge, &stored) && equality.Semantic.DeepEqual(stored, r.spec(rec))
}

// Rival names none, since listeners keep the protocols apart.
func (Renderer) Rival(route.Route) route.Protocol { return "" }

// Clash finds none. The Fitter looks among all the Gateway's routes, and not only the tenant's.
func (Renderer) Clash(*kube.Revision) func(*kube.Revision) error { return nil }

// spec is that of either kind. The rule of a TLSRoute is one with nothing but backendRefs.
type spec struct {
	ParentRefs []gatewayv1.ParentReference `json:"parentRefs,omitempty"`
	Hostnames  []gatewayv1.Hostname        `json:"hostnames,omitempty"`
	Rules      []rule                      `json:"rules"`
}

type rule = gatewayv1.HTTPRouteRule

// noBackend names a Service that does not exist.
var noBackend = kube.Backend{Service: "liveroute-none", Port: 9, Weight: 1}

func (r Renderer) spec(rec *kube.Record) spec {
	active, isHTTP := rec.Active, route.ProtocolOf(rec.ID) == route.HTTP
	newest := cmp.Or(rec.Staged, active) // which decides what the revisions share
	switch {
	case active == nil:
		return marker(rec, isHTTP)
	case isHTTP:
		return spec{r.parents(newest), hostnames(active.Route.Host, newest.Hostname), r.httpRules(rec)}
	case trial.IsSentinel(rec.ID):
		return spec{r.parents(newest), hostnames(active.Route.Host), []rule{{BackendRefs: weighted(rec, noBackend)}}}
	}
	host := active.Route.Host
	return spec{r.parents(newest), hostnames(host, below(host, active.ID)), []rule{{BackendRefs: weighted(rec, active.Backends...)}}}
}

// marker is attached to no Gateway. It has a rule only because the CRD would otherwise fill in one that matches everything.
func marker(rec *kube.Record, isHTTP bool) spec {
	nowhere := hostnames(trial.ServerName("deleted"))
	if isHTTP {
		return spec{Hostnames: nowhere, Rules: []rule{{Matches: matches(gatewayv1.PathMatchExact, trial.Prefix+"deleted")}}}
	}
	return spec{Hostnames: nowhere, Rules: []rule{{BackendRefs: weighted(rec, noBackend)}}}
}

// parents attaches a revision to the listeners that it keeps to, or else to the class's.
func (r Renderer) parents(rev *kube.Revision) (all []gatewayv1.ParentReference) {
	g, listeners := r.Class.Gateway, rev.Only
	if listeners == nil && !rev.Withdrawn() {
		listeners = []string{g.Listener}
	}
	for _, listener := range listeners {
		parent := gatewayv1.ParentReference{
			Group: ptr.To(gatewayv1.Group(gatewayv1.GroupName)), Kind: ptr.To(gatewayv1.Kind(Gateways.Kind)),
			Namespace: ptr.To(gatewayv1.Namespace(g.Namespace)), Name: gatewayv1.ObjectName(g.Name),
		}
		if listener != "" {
			parent.SectionName = ptr.To(gatewayv1.SectionName(listener))
		}
		all = append(all, parent)
	}
	return all
}

func hostnames(names ...string) (all []gatewayv1.Hostname) {
	for _, name := range names {
		if name != "" {
			all = append(all, gatewayv1.Hostname(name))
		}
	}
	return all
}

// below returns a name that any listener with a wildcard for the host takes too.
func below(host, label string) string { return label + "." + host }

func weighted(rec *kube.Record, backends ...kube.Backend) (refs []gatewayv1.HTTPBackendRef) {
	for _, b := range backends {
		service := gatewayv1.BackendObjectReference{
			Group: ptr.To(gatewayv1.Group("")), Kind: ptr.To(gatewayv1.Kind(kube.Services.Kind)),
			Name: gatewayv1.ObjectName(b.ServiceName(rec.Name())), Port: ptr.To(small(b.Port)),
		}
		refs = append(refs, gatewayv1.HTTPBackendRef{BackendRef: gatewayv1.BackendRef{BackendObjectReference: service, Weight: ptr.To(small(b.Weight))}})
	}
	return refs
}

func evenly(rec *kube.Record, backends ...kube.Backend) []gatewayv1.HTTPBackendRef {
	refs := weighted(rec, backends...)
	for _, ref := range refs {
		*ref.Weight = 1
	}
	return refs
}

func small(portOrWeight int) int32 { return int32(portOrWeight) } //nolint:gosec // Both are checked to be small.
