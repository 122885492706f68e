// Package traefik is all that liveroute knows of Traefik with its CRD provider. Config renders IngressRoutes, and New
// returns what confirms them: through Traefik's API together with traffic, or by traffic alone.
package traefik

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// Config is the settings of a class that is a deployment of Traefik. It is that class's record.Output.
type Config struct {
	*probe.Class
	// APIs, if set, names the replicas in place of the Service. Otherwise each has its API on APIPort.
	APIs    []string
	APIPort int
	// ByTraffic does without the API.
	ByTraffic bool
	// EntryPointPorts holds, by entry point, the ports on the replicas that are not found by themselves.
	EntryPointPorts map[string]int
	// MetricsPort is where each replica serves its metrics. With it, routes' activity is kept.
	MetricsPort int

	EntryPoints            []string
	PassthroughEntryPoints []string
	Ports                  map[int]string // the entry point of each tcp port
	TLS                    *TLS
	Middlewares            []Ref
	IngressClass           string
	// BackendCA names the Secret that verifies https backends, and BackendClient the one that they are shown.
	BackendCA, BackendClient string
	// Digest is that of the class's record.Renderer.
	Digest string

	// Others are the other classes, whose proxies may read this one's objects too.
	Others []*Config
}

// These let the settings be filled in without Traefik's own module.
type (
	// TLS is how routes are served over HTTPS.
	TLS = traefikv1.TLS
	// Ref names a Middleware.
	Ref = traefikv1.MiddlewareRef
	// OptionsRef names a TLSOption.
	OptionsRef = traefikv1.TLSOptionRef
)

// entryPointsFor returns the entry points on which the class serves a route.
func (c *Config) entryPointsFor(id route.Identity) []string {
	switch id.Protocol {
	case route.TCP:
		return []string{c.Ports[id.Port]}
	case route.Passthrough:
		return c.PassthroughEntryPoints
	default:
		return c.EntryPoints
	}
}

// entryPointsOf returns those of the class's entry points that a revision is on.
func (c *Config) entryPointsOf(rev *record.Revision) []string {
	all := c.entryPointsFor(rev.Route.Identity())
	if rev.Only == nil && rev.Harm == "" {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(rev.Only, name) })
}

// impliedURL returns as much of a base URL as the settings give.
func (c *Config) impliedURL() url.URL {
	switch {
	case c.PublicURL != nil:
		return *c.PublicURL
	case c.TLS != nil:
		return url.URL{Scheme: "https"}
	}
	return url.URL{Scheme: "http"}
}

// publicHost returns the host of the public URL, or nothing.
func (c *Config) publicHost() string {
	base := c.impliedURL()
	return strings.ToLower(base.Hostname())
}

// tlsFor returns the class's TLS with that of the entry points filled in.
// Traefik applies an entry point's TLS only to a router that has none at all.
func (c *Config) tlsFor(rev *record.Revision) *traefikv1.TLS {
	if rev.HostOptions != "" {
		tls := *cmp.Or(c.TLS, &TLS{})
		tls.Options = &OptionsRef{Name: rev.HostOptions}
		return &tls
	}
	inherited := rev.EntryPointTLS
	if c.TLS == nil || inherited == nil {
		return c.TLS
	}
	tls := *c.TLS
	namesCertificate := tls.SecretName != "" || tls.CertResolver != ""
	if inherited.Everywhere && !namesCertificate && tls.Options == nil {
		return nil
	}
	if tls.Options == nil && len(inherited.Options) > 0 {
		tls.Options = &traefikv1.TLSOptionRef{Name: inherited.Options[0]}
	}
	if !namesCertificate {
		tls.CertResolver = inherited.CertResolver
	}
	return &tls
}
