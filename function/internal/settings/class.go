package settings

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/kube"
)

// Class is one Traefik deployment, and how routes are put on it.
type Class struct {
	Name string
	// The replicas are the endpoints of a Service, on APIPort, or else APIs.
	ServiceNamespace, ServiceName string
	APIPort                       int
	APIs                          []string
	PublicURL                     *url.URL
	// BackendCA names the Secret that verifies https backends.
	BackendCA string
	// Tenants are those that may use the class.
	Tenants []*Tenant
	Edge    kube.Edge
}

func readClass(s source, name string) *Class {
	defer finish(s)
	c := &Class{Name: name, APIPort: 8080, Edge: kube.Edge{EntryPoints: []string{"web"}, PassthroughEntryPoints: []string{"websecure"}}}
	var service string
	read(s, "LIVEROUTE_TRAEFIK_SERVICE", "traefikService", &service, parseNamespaced)
	c.ServiceNamespace, c.ServiceName, _ = strings.Cut(service, "/")
	read(s, "LIVEROUTE_TRAEFIK_API_PORT", "traefikAPIPort", &c.APIPort, parsePort)
	read(s, "LIVEROUTE_TRAEFIK_API", "traefikAPI", &c.APIs, listOf(parseAPI))
	read(s, "LIVEROUTE_ENTRYPOINTS", "entryPoints", &c.Edge.EntryPoints, listOf(parseText))
	read(s, "LIVEROUTE_PASSTHROUGH_ENTRYPOINTS", "passthroughEntryPoints", &c.Edge.PassthroughEntryPoints, listOf(parseText))
	read(s, "LIVEROUTE_TLS", "tls", &c.Edge.TLS, parseTLS)
	read(s, "LIVEROUTE_PUBLIC_URL", "publicURL", &c.PublicURL, parseURL)
	read(s, "LIVEROUTE_BACKEND_CA_SECRET", "backendCASecret", &c.BackendCA, parseObjectName)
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

	byService, byList := s.lookup("LIVEROUTE_TRAEFIK_SERVICE", "traefikService"), s.lookup("LIVEROUTE_TRAEFIK_API", "traefikAPI")
	if byService.set() == byList.set() {
		s.fail(fmt.Errorf("set exactly one of %s and %s, to say where Traefik's replicas are", byService.where, byList.where))
	}
	return c
}
