package settings

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

// Tenant is one caller, and what it may do.
type Tenant struct {
	Name string

	Tokens          Tokens
	EventTokens     Tokens
	ServiceAccounts []string // as namespace/name
	// UserAccount is the ServiceAccount whose tokens people ask for, to act as the tenant. Only a Knative Service has one.
	UserAccount string
	Anonymous   bool

	// Namespaces are those that are named in full. The first is the default.
	Namespaces []string
	// Patterns reach further namespaces, but not into othersPlaces.
	Patterns, othersPlaces []string

	Classes []string
	Host    string
	// Hosts, if set, are the only ones allowed besides Host. One may be *.domain.
	Hosts         []string
	TargetCIDRs   []netip.Prefix
	TargetDomains []string
	Sink          *events.Sink // may be nil
	// OwnSink is set if that is not the operator's.
	OwnSink bool

	// The tenant's quotas. Zero sets none. MaxRequests is for each instance.
	MaxRoutes, MaxServices, MaxRequests int

	HubHostRouting bool
	// HubHold answers a Hub with success for a route that is refused, so that it does not exit.
	HubHold bool
	// DaskWrite has routes written even for a cluster whose controller wrote its own.
	DaskWrite  bool
	DaskPrefix string
	// HasLogin is set if its first class has one.
	HasLogin bool
	// ServiceRoute is the [host]/path of an annotated Service's port, with
	// {namespace}, {name} and {port} to fill in.
	ServiceRoute string
}

