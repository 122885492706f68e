package doctor

import (
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy/traefikcrd"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

const fixReplicas = "Name Traefik's Service in LIVEROUTE_TRAEFIK_SERVICE, and see that its pods are ready."

// checkTraefik reports whether a class could confirm a route.
func (v *visit) checkTraefik(ctx context.Context, c *settings.Class) bool {
	if c.Confirm == settings.ConfirmTraffic {
		return v.checkPorts(ctx, c)
	}
	fleet := traefikcrd.NewFleet(v.Kube, c)
	replicas, err := fleet.Replicas(ctx)
	if err != nil {
		return v.fail("replicas", fixReplicas, "class %s: %v", c.Name, err)
	}
	var failed atomic.Bool
	_ = kube.Each(ctx, replicas, func(ctx context.Context, _ int, r traefik.Replica) error {
		if !v.checkReplica(ctx, c, fleet, r) {
			failed.Store(true)
		}
		return nil
	})
	if !failed.Load() {
		v.checkRouters(ctx, c, fleet, replicas[0])
	}
	return !failed.Load()
}

// canaryHostOnTraefik is empty where the tenant's own default will do.
func (v *visit) canaryHostOnTraefik(c *settings.Class) string {
	if len(c.Tenants) > 1 || (v.tenant.Host == "" && (len(v.tenant.Hosts) > 0 || c.ServesHTTPS())) {
		return trial.ServerName(v.tenant.Name)
	}
	return ""
}

func (v *visit) checkReplica(ctx context.Context, c *settings.Class, fleet *traefik.Fleet, r traefik.Replica) bool {
	version, err := fleet.Version(ctx, r)
	var entryPoints map[string]traefik.EntryPoint
	if err == nil {
		entryPoints, err = fleet.EntryPoints(ctx, r)
	}
	if err != nil {
		return v.fail("replicas", "Turn on Traefik's API (api.insecure), set LIVEROUTE_TRAEFIK_API_PORT, and let the function through any NetworkPolicy. "+
			"Or do without the API, with LIVEROUTE_CONFIRM=traffic.",
			"class %s: replica %s %v", c.Name, r, err)
	}
	apiVersion, kinds := "traefik.io/v1alpha1", []string{"serverstransporttcps"}
	if version.Major() < 3 {
		apiVersion, kinds = "traefik.containo.us/v1alpha1", kindsOfBothLines
	}
	if crdsOK := v.checkCRDs(ctx, fixTraefikCRDs, apiVersion, kinds...); !v.checkEntryPoints(c, entryPoints) || !crdsOK {
		return false
	}
	if address, err := entryPoints[c.Edge.EntryPoints[0]].AddressOn(r); err == nil {
		v.checkDefaultCertificate(ctx, c, address)
	}
	return true
}

// checkPorts is checkTraefik for a class that does without the API.
func (v *visit) checkPorts(ctx context.Context, c *settings.Class) bool {
	pods, err := traefikcrd.NewPods(v.Kube, c).Ready(ctx)
	if err != nil {
		return v.fail("replicas", fixReplicas, "class %s: %v", c.Name, err)
	}
	const fix = "Name one of the Service's ports in the class's entry points, or give the port in LIVEROUTE_ENTRYPOINT_PORTS."
	ok, pod := true, pods[0]
	for _, name := range c.Edge.EntryPoints {
		if pod.Ports[name] == 0 {
			ok = v.fail("entry-point", fix, "class %s: the port of the entry point %q is not known", c.Name, name)
		}
	}
	for _, name := range c.Edge.PassthroughEntryPoints {
		if pod.Ports[name] == 0 {
			v.warn("entry-point", fix, "class %s: the port of the entry point %q is not known, so passthrough routes would fail", c.Name, name)
		}
	}
	if ok {
		v.checkDefaultCertificate(ctx, c, net.JoinHostPort(pod.IP, strconv.Itoa(pod.Ports[c.Edge.EntryPoints[0]])))
	}
	return ok
}

// checkDefaultCertificate relies on any entry point answering a TLS handshake, with that certificate for a name that it does not know.
func (v *visit) checkDefaultCertificate(ctx context.Context, c *settings.Class, address string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	answer, err := ask.Door{Address: address, TLS: true}.Get(ctx, "liveroute-doctor.invalid", "/"+trial.Query(trial.Anyone))
	if err == nil && answer.TLS.PeerCertificates[0].Subject.CommonName == "TRAEFIK DEFAULT CERT" {
		v.warn("default-certificate", "Give Traefik one TLSStore named default, with a defaultCertificate.",
			"class %s: Traefik has no default certificate, so it makes an RSA key at every change", c.Name)
	}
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
