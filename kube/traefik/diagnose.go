package traefik

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

const fixCRDs = "Install the CRDs of your Traefik version, and restart Traefik."

// diagnosis is that of one class.
type diagnosis struct {
	*probe.Diagnosis
	*Config
}

// diagnose does what both ways to confirm share, with examine for the replicas.
func (p *proxy) diagnose(ctx context.Context, d *probe.Diagnosis, t probe.Tenant, examine func(diagnosis, []probe.Replica) bool) (probe.Advice, bool) {
	advice := probe.Advice{
		Subject:     "Traefik",
		Unserved:    "See that Traefik has all its own rights, and watches this namespace, labels and ingress class.",
		Slow:        "Start Traefik with --providers.providersThrottleDuration=0s, and without the provider's throttleDuration. With thousands of routes, see the sizing guide.",
		Shadowed:    "Remove that router or lower its priority. A route with a host outranks most.",
		Certificate: "Put a certificate for that host where LIVEROUTE_TLS says.",
	}
	if t.NeedsHost || (t.Host == "" && p.TLS != nil) {
		advice.CanaryHost = probe.ServerName(t.Name)
	}
	if p.ByTraffic {
		advice.WhyOnlyTraffic = "LIVEROUTE_CONFIRM is traffic"
	}
	hasCRDs := d.CheckCRDs(ctx, fixCRDs, IngressRoutes.APIVersion, kindsOfBothLines...)
	replicas, err := p.prober.Ready(ctx)
	if err != nil {
		return advice, d.Fail("replicas", "Name Traefik's Service in LIVEROUTE_TRAEFIK_SERVICE, and see that its pods are ready.", "class %s: %v", p.Name, err)
	}
	return advice, examine(diagnosis{d, p.Config}, replicas) && hasCRDs
}

// Diagnose examines the ports of one replica.
func (p *byTraffic) Diagnose(ctx context.Context, d *probe.Diagnosis, t probe.Tenant) (probe.Advice, bool) {
	return p.diagnose(ctx, d, t, func(v diagnosis, replicas []probe.Replica) bool { return v.checkPorts(ctx, replicas[0]) })
}

// Diagnose examines what each replica's API says.
func (p *byAPI) Diagnose(ctx context.Context, d *probe.Diagnosis, t probe.Tenant) (probe.Advice, bool) {
	return p.diagnose(ctx, d, t, func(v diagnosis, replicas []probe.Replica) bool {
		var failed atomic.Bool
		fair.All(ctx, replicas, func(ctx context.Context, r probe.Replica) {
			if !v.checkReplica(ctx, p, r) {
				failed.Store(true)
			}
		})
		if !failed.Load() {
			v.checkLeftBehind(ctx, p.api, replicas[0], t.Name)
		}
		return !failed.Load()
	})
}

func (d diagnosis) checkReplica(ctx context.Context, p *byAPI, r probe.Replica) bool {
	version, err := p.api.Version(ctx, r)
	var entryPoints api.EntryPoints
	if err == nil {
		entryPoints, err = p.api.EntryPoints(ctx, r)
	}
	if err != nil {
		advice := cmp.Or(p.adviceWithoutAPI(ctx, r), "let the function through any NetworkPolicy, to Traefik's API and its entry points")
		return d.Fail("replicas", sentence(advice), "class %s: replica %s %v", d.Name, r, err)
	}
	apiVersion, kinds := IngressRoutes.APIVersion, []string{"serverstransporttcps"}
	if version.Major() < 3 {
		apiVersion, kinds = "traefik.containo.us/v1alpha1", kindsOfBothLines
	}
	a, _ := p.approachTo(ctx, r, setupsOf(entryPoints))
	if hasCRDs := d.CheckCRDs(ctx, fixCRDs, apiVersion, kinds...); !d.checkEntryPoints(a) || !hasCRDs {
		return false
	}
	if address, err := entryPoints[d.EntryPoints[0]].AddressOn(r, d.EntryPointPorts[d.EntryPoints[0]]); err == nil {
		d.checkDefaultCertificate(ctx, address)
	}
	return true
}

