package settings

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/kube"
)

// Class is one deployment of Traefik or one Gateway, and how routes are put on it.
type Class struct {
	Name string
	// Gateway is set if the routes are written for Gateway API.
	Gateway *Gateway
	// The replicas are the endpoints of a Service, on APIPort, or else APIs.
	ServiceNamespace, ServiceName string
	APIPort                       int
	APIs                          []string
	Confirm                       Confirm
	// EntryPointPorts holds, by entry point, the ports on the replicas that are not found by themselves.
	EntryPointPorts map[string]int
	PublicURL       *url.URL
	// MetricsPort is where each replica serves its metrics. With it, routes' activity is kept.
	MetricsPort int
	// BackendCA names the Secret that verifies https backends, and BackendClient the one that they are shown.
	BackendCA, BackendClient string
	// Tenants are those that may use the class.
	Tenants []*Tenant
	// Others are the other classes.
	Others []*Class
	Edge   kube.Edge
}

// Confirm is where the evidence for ready comes from.
type Confirm string

// The values of LIVEROUTE_CONFIRM.
const (
	ConfirmAuto    Confirm = "auto"    // Traefik's API, and traffic wherever that can give evidence
	ConfirmTraffic Confirm = "traffic" // traffic alone
)

// ServesHTTPS reports whether the class's http routes are served over TLS.
func (c *Class) ServesHTTPS() bool { return c.Edge.TLS != nil }

// SharesProxy reports whether two classes have the same replicas.
func (c *Class) SharesProxy(other *Class) bool {
	return c.ServiceNamespace == other.ServiceNamespace && c.ServiceName == other.ServiceName && slices.Equal(c.APIs, other.APIs)
}

// TCPPorts returns the ports that are open to tcp routes.
func (c *Class) TCPPorts() []int { return slices.Sorted(maps.Keys(c.Edge.Ports)) }

func readClass(s source, name string) *Class {
	defer finish(s)
	c := &Class{Name: name, APIPort: 8080, Confirm: ConfirmAuto, Edge: kube.Edge{EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}}}
	var service string
	read(s, "LIVEROUTE_TRAEFIK_SERVICE", "traefikService", &service, parseNamespaced)
	c.ServiceNamespace, c.ServiceName, _ = strings.Cut(service, "/")
	read(s, "LIVEROUTE_TRAEFIK_API_PORT", "traefikAPIPort", &c.APIPort, parsePort)
	read(s, "LIVEROUTE_TRAEFIK_API", "traefikAPI", &c.APIs, listOf(parseAPI))
	read(s, "LIVEROUTE_TRAEFIK_METRICS_PORT", "traefikMetricsPort", &c.MetricsPort, orNone(parsePort))
	read(s, "LIVEROUTE_ENTRYPOINTS", "entryPoints", &c.Edge.EntryPoints, listOf(parseEntryPoint))
	read(s, "LIVEROUTE_PASSTHROUGH_ENTRYPOINTS", "passthroughEntryPoints", &c.Edge.PassthroughEntryPoints, listOf(parseEntryPoint))
	read(s, "LIVEROUTE_TLS", "tls", &c.Edge.TLS, orNone(parseTLS))
	readTLSOptions(s, c.Edge.TLS)
	readConfirm(s, c)
	read(s, "LIVEROUTE_PUBLIC_URL", "publicURL", &c.PublicURL, orNone(parseURL))
	read(s, "LIVEROUTE_BACKEND_CA_SECRET", "backendCASecret", &c.BackendCA, parseObjectName)
	read(s, "LIVEROUTE_BACKEND_CLIENT_SECRET", "backendClientSecret", &c.BackendClient, parseObjectName)
	read(s, "", "ingressClass", &c.Edge.IngressClass, parseObjectName)
	read(s, "", "middlewares", &c.Edge.Middlewares, listOf(parseMiddleware))
	readMap(s, "LIVEROUTE_LABELS", "labels", &c.Edge.Labels, parseLabel)
	readMap(s, "", "annotations", &c.Edge.Annotations, parseKey)

	// A plain TCP router takes all connections of its entry point.
	taken := slices.Concat(c.Edge.EntryPoints, c.Edge.PassthroughEntryPoints)
	readMap(s, "", "ports", &c.Edge.Ports, func(port, entryPoint string) (int, error) {
		if entryPoint == "" || slices.Contains(taken, entryPoint) {
			return 0, fmt.Errorf("port %s needs an entry point of its own", port)
		}
		taken = append(taken, entryPoint)
		return parsePort(port)
	})

	if readGateway(s, c) {
		return c
	}
	byService, byList := s.lookup("LIVEROUTE_TRAEFIK_SERVICE", "traefikService"), s.lookup("LIVEROUTE_TRAEFIK_API", "traefikAPI")
	if byService.set() == byList.set() {
		s.fail(fmt.Errorf("set exactly one of %s and %s, to say where Traefik's replicas are", byService.where, byList.where))
	}
	return c
}

func readConfirm(s source, c *Class) {
	const variable, field = "LIVEROUTE_ENTRYPOINT_PORTS", "entryPointPorts"
	read(s, "LIVEROUTE_CONFIRM", "confirm", &c.Confirm, parseConfirm)
	var ports map[string]string
	readMap(s, variable, field, &ports, func(entryPoint, port string) (string, error) {
		_, err := parsePort(port)
		return entryPoint, err
	})
	c.EntryPointPorts = map[string]int{}
	for entryPoint, port := range ports {
		c.EntryPointPorts[entryPoint], _ = parsePort(port)
	}
	if c.Confirm == ConfirmTraffic && len(c.APIs) > 0 && ports == nil {
		s.fail(fmt.Errorf("%s: needed to confirm by traffic where the replicas are listed, such as web=8000,websecure=8443", s.lookup(variable, field).where))
	}
}

func readTLSOptions(s source, tls *traefikv1.TLS) {
	var options traefikv1.MiddlewareRef // named in the same three ways
	read(s, "LIVEROUTE_TLS_OPTIONS", "tlsOptions", &options, parseMiddleware)
	switch {
	case options.Name == "":
	case tls == nil:
		s.fail(fmt.Errorf("%s: needs %s too", s.lookup("LIVEROUTE_TLS_OPTIONS", "tlsOptions").where, s.lookup("LIVEROUTE_TLS", "tls").where))
	default:
		tls.Options = &traefikv1.TLSOptionRef{Namespace: options.Namespace, Name: options.Name}
	}
}
