package classes

import (
	"cmp"
	"context"
	"net/url"
	"strconv"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/internal/proxy"
)

// URL returns where the outside world reaches a route. Where neither the route
// has a host nor its class an address, that is only a path. known is false if
// that is because the address could not be read just now.
func (s *Set) URL(ctx context.Context, r route.Route) (_ string, known bool) {
	c := s.Get(r.Class)
	if c == nil {
		return "", true
	}
	base, known := c.Locate(ctx, r)
	return routeURL(base, cmp.Or(r.Host, base.Hostname()), r), known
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
	base.Host = proxy.HostPort(host, port)
	return base.String() + path
}

// Client returns how the request for a route's URL arrives.
func (c *Class) Client(ctx context.Context, r route.Route) proxy.Client {
	base, _ := c.Locate(ctx, r)
	return proxy.ClientOf(base, r.Host)
}
