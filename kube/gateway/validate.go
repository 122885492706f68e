package gateway

import (
	"cmp"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/record"
)

// The limits of Gateway API's CRDs.
const (
	mostBackends = 16
	longestPath  = 1024
)

// Validate refuses what the standard channel of Gateway API cannot express.
func (*Config) Validate(want *record.Revision, around record.Surroundings) error {
	r := want.Route
	switch {
	case r.Allow != nil:
		return route.Invalid.Errorf("allow: a Gateway has no standard way to ask a login; use a class that writes IngressRoutes")
	case r.ErrorPage != nil:
		return route.Invalid.Errorf("errorPage: a Gateway has no error pages; leave it out")
	case r.Sticky:
		return route.Invalid.Errorf("sticky: a Gateway has sticky sessions only in Gateway API's experimental channel; leave it out")
	case len(want.Backends) > mostBackends:
		return route.Invalid.Errorf("destinations: a Gateway takes at most %d that have a weight", mostBackends)
	}
	for _, b := range want.Backends {
		if err := checkBackend(b, around.Services); err != nil {
			return err
		}
	}
	return cmp.Or(checkHost(r), checkPaths(want))
}

func checkHost(r route.Route) error {
	const longestLabel = "0123456789abcdef" // a revision's id
	switch {
	case r.Host == "":
	case net.ParseIP(r.Host) != nil || len(validation.IsDNS1123Subdomain(r.Host)) > 0:
		return route.Invalid.Errorf("host: a Gateway takes no IP address, no underscore, and no label that begins or ends with a hyphen")
	case r.Protocol == route.Passthrough && len(below(r.Host, longestLabel)) > validation.DNS1123SubdomainMaxLength:
		return route.Invalid.Errorf("host: on a Gateway, that of a passthrough route must leave room for a label of %d characters in front", len(longestLabel))
	}
	return nil
}

func checkBackend(b record.Backend, services []*corev1.Service) error {
	var service corev1.Service
	if i := slices.IndexFunc(services, func(s *corev1.Service) bool { return s.Name == b.Service }); i >= 0 {
		service = *services[i]
	}
	port, _ := kube.PortOf(&service, intstr.FromInt32(small(b.Port)))
	switch {
	case b.External != "" || service.Spec.Type == corev1.ServiceTypeExternalName:
		return route.Invalid.Errorf("target: %s needs a Service of type ExternalName, which Gateways do not follow; name its IP address", b.External+b.Service)
	case b.Scheme == "https":
		return route.Invalid.Errorf("target: a Gateway cannot be told to use https by a route; give the backend's Service a BackendTLSPolicy, and name that Service without a scheme")
	case b.Scheme == "h2c" && b.Service != "" && (port.AppProtocol == nil || *port.AppProtocol != kube.H2C):
		return route.Invalid.Errorf("target: a Gateway uses h2c only if port %d of Service %s has appProtocol: %s", b.Port, b.Service, kube.H2C)
	}
	return nil
}

func checkPaths(rev *record.Revision) error {
	r := rev.Route
	if r.Protocol != route.HTTP {
		return nil
	}
	tooLong := func(m gatewayv1.HTTPRouteMatch) bool { return len(*m.Path.Value) > longestPath }
	if slices.ContainsFunc(prefixMatches(r.Path), tooLong) || (needsPattern(r.Path) && len(pattern(route.DecodePath(r.Path))) > longestPath) {
		return route.TooLarge.Errorf("path: a Gateway takes at most %d characters, once the path is spelled out with its escapes", longestPath)
	}
	for _, rewritten := range featuresOf(rev) {
		switch {
		case strings.Contains(rewritten.paths, "%"):
			return route.Invalid.Errorf("%s: Gateway API does not say how a path with escapes, as in %s, is rewritten; leave it out, or use a plainer path", rewritten.field, route.Quote(rewritten.paths))
		case len(rewritten.paths) > longestPath:
			return route.TooLarge.Errorf("%s: a Gateway takes at most %d characters, together with the route's path", rewritten.field, longestPath)
		}
	}
	return nil
}
