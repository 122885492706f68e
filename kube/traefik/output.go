package traefik

import (
	"encoding/json"
	"slices"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// The kinds of Traefik's that liveroute writes.
var (
	IngressRoutes     = crd("IngressRoute", "ingressroutes")
	IngressRouteTCPs  = crd("IngressRouteTCP", "ingressroutetcps")
	Middlewares       = crd("Middleware", "middlewares")
	ServersTransports = crd("ServersTransport", "serverstransports")
	TraefikServices   = crd("TraefikService", "traefikservices")
	// ServersTransportTCPs are Traefik 3's alone.
	ServersTransportTCPs = crd("ServersTransportTCP", "serverstransporttcps")

	kinds = &record.Kinds{
		HTTP: IngressRoutes, TCP: IngressRouteTCPs,
		Children: []kube.Resource{Middlewares, ServersTransports, TraefikServices}, OnlyShared: []kube.Resource{ServersTransportTCPs},
	}
)

func crd(kind, plural string) kube.Resource {
	return kube.Resource{APIVersion: "traefik.io/v1alpha1", Kind: kind, Plural: plural}
}

// Kinds returns Traefik's own.
func (*Config) Kinds() *record.Kinds { return kinds }

// Validate refuses what needs a login that the class lacks, and what Traefik's names for weighted Services, and its error pages, would get wrong.
func (c *Config) Validate(want *record.Revision, around record.Surroundings) error {
	if want.Route.Allow != nil && c.LoginURL == "" {
		return route.Invalid.Errorf("allow: class %s has no login; the operator can name its oauth2-proxy in LIVEROUTE_LOGIN_URL", c.Name)
	}
	if err := checkMemberNames(want, around); err != nil {
		return err
	}
	// Traefik disables a router whose error page has no endpoints, so it has to dial the Service's own address.
	if page, service := want.ErrorPage, around.ErrorPageService; page != nil && page.Service != "" {
		if service == nil || service.Spec.ClusterIP == corev1.ClusterIPNone {
			return route.Invalid.Errorf("errorPage.target: Service %s has no cluster IP, so the route would fail whenever it has no endpoints", page.Service)
		}
	}
	return nil
}

const ingressClassAnnotation = "kubernetes.io/ingress.class"

// Spec returns that of the record's IngressRoute or IngressRouteTCP.
func (c *Config) Spec(rec *record.Record) (spec any, annotations map[string]string) {
	var field classField
	annotations = map[string]string{ingressClassAnnotation: ""}
	if slices.ContainsFunc(rec.Revisions(), func(rev *record.Revision) bool { return !rev.ClassField }) {
		annotations[ingressClassAnnotation] = c.IngressClass
	} else if rec.Active != nil {
		field.Name = c.IngressClass
	}
	if route.ProtocolOf(rec.ID) != route.HTTP {
		return classedTCPSpec{c.tcpSpec(rec), field}, annotations
	}
	return classedHTTPSpec{c.httpSpec(rec), field}, annotations
}

// Matches passes over the strategy that some versions of the CRDs fill in, and the statusRewrites and maxResponseBodySize that older ones drop.
func (*Config) Matches(stored json.RawMessage, want any) bool {
	switch want := want.(type) {
	case classedHTTPSpec:
		return record.Matches(stored, want, func(have *classedHTTPSpec) {
			for _, rule := range have.Routes {
				dropStrategies(rule.Services)
			}
		})
	case traefikv1.MiddlewareSpec:
		return record.Matches(stored, want, func(have *traefikv1.MiddlewareSpec) {
			if have.Errors != nil && want.Errors != nil {
				have.Errors.StatusRewrites, have.Errors.Service.Strategy = want.Errors.StatusRewrites, ""
			}
			if have.ForwardAuth != nil && want.ForwardAuth != nil {
				have.ForwardAuth.MaxResponseBodySize = want.ForwardAuth.MaxResponseBodySize
			}
		})
	case traefikv1.TraefikServiceSpec:
		return record.Matches(stored, want, func(have *traefikv1.TraefikServiceSpec) {
			if have.Weighted != nil {
				dropStrategies(have.Weighted.Services)
			}
		})
	case traefikv1.ServersTransportSpec:
		return record.Matches(stored, want)
	case traefikv1.ServersTransportTCPSpec:
		return record.Matches(stored, want)
	}
	return record.Matches(stored, want.(classedTCPSpec))
}

func dropStrategies(services []traefikv1.Service) {
	for i := range services {
		services[i].Strategy = ""
	}
}

// Rival keeps HTTPS and passthrough apart on an entry point, where Traefik
// gives all of a host's TLS connections to the HTTPS router.
func (c *Config) Rival(rt route.Route) route.Protocol {
	shared := slices.ContainsFunc(c.EntryPoints, func(name string) bool { return slices.Contains(c.PassthroughEntryPoints, name) })
	switch {
	case rt.Host == "" || c.TLS == nil || !shared:
		return ""
	case rt.Protocol == route.HTTP:
		return route.Passthrough
	default:
		return route.HTTP
	}
}
