package traefik

import (
	"slices"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// fitBackendTLS gives each https backend the class's Secrets. With either, it is verified by the name in its target.
func fitBackendTLS(rev *record.Revision, config *Config) {
	if rev.ID != "" && config.BackendClient == "" {
		return // a serving route keeps its own, unless it now needs a certificate
	}
	rev.ChangeBackends(func(b *record.Backend, target string) {
		if b.Scheme != "https" {
			return
		}
		b.CA, b.ClientCertificate, b.ServerName = config.BackendCA, config.BackendClient, ""
		if b.RootCAs = b.RootCAs && b.CA != ""; b.HasTransport() {
			b.ServerName = serverName(*b, target)
		}
	})
}

func serverName(b record.Backend, target string) string {
	if object, ok, _ := route.ParseObjectTarget("", target, route.HTTP); ok && b.Service != object.Kind {
		if object.IsPod() {
			return ""
		}
		return object.Name
	}
	t, _ := route.ParseTarget("", target, route.HTTP) // it was checked when the route was added
	return t.Name
}

// fitDialing has Traefik dial pods by the transport oneTry, if it has such for the protocol. An https backend may need Traefik's default
// transport to be verified, and a Service that is one of an HTTP route's several destinations may be a member of other routes too.
func fitDialing(rev *record.Revision, config *Config, hasTransports bool) {
	alone := len(rev.Backends) == 1 || rev.Route.Protocol != route.HTTP
	rev.ChangeBackends(func(b *record.Backend, _ string) {
		toPods := b.Pod != nil || (b.IP+b.External == "" && !b.ClusterIP)
		if b.SharedTransport = ""; toPods && hasTransports && b.Scheme != "https" && (b.Service == "" || alone) {
			b.SharedTransport = PodTransport(config.Digest)
		}
	})
}

// PodTransport names that transport, for a class with a digest.
func PodTransport(digest string) string { return "liveroute-" + digest + "-pods" }

// fitErrorPage spares the error page a Service of its own, and leaves to the client a 503 that can only be a server's.
// Traefik answers 503 itself for a Service without endpoints.
func fitErrorPage(rev *record.Revision) {
	if rev.ErrorPage == nil {
		return
	}
	fixed := !slices.ContainsFunc(rev.Backends, func(b record.Backend) bool { return b.IP+b.External == "" })
	page := *rev.ErrorPage
	page.SharesService = page.IP != "" && len(rev.Backends) == 1 && rev.Backends[0].IP != ""
	rev.ErrorPage, rev.Passes503 = &page, fixed || rev.Passes503
}