// Defaults returns what the tenant's routes have where they say nothing.
func (t *Tenant) Defaults() route.Defaults {
	return route.Defaults{Host: t.Host, Namespace: t.Namespaces[0], Class: t.Classes[0]}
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

// AllowsHost reports whether the tenant may route a host.
func (t *Tenant) AllowsHost(host string) bool {
	return len(t.Hosts) == 0 || host == t.Host || slices.ContainsFunc(t.Hosts, func(allowed string) bool { return route.CoversHost(allowed, host) })
}

// HasAccount reports whether a ServiceAccount, as namespace/name, stands for the tenant.
func (t *Tenant) HasAccount(account string) bool {
	return account != "" && (account == t.UserAccount || slices.Contains(t.ServiceAccounts, account))
}

// UserAccount returns the name of a tenant's UserAccount, which is in the namespace of the Knative Service.
// Whoever may make tokens there could read the function's own credentials too, so it needs no setting.
func UserAccount(service, tenant string) string { return service + "-as-" + tenant }

// HasCredential reports whether there is a way to prove being the tenant.
func (t *Tenant) HasCredential() bool {
	return t.Tokens.Set() || t.EventTokens.Set() || len(t.ServiceAccounts) > 0
}

// readTenant needs the classes, and the tenants before it, to be in place. sink is the operator's, if any.
func (all *Settings) readTenant(s source, name string, sink *events.Sink, caCerts string) *Tenant {
	defer finish(s)
	t := &Tenant{Name: name, Sink: sink, ServiceRoute: "/svc/{namespace}/{name}/{port}"}
	all.readCredentials(s, t)
	all.readNamespaces(s, t)
	all.readTenantsClasses(s, t)
	read(s, "LIVEROUTE_HOST", "host", &t.Host, orNone(parseHost))
	read(s, "", "hosts", &t.Hosts, listOf(parseDomain))
	read(s, "LIVEROUTE_TARGET_CIDRS", "targetCIDRs", &t.TargetCIDRs, orNone(listOf(parseCIDR)))
	read(s, "LIVEROUTE_TARGET_DOMAINS", "targetDomains", &t.TargetDomains, orNone(listOf(parseDomain)))
	read(s, "LIVEROUTE_HUB_HOST_ROUTING", "hubHostRouting", &t.HubHostRouting, parseBool)
	read(s, "LIVEROUTE_HUB_ON_REFUSAL", "hubOnRefusal", &t.HubHold, parseEither("fail", "hold"))
	read(s, "LIVEROUTE_DASK_MODE", "daskMode", &t.DaskWrite, parseEither("auto", "write"))
	if len(t.Classes) > 0 {
		first := all.Classes[t.Classes[0]]
		t.DaskWrite, t.HasLogin = t.DaskWrite || first.ignoresDask, first.LoginURL != ""
	}
	read(s, "LIVEROUTE_DASK_PREFIX", "daskPrefix", &t.DaskPrefix, orNone(parsePrefix))
	read(s, "LIVEROUTE_SERVICE_ROUTE", "serviceRoute", &t.ServiceRoute, parseServiceRoute)
	read(s, "", "maxRoutes", &t.MaxRoutes, orNone(parseCount))
	read(s, "", "maxServices", &t.MaxServices, orNone(parseCount))
	read(s, "", "maxRequests", &t.MaxRequests, orNone(parseCount))
	// A tenant's sink never gets the operator's token, which would let it post to the operator's broker.
	var tokenFile string
	read(s, "", "sinkTokenFile", &tokenFile, parseOptionalTokenFile)
	read(s, "", "sink", &t.Sink, orNone(func(url string) (*events.Sink, error) { return events.NewSink(url, caCerts, tokenFile) }))
	t.OwnSink = t.Sink != sink
	return t
}

func (all *Settings) readCredentials(s source, t *Tenant) {
	readTokens(s, "LIVEROUTE_TOKEN", "LIVEROUTE_TOKEN_FILE", &t.Tokens)
	readTokens(s, "LIVEROUTE_EVENT_TOKEN", "LIVEROUTE_EVENT_TOKEN_FILE", &t.EventTokens)
	read(s, "LIVEROUTE_ALLOW_ANONYMOUS", "", &t.Anonymous, parseBool)
	read(s, "", "tokenFile", &t.Tokens.file, parseTokenFile)
	read(s, "", "eventTokenFile", &t.EventTokens.file, parseTokenFile)
	read(s, "LIVEROUTE_SERVICE_ACCOUNTS", "serviceAccounts", &t.ServiceAccounts, listOf(parseServiceAccount))
	if all.KnativeService != "" {
		t.UserAccount = all.Namespace + "/" + UserAccount(all.KnativeService, t.Name)
	}
	token := s.lookup("LIVEROUTE_TOKEN", "tokenFile")
	where := token.where
	if t.Tokens.file != "" {
		where += " (and " + t.Tokens.file + " holds no token)"
	}
	usable := len(t.Tokens.all())+len(t.EventTokens.all())+len(t.ServiceAccounts) > 0
	if !usable && !t.Anonymous && !token.set() { // one that is set was refused above, with the cause
		s.fail(fmt.Errorf("%s is not set, nor any other credential; anyone who can reach the function could take over traffic (for the tenant default, LIVEROUTE_ALLOW_ANONYMOUS=true accepts that)", where))
	}
	for _, other := range all.Tenants {
		tokens := slices.Concat(t.Tokens.all(), t.EventTokens.all())
		sharesAccount := slices.ContainsFunc(t.ServiceAccounts, func(account string) bool { return slices.Contains(other.ServiceAccounts, account) })
		if sharesAccount || slices.ContainsFunc(tokens, other.Tokens.Has) || slices.ContainsFunc(tokens, other.EventTokens.Has) {
			s.fail(fmt.Errorf("%s: the tenant shares a token or ServiceAccount with %s", token.where, other.Name))
		}
	}
}

func (all *Settings) readTenantsClasses(s source, t *Tenant) {
	names := slices.Sorted(maps.Keys(all.Classes))
	if all.Classes[DefaultName] != nil {
		t.Classes = []string{DefaultName}
	} else if len(names) == 1 {
		t.Classes = names
	}
	read(s, "", "classes", &t.Classes, listOf(func(name string) (string, error) {
		if all.Classes[name] == nil {
			return "", fmt.Errorf("there is no class %q; the classes are %s", name, strings.Join(names, ", "))
		}
		return name, nil
	}))
	if classes := s.lookup("", "classes"); t.Classes == nil && !classes.set() {
		s.fail(fmt.Errorf("%s is required where there are several classes and none is named default", cmp.Or(classes.where, "tenants.default.classes")))
	}
	for _, name := range t.Classes {
		all.Classes[name].Tenants = append(all.Classes[name].Tenants, t)
	}
}
