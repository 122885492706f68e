package traefikcrd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/lanes"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// byTraffic is the proxy.Confirmer for a Traefik whose API is closed.
type byTraffic struct {
	*traffic.Confirmer
	class *settings.Class
	// secure holds the entry points that were last seen to serve TLS by themselves.
	secure *cache.Expiring
}

func newByTraffic(client *kube.Client, c *settings.Class) *byTraffic {
	bare := c.Edge
	bare.TLS, bare.Middlewares = nil, nil
	return &byTraffic{class: c, secure: cache.NewExpiring(), Confirmer: &traffic.Confirmer{
		Kube: client, Replicas: NewPods(client, c), Sentinels: Renderer{bare},
		Prove: func(rec *kube.Record, rev *kube.Revision) (traffic.Proof, error) {
			switch {
			case trial.IsSentinel(rec.ID):
				return newExaminer(client, bare, rec, rev).proof(bare), nil
			case rev.Kit != trial.Full:
				return traffic.Proof{}, errors.New("was not asked, since the route was written to be confirmed by the API; a sweep or an add brings it up to date")
			}
			return newExaminer(client, c.Edge, rec, rev).proof(c.Edge), nil
		},
	}}
}

// NewPods returns the Traefik replicas of a class, with the ports of their entry points.
func NewPods(client *kube.Client, c *settings.Class) *replicas.Set[replicas.Pod] {
	return &replicas.Set[replicas.Pod]{Proxy: "Traefik", LongestPause: traffic.LongestPause, Discover: func(ctx context.Context) (pods []replicas.Pod, err error) {
		if c.ServiceName != "" {
			pods, err = client.ReadyPods(ctx, c.ServiceNamespace, c.ServiceName)
		}
		for _, api := range c.APIs {
			u, _ := url.Parse(api) // the settings have checked it
			pods = append(pods, replicas.Pod{IP: u.Hostname(), Ports: map[string]int{}})
		}
		for _, pod := range pods {
			maps.Copy(pod.Ports, c.EntryPointPorts)
		}
		return pods, err
	}}
}

// Fitter gives each revision the rules that traffic needs, and the TLS of the entry points. It keeps it from doing harm.
func (c *byTraffic) Fitter(ctx context.Context) proxy.Fit {
	objects := newObjectRouters(ctx, c.Kube, c.class)
	return fitEach(c.class, func(rev *kube.Revision) (err error) {
		if rev.Route.Protocol == route.TCP {
			return route.Invalid.Errorf("traffic cannot show which router takes a plain tcp connection; the operator can allow such routes with LIVEROUTE_CONFIRM=auto")
		}
		// What was learned for a serving route stays, so that a sweep has nothing to write for it.
		if rev.ID == "" || (rev.Kit != trial.Full && rev.EntryPointTLS == nil) {
			if rev.EntryPointTLS, err = c.entryPointTLS(ctx, rev.Route); err != nil {
				return err
			}
		}
		rev.Kit, rev.Dialect = trial.Full, anyDialect(rev.Route.Path)
		if rev.Vetted {
			return nil
		}
		return c.vet(ctx, rev, objects)
	})
}

// anyDialect writes a path for a Traefik of unknown version.
func anyDialect(path string) traefik.Dialect {
	switch {
	case strings.Contains(route.DecodePath(path), "%"):
		return traefik.Escaped // decoded, a literal % would match another path
	case traefik.Sensitive(path):
		return traefik.Mixed
	}
	return traefik.Plain
}

// entryPointTLS finds out whether a route can take its TLS from the entry points. With TLS of its own,
// it would be served without their options, such as a demand for client certificates.
func (c *byTraffic) entryPointTLS(ctx context.Context, r route.Route) (*traefik.EntryPointTLS, error) {
	if !terminatesTLS(c.class.Edge, r) || c.class.Edge.TLS.Options != nil {
		return nil, nil
	}
	secure, err := c.entryPointsWithTLS(ctx, r.Namespace)
	switch {
	case errors.Is(err, ask.ErrClientCertificate):
		return nil, errDemandsCertificate
	case err != nil:
		return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", err)
	case len(secure) == len(c.class.Edge.EntryPoints):
		return &traefik.EntryPointTLS{Everywhere: true}, nil
	}
	return nil, nil
}

var errDemandsCertificate = route.Conflict.Errorf("an entry point %w, so traffic cannot show the route; "+
	"the operator can allow it with LIVEROUTE_CONFIRM=auto", ask.ErrClientCertificate)

// learnedFor bounds the mistake where a replica restarts with other settings under its old name.
const learnedFor = 10 * time.Minute

// entryPointsWithTLS writes a sentinel, unless one has shown it for the same replicas.
func (c *byTraffic) entryPointsWithTLS(ctx context.Context, namespace string) ([]string, error) {
	pods, err := c.Replicas.Ready(ctx)
	if err != nil {
		return nil, err
	}
	// A shared reading has no deadline, and this one must end in time to say why it failed.
	key, deadline := fmt.Sprint(pods), time.Now().Add(time.Minute)
	if end, ok := ctx.Deadline(); ok {
		deadline = end.Add(-time.Until(end) / 5)
	}
	return lanes.Shared(ctx, c, "ask the entry points", key, func(ctx context.Context) ([]string, error) {
		if known, ok := c.secure.Get(key); ok {
			return known.([]string), nil
		}
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		names, err := c.DoorsWithTLS(ctx, namespace)
		if err == nil {
			c.secure.Set(key, names, learnedFor)
		}
		return names, err
	})
}
