package traefik

import (
	"slices"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// Children returns a revision's Middlewares, ServersTransports and TraefikService.
func (*Config) Children(r *record.Record, rev *record.Revision) (all []record.CustomChild) {
	for _, m := range middlewaresOf(r, rev) {
		all = append(all, record.CustomChild{Kind: Middlewares, Name: middlewareName(r, rev, m), Spec: m.spec, DiesWith: m.diesWith, Shared: m.shared != ""})
	}
	if rev.TrialRules == record.AllTrials && rev.Route.Protocol == route.HTTP {
		all = append(all, record.CustomChild{Kind: ServersTransports, Name: deadEndName(r, rev), Spec: deadEnd(), Passive: true})
	}
	if hasSplit(rev) {
		all = append(all, record.CustomChild{Kind: TraefikServices, Name: splitName(r, rev), Spec: split(r, rev)})
	}
	for _, b := range rev.AllBackends() {
		if b.HasTransport() {
			all = append(all, record.CustomChild{Kind: ServersTransports, Name: r.ChildName(b), Spec: transport(b), Passive: true})
		}
	}
	backends := rev.AllBackends()
	if i := slices.IndexFunc(backends, func(b record.Backend) bool { return b.SharedTransport != "" }); i >= 0 {
		all = append(all, oneTry(backends[i].SharedTransport, rev.Route.Protocol))
	}
	return all
}

// oneTry is a transport that gives up before the kernel asks for a connection again, which it first does after a second.
// If the pod has gone, the next one with its address would answer that, and get the request.
func oneTry(name string, protocol route.Protocol) record.CustomChild {
	spec := dialingFor("800ms")
	if protocol != route.HTTP {
		return record.CustomChild{Kind: ServersTransportTCPs, Name: name, Shared: true, Spec: traefikv1.ServersTransportTCPSpec{DialTimeout: spec.ForwardingTimeouts.DialTimeout}}
	}
	spec.MaxIdleConnsPerHost = 200 // as in Traefik's default transport
	return record.CustomChild{Kind: ServersTransports, Name: name, Shared: true, Spec: spec}
}

func transport(b record.Backend) traefikv1.ServersTransportSpec {
	spec := traefikv1.ServersTransportSpec{ServerName: b.ServerName}
	switch {
	case b.RootCAs:
		spec.RootCAs = []traefikv1.RootCA{{Secret: &b.CA}}
	case b.CA != "":
		spec.RootCAsSecrets = []string{b.CA} //nolint:staticcheck // Traefik before 3.4 has no other.
	}
	if b.ClientCertificate != "" {
		spec.CertificatesSecrets = []string{b.ClientCertificate}
	}
	return spec
}

func deadEndName(r *record.Record, rev *record.Revision) string {
	return r.Name() + "-" + rev.Middlewares + "-dead-end"
}

// deadEnd is a transport whose time to connect is over before it has sent anything.
func deadEnd() traefikv1.ServersTransportSpec { return dialingFor("1ns") }

func dialingFor(duration string) traefikv1.ServersTransportSpec {
	timeout := intstr.FromString(duration)
	return traefikv1.ServersTransportSpec{ForwardingTimeouts: &traefikv1.ForwardingTimeouts{DialTimeout: &timeout}}
}

// hasSplit reports whether a TraefikService chooses among the revision's destinations. Only that can remember a client's choice.
func hasSplit(r *record.Revision) bool { return r.Route.Sticky && len(r.Backends) > 1 }

func splitName(r *record.Record, rev *record.Revision) string {
	return r.Name() + "-" + rev.Tag() + "-split"
}

// split names its cookie for the route, so that a client keeps its destination when the weights change.
func split(r *record.Record, rev *record.Revision) traefikv1.TraefikServiceSpec {
	weighted := &traefikv1.WeightedRoundRobin{Sticky: stickyBy(r.Name())}
	for _, b := range rev.Backends {
		weighted.Services = append(weighted.Services, member(r, rev, b))
	}
	return traefikv1.TraefikServiceSpec{Weighted: weighted}
}

func stickyBy(cookie string) *dynamic.Sticky {
	return &dynamic.Sticky{Cookie: &dynamic.Cookie{Name: cookie, HTTPOnly: true}}
}
