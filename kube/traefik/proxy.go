package traefik

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/fair"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// New returns the prober of a class. It makes no call.
func New(store *record.Store, config *Config) *probe.Prober {
	prober := &probe.Prober{Program: "Traefik", Store: store, LongestPause: 50 * time.Millisecond}
	bare := *config
	bare.TLS, bare.Middlewares = nil, nil
	shared := &proxy{Config: config, bare: &bare, store: store, prober: prober}
	if config.ByTraffic {
		prober.Proxy, prober.LongestPause = &byTraffic{proxy: shared}, probe.TrafficPause
	} else {
		prober.Proxy = &byAPI{proxy: shared, api: api.NewClient()}
	}
	if config.MetricsPort != 0 {
		prober.Meter = newMeter(prober, config.MetricsPort)
	}
	return prober
}

// proxy is what both ways to confirm share of a probe.Proxy.
type proxy struct {
	*Config
	// bare is the class as a sentinel has it: without the TLS and the middlewares that could hide it.
	bare    *Config
	store   *record.Store
	prober  *probe.Prober
	service fair.LastGood[string, *corev1.Service]
	// names holds what DNS has said.
	names fair.Cache[string, []string]
	// openLogins holds, by its URL, whether a login lets everyone in.
	openLogins fair.Cache[string, bool]
	// takesTransport holds whether the CRD of a kind lets it name one.
	takesTransport fair.LastGood[kube.Resource, bool]
}

// serviceFresh is how long Traefik's Service is taken to stay as it is.
const serviceFresh = 30 * time.Second

// Replicas returns them with the ports of their entry points, and with their APIs if those are to be asked.
func (p *proxy) Replicas(ctx context.Context) (all []probe.Replica, err error) {
	if p.ServiceName != "" {
		all, err = probe.ReplicasBehind(ctx, p.store.Client, p.ServiceNamespace, p.ServiceName)
	}
	for _, api := range p.APIs {
		u, _ := url.Parse(api) // the settings have checked it
		all = append(all, probe.Replica{IP: u.Hostname(), Ports: map[string]int{}, API: api})
	}
	for i, r := range all {
		maps.Copy(r.Ports, p.EntryPointPorts)
		if all[i].API = cmp.Or(r.API, "http://"+net.JoinHostPort(r.IP, strconv.Itoa(p.APIPort))); p.ByTraffic {
			all[i].API = ""
		}
	}
	return all, err
}

// BaseURL is the class's public URL, or else the load balancer of Traefik's Service.
func (p *proxy) BaseURL(ctx context.Context, r route.Route) (url.URL, bool) {
	base := p.impliedURL()
	if p.PublicURL != nil || r.Host != "" {
		return base, true
	}
	service, err := p.readService(ctx)
	base.Host = probe.HostPort(kube.LoadBalancerOf(service), "")
	return base, err == nil
}

// readService returns Traefik's, or nil.
func (p *proxy) readService(ctx context.Context) (*corev1.Service, error) {
	if p.ServiceName == "" {
		return nil, nil
	}
	return p.service.Load(ctx, p.ServiceName, serviceFresh, func(ctx context.Context) (*corev1.Service, error) {
		return p.store.Service(ctx, p.ServiceNamespace, p.ServiceName)
	})
}

// sentinel returns the questions for the one that has a purpose.
func (p *proxy) sentinel(ctx context.Context, confirmation *probe.Confirmation, memory *probe.Memory, purpose any, want record.Revision) (questions, error) {
	if want.Backends == nil {
		want.Backends = []record.Backend{{IP: probe.Nowhere, Port: 9, Weight: 1}}
	}
	if want.Priority = cmp.Or(want.Priority, topPriority); want.Route.Protocol == route.HTTP {
		want.Backends[0].Scheme = "http"
	}
	rec, err := confirmation.Sentinel(ctx, purpose, p.store.Renderers[p.Name].With(p.bare), want)
	if err != nil {
		return questions{}, err
	}
	return newQuestions(confirmation, memory, p.bare, rec, rec.Active), nil
}

// sentinelAfter returns the route of a sentinel that a replica reads after all objects of a namespace for a protocol.
func sentinelAfter(namespace string, protocol route.Protocol) route.Route {
	if protocol == route.HTTP {
		return route.Route{Protocol: route.HTTP, Namespace: namespace}
	}
	return route.Route{Protocol: route.Passthrough, Namespace: namespace, Host: probe.ServerName("sentinel")}
}

// preparer does to a revision what both ways to confirm share, and then fit.
func (p *proxy) preparer(ctx context.Context, fit func(*record.Revision) error) probe.Preparer {
	return func(rev record.Revision) (*record.Revision, error) {
		return probe.Vet(rev, func(rev *record.Revision) error {
			rev.IndexRedirect = rev.Route.Index
			fitBackendTLS(rev, p.Config)
			if has, err := p.hasTransports(ctx, rev.Route); err == nil { // or else the next sweep sees to it
				fitDialing(rev, p.Config, has)
			}
			fitErrorPage(rev)
			served, login := rev.Served(), rev.Login.URL
			p.fitLogin(rev)
			if err := fit(rev); err != nil || rev.Login.URL == "" {
				return err
			}
			return p.vetLogin(ctx, rev, served && rev.Login.URL == login)
		}, p.entryPointsFor(rev.Route.Identity()), p.TLS)
	}
}

// checkTLSOptions refuses a route that would have to name the TLS options of several entry points.
func checkTLSOptions(own *TLS, entryPoints *record.EntryPointTLS) error {
	if own.Options != nil || entryPoints == nil || len(entryPoints.Options) < 2 {
		return nil
	}
	if entryPoints.Everywhere && own.SecretName == "" && own.CertResolver == "" {
		return nil
	}
	return route.Conflict.Errorf("the class's entry points have different TLS options (%s), and a route can name only one; "+
		"the operator can choose with LIVEROUTE_TLS_OPTIONS", strings.Join(entryPoints.Options, ", "))
}

func terminatesTLS(config *Config, r route.Route) bool {
	return config.TLS != nil && r.Protocol == route.HTTP
}
