package probe

import (
	"net/url"
	"testing"

	"github.com/liveroute/liveroute/events/route"
)

func TestRouteURL(t *testing.T) {
	web, passthrough, tcp := route.Route{Protocol: route.HTTP, Path: "/a"}, route.Route{Protocol: route.Passthrough}, route.Route{Protocol: route.TCP, Port: 5432}
	for _, tc := range []struct {
		base, host string
		route      route.Route
		want       string
	}{
		{"http:", "", web, "/a"},
		{"https://www.example:8443/base", "a.example", web, "https://a.example:8443/base/a"},
		{"http:", "2001:db8::1", web, "http://[2001:db8::1]/a"},
		{"http://www.example:8000", "a.example", passthrough, "tls://a.example:443"},
		{"https://www.example:8443", "a.example", passthrough, "tls://a.example:8443"},
		{"https://www.example:8443", "www.example", tcp, "tcp://www.example:5432"},
	} {
		base, _ := url.Parse(tc.base)
		if got := routeURL(*base, tc.host, tc.route); got != tc.want {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}
