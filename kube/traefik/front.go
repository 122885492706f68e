package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// front is how clients come to the entry points, as far as Traefik's Service shows that.
type front struct {
	// leadsTo holds the entry point behind each of the Service's ports.
	leadsTo map[int]string
	// addresses are its own, and those of its load balancer.
	addresses []string
	// outside is set if clients dial its ports, and not those of some other proxy.
	outside bool
	// mayEndTLS is set if the load balancer is told something about TLS.
	mayEndTLS bool
}

// aboutTLS matches the annotations by which the clouds' load balancers get a certificate.
var aboutTLS = regexp.MustCompile(`(?i)ssl|tls|cert|protocol-port`)

// frontOf takes a Service, which may be nil, and one replica behind it. An entry point that is not known is taken to have the name of its port.
func frontOf(service *corev1.Service, replica probe.Replica, known setups) front {
	if service == nil {
		return front{}
	}
	f := front{leadsTo: map[int]string{}, addresses: slices.Concat(service.Spec.ClusterIPs, service.Spec.ExternalIPs)}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		f.addresses = append(f.addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	f.outside = service.Spec.Type == corev1.ServiceTypeLoadBalancer || len(f.addresses) > len(service.Spec.ClusterIPs)
	for key := range service.Annotations {
		f.mayEndTLS = f.mayEndTLS || (aboutTLS.MatchString(key) && !strings.Contains(key, "serving-cert")) // OpenShift's is for the pods
	}
	for _, port := range service.Spec.Ports {
		if number := replica.Ports[port.Name]; number != 0 && port.Protocol != corev1.ProtocolUDP {
			f.leadsTo[int(port.Port)] = port.Name
			for _, name := range slices.Sorted(maps.Keys(known)) {
				if known[name].port == number {
					f.leadsTo[int(port.Port)] = name
				}
			}
		}
	}
	return f
}

// endsTLS reports whether the load balancer is sure to, since it sends both usual ports to one entry point.
func (f front) endsTLS() bool {
	return f.mayEndTLS && f.leadsTo[443] != "" && f.leadsTo[80] == f.leadsTo[443]
}

func portOf(client probe.Client) int {
	if number, err := strconv.Atoi(client.Port); err == nil {
		return number
	}
	if client.HTTPS {
		return 443
	}
	return 80
}

// reach returns how a client gets to one of the ports that serve a route. base is what the settings imply, and public is set if they give it outright.
func (f front) reach(base url.URL, public bool, serving []probe.Port) record.Reach {
	hasPlain := slices.ContainsFunc(serving, func(p probe.Port) bool { return !p.TLS })
	if len(serving) == 0 || (public && (hasPlain || base.Scheme == "https" || base.Port() != "")) {
		return record.Reach{}
	}
	// The usual port of a scheme comes before others, and plain HTTP before HTTPS.
	var usual, unusual []probe.Client
	for _, number := range slices.Sorted(maps.Keys(f.leadsTo)) {
		if number == 80 && f.endsTLS() {
			continue
		}
		if i := slices.IndexFunc(serving, func(p probe.Port) bool { return p.Name == f.leadsTo[number] }); i >= 0 && f.outside {
			client := probe.Client{HTTPS: serving[i].TLS || (number == 443 && f.mayEndTLS)}
			if portOf(client) == number {
				usual = append(usual, client)
			} else {
				client.Port = strconv.Itoa(number)
				unusual = append(unusual, client)
			}
		}
	}
	best := slices.Concat(usual, unusual, []probe.Client{{HTTPS: !hasPlain}})[0]
	reach := record.Reach{Scheme: map[bool]string{false: "http", true: "https"}[best.HTTPS], Port: best.Port}
	if reach == (record.Reach{Scheme: base.Scheme}) {
		return record.Reach{}
	}
	return reach
}

// arrival returns those of the ports that serve a route at which a client of its URL may arrive. Its error says why that is none.
// unseen is set if something that cannot be seen must be ending the client's TLS.
func (f front) arrival(client probe.Client, serving []probe.Port) (at []probe.Port, unseen bool, _ error) {
	number := portOf(client)
	name, leads := f.leadsTo[number]
	behind := slices.IndexFunc(serving, func(p probe.Port) bool { return p.Name == name })
	at = slices.DeleteFunc(slices.Clone(serving), func(p probe.Port) bool { return p.TLS != client.HTTPS })
	switch seen := leads && (f.outside || slices.Contains(f.addresses, client.Host)); {
	case !leads && len(f.leadsTo) > 0 && f.outside && slices.Contains(f.addresses, client.Host):
		return nil, false, fmt.Errorf("is behind a load balancer that has no port %d", number)
	case seen && behind < 0:
		return nil, false, fmt.Errorf("gets the requests for port %d on entry point %q, which does not serve the route", number, name)
	case seen && client.HTTPS && !serving[behind].TLS && f.mayEndTLS:
		return serving[behind : behind+1], false, nil
	case seen && (serving[behind].TLS != client.HTTPS || (number == 443 && f.endsTLS())):
		return nil, false, fmt.Errorf("serves the route on port %d, which is entry point %q, with another scheme than its URL has", number, name)
	case len(at) > 0:
		return at, false, nil
	case !client.HTTPS:
		return nil, false, errors.New("serves the route only by HTTPS, while its URL is a plain one")
	}
	return serving, behind < 0, nil
}

// approach is what lies between a client and a class's routes on one replica.
type approach struct {
	front
	entryPoints setups
	config      *Config
	// resolve returns a name's addresses, or none if those are not known.
	resolve func(name string) []string
}

// approachTo takes the Service as it was last read, and otherwise as one that shows nothing.
func (p *proxy) approachTo(ctx context.Context, replica probe.Replica, entryPoints setups) (approach, error) {
	service, err := p.readService(ctx)
	return approach{frontOf(service, replica, entryPoints), entryPoints, p.Config, func(name string) []string {
		found, _ := p.names.Load(ctx, "look up a name", name, serviceFresh, func(ctx context.Context) ([]string, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			found, _ := net.DefaultResolver.LookupHost(ctx, name)
			return found, nil
		})
		return found
	}}, err
}

// arrivalOf is arrival, but leaves the Service out where the client's host leads to another proxy, which may send to any port.
func (a approach) arrivalOf(client probe.Client, serving []probe.Port) ([]probe.Port, bool, error) {
	at, unseen, err := a.arrival(client, serving)
	if err == nil || client.Host == "" || a.leadsTo == nil {
		return at, unseen, err
	}
	theirs := a.resolve(client.Host)
	isOurs := slices.ContainsFunc(a.addresses, func(address string) bool {
		return address == client.Host || slices.ContainsFunc(a.resolve(address), func(ip string) bool { return slices.Contains(theirs, ip) })
	})
	// Without a word from DNS, an entry point that trusts forwarded headers is the sign of such a proxy.
	if !isOurs && (theirs != nil || slices.ContainsFunc(serving, func(p probe.Port) bool { return !p.TLS && a.entryPoints[p.Name].trustsOthers })) {
		return front{}.arrival(client, serving)
	}
	return nil, false, err
}

// visits returns a client's visits to the ports that serve a route, with any warning, or else why no client of its URL arrives.
func (a approach) visits(c *probe.Confirmation, client probe.Client, serving []probe.Port) (visits []*probe.Visit, warnings route.Warnings, _ error) {
	at, unseen, err := a.arrivalOf(client, serving)
	if len(serving) == 0 {
		err = fmt.Errorf("only redirects on entry point %q", a.config.EntryPoints[0])
	}
	if err != nil {
		return nil, nil, probe.Unfit(fmt.Errorf("%w; %s", err, a.advice()))
	}
	if secure := a.secureEntryPoint(); unseen && a.entryPoints[secure].tls != nil && !slices.Contains(a.config.EntryPoints, secure) {
		warnings = route.Warnings{fmt.Sprintf("the URL is https, but the route is not on Traefik's entry point %q, so something in front of Traefik must end TLS; if nothing does, %s",
			secure, a.advice())}
	}
	for _, port := range at {
		v := c.Visit(port, client.Host)
		v.Offloaded, visits = client.HTTPS && !port.TLS, append(visits, v)
	}
	return visits, warnings, nil
}

// mayOffload reports whether clients may come by HTTPS to an entry point that has no TLS.
func (a approach) mayOffload() bool { return a.config.impliedURL().Scheme == "https" || a.endsTLS() }

// reachOf returns what a revision's URL needs besides its class's settings.
func (a approach) reachOf(r route.Route, serving []probe.Port) record.Reach {
	base, public := a.config.impliedURL(), a.config.PublicURL != nil
	switch r.Protocol {
	case route.HTTP:
		return a.reach(base, public, serving)
	case route.Passthrough: // whose URL has only the port of an https one
		if reach := a.reach(url.URL{Scheme: "https"}, false, serving); !public || base.Scheme != "https" {
			return reach
		}
	case route.TCP:
	}
	return record.Reach{}
}

// checkURLPort is visits for a passthrough or tcp route, of which it only judges the URL's port.
func (a approach) checkURLPort(r route.Route, client probe.Client, ports []probe.Port) error {
	serving := slices.Clone(ports)
	for i := range serving {
		serving[i].TLS = true
	}
	if r.Protocol == route.TCP {
		client.Port = strconv.Itoa(r.Port)
	} else if !client.HTTPS {
		client.Port = ""
	}
	client.HTTPS = true
	if _, _, err := a.arrivalOf(client, serving); err != nil {
		return probe.Unfit(fmt.Errorf("%w; name that entry point for such routes in the class's settings", err))
	}
	return nil
}
