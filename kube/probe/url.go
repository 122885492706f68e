package probe

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/record"
)

// URL returns where the outside world reaches a revision. Where neither the route
// has a host nor its class an address, that is only a path. known is false if
// that is because the address could not be read just now.
func (p *Prober) URL(ctx context.Context, rev *record.Revision) (_ string, known bool) {
	base, known := p.BaseURL(ctx, rev.Route)
	return routeURL(Reached(base, rev.Reach), cmp.Or(rev.Route.Host, base.Hostname()), rev.Route), known
}

// Reached returns a base URL with what a revision has noted of its scheme and port.
func Reached(base url.URL, reach record.Reach) url.URL {
	if reach.Scheme != "" {
		base.Scheme, base.Host = reach.Scheme, HostPort(base.Hostname(), reach.Port)
	}
	return base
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
	base.Host = HostPort(host, port)
	return base.String() + path
}

// Client returns how the request for a revision's URL arrives.
func (p *Prober) Client(ctx context.Context, rev *record.Revision) Client {
	base, _ := p.BaseURL(ctx, rev.Route)
	return ClientOf(Reached(base, rev.Reach), rev.Route.Host)
}

// PublicHost returns the host of the URLs of the routes that have none, if that is known.
func (p *Prober) PublicHost(ctx context.Context) string {
	return p.Client(ctx, &record.Revision{Route: route.Route{Protocol: route.HTTP}}).Host
}

// HostPort returns the host of a URL. Either part may be empty.
func HostPort(host, port string) string { return strings.TrimSuffix(net.JoinHostPort(host, port), ":") }

// Client is how the request for a route's URL arrives.
type Client struct {
	// Host is empty where the URL is only a path.
	Host  string
	HTTPS bool
	// Port is empty for the scheme's usual one.
	Port string
}

// ClientOf returns the client of a route with a host, or without one, at a base URL.
func ClientOf(base url.URL, host string) Client {
	c := Client{Host: strings.ToLower(cmp.Or(host, base.Hostname())), HTTPS: base.Scheme == "https", Port: base.Port()}
	if (c.HTTPS && c.Port == "443") || (!c.HTTPS && c.Port == "80") {
		c.Port = ""
	}
	return c
}
