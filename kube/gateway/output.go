// Package gateway is all that liveroute knows of Gateway API. Config renders HTTPRoutes and
// TLSRoutes of the standard channel, and New returns what confirms them, by traffic.
package gateway

import (
	"cmp"
	"encoding/json"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Ref names a Gateway.
type Ref struct {
	Namespace, Name string
	// Listener, if set, is the only one that routes attach to.
	Listener string
}

func (g Ref) String() string { return g.Namespace + "/" + g.Name }

// Config is the settings of a class that is a Gateway. It is that class's record.Output, and spells out
// every field that the CRDs have a default for, so that what is stored equals what it renders.
type Config struct {
	*probe.Class
	// Gateway is empty for a class that only confirms other people's routes, on whichever Gateways they name.
	Gateway Ref
	// OthersSeeRivals is set if such a class has a better way to find what shadows them.
	OthersSeeRivals bool
}

// The kinds of Gateway API's that liveroute reads or writes.
var (
	GatewayClasses = crd("GatewayClass", "gatewayclasses")
	Gateways       = crd("Gateway", "gateways")
	HTTPRoutes     = crd("HTTPRoute", "httproutes")
	TLSRoutes      = crd("TLSRoute", "tlsroutes")

	kinds = &record.Kinds{
		Name: "gateway", HTTP: HTTPRoutes, TCP: TLSRoutes, Children: []kube.Resource{TLSRoutes},
		MayBeMissing: true, HasStatus: true, NeedsAppProtocol: true, ServesHalfRoutes: true,
	}
)

func crd(kind, plural string) kube.Resource {
	return kube.Resource{APIVersion: gatewayv1.GroupVersion.String(), Kind: kind, Plural: plural}
}

// Kinds returns Gateway API's own.
func (*Config) Kinds() *record.Kinds { return kinds }

// Spec returns that of the record's HTTPRoute or TLSRoute.
func (c *Config) Spec(rec *record.Record) (any, map[string]string) { return c.spec(rec), nil }

// Children gives each destination of a passthrough route a TLSRoute to be asked through, since a TLSRoute has only one rule.
func (c *Config) Children(rec *record.Record, rev *record.Revision) (all []record.CustomChild) {
	if rev.Route.Protocol == route.HTTP || lacksBackend(rev) {
		return nil
	}
	for _, b := range rev.Backends {
		alias := spec{c.parents(rev), hostnames(below(rev.Route.Host, b.Suffix)), []rule{{BackendRefs: evenly(rec, b)}}}
		all = append(all, record.CustomChild{Kind: TLSRoutes, Name: rec.ChildName(b), Spec: alias})
	}
	return all
}

// Matches has nothing to pass over.
func (*Config) Matches(stored json.RawMessage, want any) bool {
	return record.Matches(stored, want.(spec))
}

// Rival names none, since listeners keep the protocols apart.
func (*Config) Rival(route.Route) route.Protocol { return "" }

// Clash finds none. Prepare looks among all the Gateway's routes, and not only the tenant's.
func (*Config) Clash(*record.Revision) func(*record.Revision) error { return nil }

// spec is that of either kind. The rule of a TLSRoute is one with nothing but backendRefs.
type spec struct {
	ParentRefs []gatewayv1.ParentReference `json:"parentRefs,omitempty"`
	Hostnames  []gatewayv1.Hostname        `json:"hostnames,omitempty"`
	Rules      []rule                      `json:"rules"`
}

type rule = gatewayv1.HTTPRouteRule

// noBackend names a Service that does not exist.
var noBackend = record.Backend{Service: "liveroute-none", Port: 9, Weight: 1}

func (c *Config) spec(rec *record.Record) spec {
	active, isHTTP := rec.Active, route.ProtocolOf(rec.ID) == route.HTTP
	if active == nil {
		return marker(rec, isHTTP)
	}
	newest := cmp.Or(rec.Staged, active) // which decides what the revisions share
	parents, host := c.parents(newest), active.Route.Host
	if rec.Detached && !rec.OnTrial {
		parents = nil
	}
	switch {
	case isHTTP:
		return spec{parents, hostnames(host, newest.Hostname), c.httpRules(rec)}
	case lacksBackend(active):
		return spec{parents, hostnames(host), []rule{{BackendRefs: weighted(rec, noBackend)}}}
	}
	return spec{parents, hostnames(host, below(host, active.Tag())), []rule{{BackendRefs: weighted(rec, active.Backends...)}}}
}

// marker is attached to no Gateway. It has a rule only because the CRD would otherwise fill in one that matches everything.
func marker(rec *record.Record, isHTTP bool) spec {
	nowhere := hostnames(probe.ServerName("deleted"))
	if isHTTP {
		return spec{Hostnames: nowhere, Rules: []rule{{Matches: matches(gatewayv1.PathMatchExact, probe.Prefix+"deleted")}}}
	}
	return spec{Hostnames: nowhere, Rules: []rule{{BackendRefs: weighted(rec, noBackend)}}}
}

// parents attaches a revision to the listeners that it keeps to, or else to the class's.
func (c *Config) parents(rev *record.Revision) (all []gatewayv1.ParentReference) {
	g, listeners := c.Gateway, rev.Only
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

func weighted(rec *record.Record, backends ...record.Backend) (refs []gatewayv1.HTTPBackendRef) {
	for _, b := range backends {
		service := gatewayv1.BackendObjectReference{
			Group: ptr.To(gatewayv1.Group("")), Kind: ptr.To(gatewayv1.Kind(kube.Services.Kind)),
			Name: gatewayv1.ObjectName(rec.ServiceName(b)), Port: ptr.To(small(b.Port)),
		}
		refs = append(refs, gatewayv1.HTTPBackendRef{BackendRef: gatewayv1.BackendRef{BackendObjectReference: service, Weight: ptr.To(small(b.Weight))}})
	}
	return refs
}

func evenly(rec *record.Record, backends ...record.Backend) []gatewayv1.HTTPBackendRef {
	refs := weighted(rec, backends...)
	for _, ref := range refs {
		*ref.Weight = 1
	}
	return refs
}

func small(portOrWeight int) int32 { return int32(portOrWeight) } //nolint:gosec // Both are checked to be small.
