package routing

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/traefik"
)

type result struct{ route.Result }

func (s *Service) result(ctx context.Context, rev *kube.Revision) result {
	status := route.Status{URL: s.url(ctx, rev.Route), Revision: rev.ID, Origin: rev.Origin}
	return result{route.Result{ID: rev.Route.Identity().ID(), Route: rev.Route, Status: status}}
}

// checked returns the result with what Traefik just said.
func (r result) checked(report traefik.Report) route.Result {
	r.Status.State, r.Status.Detail, r.Status.Replicas = route.Pending, report.Detail, &report.Replicas
	if report.Passed() {
		r.Status.State = route.Ready
	}
	return r.Result
}

// url returns where the outside world reaches a route. Where the class's
// address is not known and the route has no host, that is only a path.
func (s *Service) url(ctx context.Context, r route.Route) string {
	c := s.classes[r.Class]
	if c == nil {
		return ""
	}
	base := url.URL{Scheme: "http"}
	if c.Edge.TLS != nil {
		base.Scheme = "https"
	}
	if c.PublicURL != nil {
		base = *c.PublicURL
	}
	host, port := r.Host, base.Port()
	if host == "" {
		host = s.address(ctx, c)
	}
	switch r.Protocol {
	case route.TCP:
		base, port = url.URL{Scheme: "tcp"}, strconv.Itoa(r.Port)
	case route.Passthrough:
		if base.Scheme != "https" {
			port = ""
		}
		base, port = url.URL{Scheme: "tls"}, cmp.Or(port, "443")
	case route.HTTP:
	}
	if host == "" {
		return r.Path
	}
	base.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return base.String() + r.Path
}

// How long a load balancer's address is remembered, and a failure to read it, to spare most requests the look-up.
const (
	addressFresh = 30 * time.Second
	failureFresh = time.Second
)

// address is a class's load-balancer address as last read.
type address struct {
	mu    sync.Mutex
	host  string
	stale time.Time
}

// address returns the host name or IP at which a class is reached, or nothing.
func (s *Service) address(ctx context.Context, c *class) string {
	if c.PublicURL != nil {
		return c.PublicURL.Hostname()
	}
	if c.ServiceName == "" {
		return ""
	}
	c.address.mu.Lock()
	defer c.address.mu.Unlock()
	if time.Now().Before(c.address.stale) {
		return c.address.host
	}
	service, err := s.kube.Service(ctx, c.ServiceNamespace, c.ServiceName)
	c.address.stale = time.Now().Add(addressFresh)
	if err != nil { // a result then lacks only the start of its url, which is no reason to fail
		c.address.stale = time.Now().Add(failureFresh)
	} else if service != nil && len(service.Status.LoadBalancer.Ingress) > 0 {
		ingress := service.Status.LoadBalancer.Ingress[0]
		c.address.host = cmp.Or(ingress.IP, ingress.Hostname)
	}
	return c.address.host
}
