package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy/traefikcrd"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// checkTraefik reports whether a class could confirm a route.
func (v *visit) checkTraefik(ctx context.Context, c *settings.Class) bool {
	fleet := traefikcrd.NewFleet(v.Kube, c)
	replicas, err := fleet.Replicas(ctx)
	if err != nil {
		return v.fail("replicas", "Name Traefik's Service in LIVEROUTE_TRAEFIK_SERVICE, and see that its pods are ready.", "class %s: %v", c.Name, err)
	}
	var failed atomic.Bool
	_ = kube.Each(ctx, replicas, func(ctx context.Context, _ int, r traefik.Replica) error {
		if !v.checkReplica(ctx, c, fleet, r) {
			failed.Store(true)
		}
		return nil
	})
	if !failed.Load() {
		v.checkShadows(ctx, c, fleet, replicas[0])
	}
	return !failed.Load()
}

func (v *visit) checkReplica(ctx context.Context, c *settings.Class, fleet *traefik.Fleet, r traefik.Replica) bool {
	version, err := fleet.Version(ctx, r)
	var entryPoints map[string]traefik.EntryPoint
	if err == nil {
		entryPoints, err = fleet.EntryPoints(ctx, r)
	}
	if err != nil {
		return v.fail("replicas", "Turn on Traefik's API (api.insecure), set LIVEROUTE_TRAEFIK_API_PORT, and let the function through any NetworkPolicy.",
			"class %s: replica %s %v", c.Name, r, err)
	}
	apiVersion, kinds := "traefik.io/v1alpha1", []string{"serverstransporttcps"}
	if version.Major() < 3 {
		apiVersion, kinds = "traefik.containo.us/v1alpha1", kindsOfBothLines
	}
	if crdsOK := v.checkCRDs(ctx, apiVersion, kinds); !v.checkEntryPoints(c, entryPoints) || !crdsOK {
		return false
	}
	// Any entry point answers a TLS handshake, with the default certificate for a name that it does not know.
	answer, err := entryPoints[c.Edge.EntryPoints[0]].Fetch(ctx, r, true, "liveroute-doctor.invalid", "/")
	if err == nil && answer.TLS.PeerCertificates[0].Subject.CommonName == "TRAEFIK DEFAULT CERT" {
		v.warn("default-certificate", "Give Traefik one TLSStore named default, with a defaultCertificate.",
			"class %s: Traefik has no default certificate, so it makes an RSA key at every change", c.Name)
	}
	return true
}

func (v *visit) checkEntryPoints(c *settings.Class, have map[string]traefik.EntryPoint) bool {
	ok, fix := true, "Name Traefik's own in the class's settings, such as LIVEROUTE_ENTRYPOINTS: "+strings.Join(slices.Sorted(maps.Keys(have)), ", ")+"."
	for _, name := range slices.AppendSeq(slices.Clone(c.Edge.EntryPoints), maps.Values(c.Edge.Ports)) {
		if _, known := have[name]; !known {
			ok = v.fail("entry-point", fix, "class %s: Traefik has no entry point %q", c.Name, name)
		}
	}
	for _, name := range c.Edge.PassthroughEntryPoints {
		if _, known := have[name]; !known {
			v.warn("entry-point", fix, "class %s: Traefik has no entry point %q, so passthrough routes would fail", c.Name, name)
		}
	}
	root := traefik.Priority(route.Identity{Protocol: route.HTTP, Path: "/"})
	if to := traefik.OnlyRedirect(have, c.Edge.EntryPoints, root); to != "" {
		ok = v.fail("redirect", "Set LIVEROUTE_ENTRYPOINTS="+to+" and LIVEROUTE_TLS.", "class %s: entry point %q redirects everything to %q", c.Name, c.Edge.EntryPoints[0], to)
	}
	return ok
}

func (v *visit) checkShadows(ctx context.Context, c *settings.Class, fleet *traefik.Fleet, r traefik.Replica) {
	listing, err := v.Routing.List(ctx, v.tenant, route.Ref{Class: c.Name, Protocol: route.HTTP})
	if err != nil {
		return // the cause is a finding already
	}
	routers, err := fleet.Routers(ctx, r, false, "")
	if err != nil {
		v.warn("shadowed", "Try again.", "class %s: no route was checked, since replica %s %v", c.Name, r, err)
		return
	}
	table := traefik.NewTable(routers)
	for _, result := range listing.Routes {
		id := result.Identity()
		if id.Host == "" && c.PublicURL != nil {
			id.Host = c.PublicURL.Hostname()
		}
		if rival := table.Shadow(traefik.Mark{Tenant: v.tenant.Name, ID: result.ID}, id.Host, id.Path); rival != "" {
			v.warn("shadowed", "Remove that router or lower its priority. A route with a host outranks most.",
				"class %s: the router %s takes the traffic of %s", c.Name, rival, result.Identity())
		}
	}
}
