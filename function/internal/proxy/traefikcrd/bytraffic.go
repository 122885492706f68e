package traefikcrd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/proxy/traffic"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/internal/trial"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

// byTraffic is the proxy.Confirmer for a Traefik whose API is closed.
type byTraffic struct {
	*traffic.Confirmer
	class   *settings.Class
	learned atomic.Pointer[learnedTLS]
}

// learnedTLS is what a sentinel showed of some replicas' entry points, which only a restart changes.
type learnedTLS struct {
	replicas string
	at       time.Time
	allTLS   bool
}

// learnedFor bounds the mistake where a replica restarts with other settings under its old name.
const learnedFor = 10 * time.Minute

func newByTraffic(client *kube.Client, c *settings.Class) *byTraffic {
	bare := c.Edge
	bare.TLS, bare.Middlewares = nil, nil
	return &byTraffic{class: c, Confirmer: &traffic.Confirmer{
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

// Fitter gives each revision the rules that traffic needs, and the TLS of the entry points.
func (c *byTraffic) Fitter(ctx context.Context) proxy.Fit {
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
		if rev.ID == "" {
			rev.Priority = rank(rev, neighbours{}).priority
		}
		rev.Kit, rev.Dialect = trial.Full, anyDialect(rev.Route.Path)
		if terminatesTLS(c.class.Edge, rev.Route) {
			return checkTLSOptions(rev.Route, c.class.Edge.TLS, rev.EntryPointTLS)
		}
		return nil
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
	pods, err := c.Replicas.Ready(ctx)
	if err != nil {
		return nil, route.Unavailable.Errorf("%w", err)
	}
	known := c.learned.Load()
	if known == nil || known.replicas != fmt.Sprint(pods) || time.Since(known.at) > learnedFor {
		known = &learnedTLS{replicas: fmt.Sprint(pods), at: time.Now()}
		if known.allTLS, err = c.AllTLS(ctx, r.Namespace); errors.Is(err, ask.ErrClientCertificate) {
			return nil, route.Conflict.Errorf("an entry point %w, so traffic cannot show the route; the operator can allow it with LIVEROUTE_CONFIRM=auto", err)
		} else if err != nil {
			return nil, route.Unavailable.Errorf("the route depends on the TLS of Traefik's entry points, and %w", err)
		}
		c.learned.Store(known)
	}
	if known.allTLS {
		return &traefik.EntryPointTLS{Everywhere: true}, nil
	}
	return nil, nil
}
