// Package settings reads the operator's choices, from the environment and an
// optional file, into tenants and classes.
package settings

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
)

// DefaultName names the one tenant and the one class that the environment describes.
const DefaultName = "default"

// Settings is all that the operator chose.
type Settings struct {
	// Namespace is the function's own.
	Namespace   string
	Timeout     time.Duration
	MaxRequests int
	Author      events.Author
	// Audience is what a ServiceAccount's token must be issued for.
	Audience string
	// SweepTokens are valid only for a sweep, which then covers all tenants.
	SweepTokens Tokens
	Classes     map[string]*Class
	Tenants     map[string]*Tenant
}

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
	Edge      kube.Edge
}

// Tenant is one caller, and what it may do.
type Tenant struct {
	Name string

	Tokens          Tokens
	EventTokens     Tokens
	ServiceAccounts []string // as namespace/name
	Anonymous       bool

	Namespaces    []string
	Classes       []string
	Host          string
	TargetCIDRs   []netip.Prefix
	TargetDomains []string
	Sink          *events.Sink // may be nil

	HubHostRouting bool
	// DaskWrite has routes written even for a cluster whose controller wrote its own.
	DaskWrite  bool
	DaskPrefix string
	// ServiceRoute is the [host]/path of an annotated Service's port, with
	// {namespace}, {name} and {port} to fill in.
	ServiceRoute string
}

// Defaults returns what the tenant's routes have where they say nothing.
func (t *Tenant) Defaults() route.Defaults {
	return route.Defaults{Host: t.Host, Namespace: t.Namespaces[0], Class: t.Classes[0]}
}

// RouteForService returns the host and path for a port of an annotated Service.
func (t *Tenant) RouteForService(namespace, name, port string) route.Route {
	filled := strings.NewReplacer("{namespace}", namespace, "{name}", name, "{port}", port).Replace(t.ServiceRoute)
	host, path, _ := strings.Cut(filled, "/")
	return route.Route{Host: host, Path: "/" + path, Namespace: namespace}
}

// AllowsIP reports whether the tenant may target an address that is not its namespace's own.
func (t *Tenant) AllowsIP(ip netip.Addr) bool {
	return slices.ContainsFunc(t.TargetCIDRs, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// AllowsName reports whether the tenant may target a name that is not its namespace's own.
// A domain covers itself and the names below it; *.domain, only those below.
func (t *Tenant) AllowsName(name string) bool {
	return slices.ContainsFunc(t.TargetDomains, func(domain string) bool {
		return name == domain || strings.HasSuffix(name, "."+strings.TrimPrefix(domain, "*."))
	})
}