// checkLeftBehind finds a tenant's routers that are of no class's namespaces.
func (d diagnosis) checkLeftBehind(ctx context.Context, client *api.Client, r probe.Replica, tenant string) {
	for _, tcp := range []bool{false, true} {
		left, err := client.Table(ctx, r, tcp, nil)
		if err != nil {
			d.Warn("left-behind", "Try again.", "class %s: no router was checked, since replica %s %v", d.Name, r, err)
		}
		for _, class := range append(slices.Clone(d.Others), d.Config) { // a second class may be on the same Traefik
			left = leftBehind(left, class)
		}
		for _, router := range left {
			if owner, id := router.Route(); owner == tenant {
				d.Warn("left-behind", "Unless another installation wrote it, delete its IngressRoute lr-"+id+" and add the route again.",
					"class %s: the router %s is from a namespace that liveroute does not use, so its route cannot be listed or deleted", d.Name, router.Name)
			}
		}
	}
}

// kindsOfBothLines are those that Traefik watches. It waits forever for one that is missing.
var kindsOfBothLines = []string{
	"ingressroutes", "ingressroutetcps", "ingressrouteudps", "middlewares", "middlewaretcps",
	"serverstransports", "tlsoptions", "tlsstores", "traefikservices",
}

// checkPorts examines a replica whose API is not asked.
func (d diagnosis) checkPorts(ctx context.Context, pod probe.Replica) bool {
	const fix = "Name one of the Service's ports in the class's entry points, or give the port in LIVEROUTE_ENTRYPOINT_PORTS."
	ok := true
	for _, name := range d.EntryPoints {
		if pod.Ports[name] == 0 {
			ok = d.Fail("entry-point", fix, "class %s: the port of the entry point %q is not known", d.Name, name)
		}
	}
	for _, name := range d.PassthroughEntryPoints {
		if pod.Ports[name] == 0 {
			d.Warn("entry-point", fix, "class %s: the port of the entry point %q is not known, so passthrough routes would fail", d.Name, name)
		}
	}
	if ok {
		d.checkDefaultCertificate(ctx, net.JoinHostPort(pod.IP, strconv.Itoa(pod.Ports[d.EntryPoints[0]])))
	}
	return ok
}

// checkDefaultCertificate relies on any entry point answering a TLS handshake, with that certificate for a name that it does not know.
func (d diagnosis) checkDefaultCertificate(ctx context.Context, address string) {
	answer, err := (&probe.Visit{Port: probe.Port{Address: address, TLS: true}, Host: "liveroute-doctor.invalid"}).Ask(ctx, "/"+query(anyone))
	if err == nil && answer.TLS.PeerCertificates[0].Subject.CommonName == "TRAEFIK DEFAULT CERT" {
		d.Warn("default-certificate", "Give Traefik one TLSStore named default, with a defaultCertificate.",
			"class %s: Traefik has no default certificate, so it makes an RSA key at every change", d.Name)
	}
}

func (d diagnosis) checkEntryPoints(a approach) bool {
	have := a.entryPoints
	ok, fix := true, "Name Traefik's own in the class's settings: "+strings.Join(slices.Sorted(maps.Keys(have)), ", ")+"."
	if values := a.workingValues(); values != nil {
		fix += " " + sentence(d.spell(values...))
	}
	for _, name := range slices.AppendSeq(slices.Clone(d.EntryPoints), maps.Values(d.Ports)) {
		if _, known := have[name]; !known {
			ok = d.Fail("entry-point", fix, "class %s: Traefik has no entry point %q", d.Name, name)
		}
	}
	for _, name := range d.PassthroughEntryPoints {
		if _, known := have[name]; !known {
			d.Warn("entry-point", fix, "class %s: Traefik has no entry point %q, so passthrough routes would fail", d.Name, name)
		}
	}
	if ok && a.firstOpen(d.TLS != nil || a.mayOffload(), d.EntryPoints...) == "" {
		ok = d.Fail("redirect", sentence(a.advice()), "class %s: entry point %q redirects everything", d.Name, d.EntryPoints[0])
	}
	return ok
}

func sentence(advice string) string { return strings.ToUpper(advice[:1]) + advice[1:] + "." }
