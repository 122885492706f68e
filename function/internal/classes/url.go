package classes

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
	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/internal/lanes"
)

// URL returns where the outside world reaches a route. Where neither the route
// has a host nor its class an address, that is only a path. known is false if
// that is because the address could not be read just now.
func (s *Set) URL(ctx context.Context, r route.Route) (_ string, known bool) {
	c := s.Get(r.Class)
	if c == nil {
		return "", true
	}
	host, known := r.Host, true
	if host == "" {
		host, known = c.Address(ctx)
	}
	return routeURL(c.base(), host, r), known
}

func (c *Class) base() url.URL {
	switch {
	case c.PublicURL != nil:
		return *c.PublicURL
	case c.ServesHTTPS():
		return url.URL{Scheme: "https"}
	}
	return url.URL{Scheme: "http"}
}

// URLPath returns the path of a route's URL.
func URLPath(r route.Route) string {
	if r.RedirectsToPage() {
		return r.Path
	}
	return r.Page()
}

func routeURL(base url.URL, host string, r route.Route) string {
	path := URLPath(r)
	if host == "" {
		return path
	}
	port := base.Port()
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
	base.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return base.String() + path
}

// How long a load balancer's address is remembered, and a failure to read it, to spare most requests the look-up.
const (
	addressFresh = 30 * time.Second
	failureFresh = time.Second
)

// loadBalancer is the status of a class's Service as last read.
type loadBalancer struct {
	mu      sync.Mutex
	address string
	known   bool
	stale   time.Time
}

// Address returns the host name or IP at which the class is reached, or nothing.
// known is false if it could not be read.
func (c *Class) Address(ctx context.Context) (_ string, known bool) {
	if c.PublicURL != nil {
		return c.PublicURL.Hostname(), true
	}
	if c.ServiceName == "" {
		return "", true
	}
	lb := &c.loadBalancer
	lb.mu.Lock()
	defer lb.mu.Unlock()
	if time.Now().Before(lb.stale) {
		return lb.address, lb.known
	}
	service, err := c.kube.Service(lanes.Outside(ctx), c.ServiceNamespace, c.ServiceName)
	if err != nil { // a result then lacks only the start of its url, which is no reason to fail
		lb.stale = time.Now().Add(failureFresh)
		return lb.address, lb.known
	}
	lb.known, lb.stale = true, time.Now().Add(addressFresh)
	if service != nil && len(service.Status.LoadBalancer.Ingress) > 0 {
		ingress := service.Status.LoadBalancer.Ingress[0]
		lb.address = cmp.Or(ingress.IP, ingress.Hostname)
	}
	return lb.address, true
}

// Client returns how the request for the URL of a route with a host, or without one, arrives.
func (c *Class) Client(ctx context.Context, host string) proxy.Client {
	if host == "" {
		host, _ = c.Address(ctx)
	}
	return proxy.Client{Host: strings.ToLower(host), HTTPS: c.base().Scheme == "https"}
}
