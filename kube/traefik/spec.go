package traefik

import (
	"cmp"

	"github.com/traefik/traefik/v3/pkg/config/dynamic"
	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// placeIn returns the entry points of the record's object, which its revisions share. The newer one decides.
// Without any, the object must have no rules, since Traefik would serve them on every entry point.
func (c *Config) placeIn(r *record.Record) (entryPoints []string, _ []rule) {
	if r.Active == nil {
		return nil, nil
	}
	if entryPoints = c.entryPointsOf(cmp.Or(r.Staged, r.Active)); len(entryPoints) == 0 {
		return nil, nil
	}
	return entryPoints, rules(r)
}

// classField is in Traefik's CRDs from 3.7, and replaces the annotation.
type classField struct {
	Name string `json:"ingressClassName,omitempty"`
}

type classedHTTPSpec struct {
	traefikv1.IngressRouteSpec
	classField
}

type classedTCPSpec struct {
	traefikv1.IngressRouteTCPSpec
	classField
}

func (c *Config) httpSpec(r *record.Record) traefikv1.IngressRouteSpec {
	entryPoints, rules := c.placeIn(r)
	spec := traefikv1.IngressRouteSpec{EntryPoints: entryPoints, Routes: []traefikv1.Route{}}
	if rules != nil {
		spec.TLS = c.tlsFor(cmp.Or(r.Staged, r.Active))
	}
	for _, rule := range rules {
		out := traefikv1.Route{Kind: "Rule", Match: rule.match, Priority: rule.priority, Middlewares: c.chain(r, rule)}
		out.Syntax = syntaxOf(rule.revision) //nolint:staticcheck // Only this overrides Traefik's default.
		out.Services = services(r, rule)
		spec.Routes = append(spec.Routes, out)
	}
	return spec
}

// services returns where an HTTP rule sends its requests.
func services(r *record.Record, of rule) (all []traefikv1.Service) {
	if of.purpose == toServe && hasSplit(of.revision) {
		return []traefikv1.Service{{LoadBalancerSpec: traefikv1.LoadBalancerSpec{Kind: TraefikServices.Kind, Name: splitName(r, of.revision)}}}
	}
	for _, b := range of.backends {
		service := member(r, of.revision, b)
		if of.purpose == toShowServers {
			// The cookie names the server that was picked. Traefik 2 would dial h2c without the transport.
			service.Scheme, service.ServersTransport = "http", deadEndName(r, of.revision)
			service.Sticky = &dynamic.Sticky{Cookie: &dynamic.Cookie{Name: of.key}}
		}
		all = append(all, service)
	}
	return all
}

// member is reference for one of a revision's destinations.
func member(r *record.Record, rev *record.Revision, b record.Backend) traefikv1.Service {
	service := reference(r, b)
	if service.Weight = &b.Weight; rev.Route.Sticky {
		// Traefik shares a Service among weighted routes, so they must agree on its cookie.
		service.Sticky = stickyBy("lr-" + kube.Digest(r.Namespace, service.Name, service.Port.String()))
	}
	return service
}

func (c *Config) tcpSpec(r *record.Record) traefikv1.IngressRouteTCPSpec {
	entryPoints, rules := c.placeIn(r)
	spec := traefikv1.IngressRouteTCPSpec{EntryPoints: entryPoints, Routes: []traefikv1.RouteTCP{}}
	for _, rule := range rules {
		if rule.revision.Route.Protocol == route.Passthrough {
			spec.TLS = &traefikv1.TLSTCP{Passthrough: true}
		}
		out := traefikv1.RouteTCP{Match: rule.match, Priority: rule.priority}
		for _, b := range rule.backends {
			s := reference(r, b)
			out.Services = append(out.Services, traefikv1.ServiceTCP{Name: s.Name, Port: s.Port, Weight: &b.Weight, NativeLB: s.NativeLB, ServersTransport: b.SharedTransport})
		}
		spec.Routes = append(spec.Routes, out)
	}
	return spec
}

// reference points Traefik at a backend of a record. It spells out the
// scheme and nativeLB, whose defaults depend on the port and on Traefik's settings.
func reference(r *record.Record, b record.Backend) traefikv1.Service {
	spec := traefikv1.LoadBalancerSpec{
		Name:     r.ServiceName(b),
		Port:     b.ServicePort(),
		Scheme:   b.Scheme,
		NativeLB: &b.ClusterIP,

		ServersTransport: b.SharedTransport,
	}
	if b.HasTransport() {
		spec.ServersTransport = r.ChildName(b)
	}
	return traefikv1.Service{LoadBalancerSpec: spec}
}
