package traefik

import (
	"cmp"
	"slices"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// Traefik makes parent routers of a Gateway's listeners, and gives those, and the hosts of its
// Ingress-NGINX provider, TLS options of their own. Nobody chose that, so a route fits in with it.

// sharesHost reports whether a router would suffer from another's TLS options for a host.
func sharesHost(n *api.Router, host string) bool {
	return n.Names(host) && (!n.IsParent || slices.Contains(n.Values("Host"), host))
}

// generatedOptions returns the full name of the TLS options that a router's provider has made for it, or nothing.
func generatedOptions(n *api.Router) string {
	_, provider, _ := strings.Cut(n.Name, "@")
	if n.TLS == nil || optionsOf(n.TLS) == "default" || (provider != "kubernetesgateway" && provider != "kubernetesingressnginx") {
		return ""
	}
	if name, from, _ := strings.Cut(n.TLS.Options, "@"); from == "" || from == provider {
		return name + "@" + provider
	}
	return ""
}

// fitIn notes the host that a revision keeps to, and the options that it takes on. isOpen tells whether an entry point's default
// options let a client in without a certificate. Otherwise they are the operator's choice, as any other is, and must stay.
func (s surroundings) fitIn(rev *record.Revision, isOpen func(entryPoint string) bool) {
	hadOptions := rev.HostOptions != ""
	rev.Hostname, rev.HostOptions = "", ""
	host := cmp.Or(rev.Route.Host, s.config.publicHost())
	if rev.Route.Protocol != route.HTTP || host == "" {
		return
	}
	// Options would take it off a plain entry point, which a neighbour that came later must not.
	staysPlain := rev.Vetted && !hadOptions && slices.ContainsFunc(s.config.entryPointsOf(rev), func(name string) bool { return s.tlsOn(name, rev) == nil })
	fits := false
	for _, n := range s.http.Where(func(n *api.Router) bool { return n.Uses(s.config.EntryPoints) }) {
		// A route without a host must outrank such a parent, and would then take the hosts of all its later children.
		fits = fits || (n.IsParent && n.IsGenerated() && n.Takes(host, rev.Route.Page()))
		options := generatedOptions(n)
		if options == "" || staysPlain || !sharesHost(n, host) {
			continue
		}
		for _, name := range s.config.EntryPoints {
			if own := s.tlsOn(name, rev); own != nil && optionsOf(own) == "default" && n.Uses([]string{name}) && (hadOptions || isOpen(name)) {
				fits, rev.HostOptions = true, options
			}
		}
	}
	if fits && rev.Route.Host == "" {
		rev.Hostname = host
	}
}
