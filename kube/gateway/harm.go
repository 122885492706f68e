package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// place keeps a revision off the listeners that redirect its requests to HTTPS. If it has no host, and would take a path
// of someone's site, it returns the one host that it must keep to. client is how the request for its URL arrives,
// and isPublic tells whether its host is known to be the one that people use, and not just the Gateway's address.
func (n neighbourhood) place(state State, rev *record.Revision, client probe.Client, isPublic bool) (p probe.Placement, hostname string) {
	r := rev.Route
	if r.Protocol != route.HTTP {
		return p, ""
	}
	above, listeners := n.above(rev), state.Listeners(r.Protocol, r.Namespace)
	var redirect, site string
	for _, l := range listeners {
		attached := slices.DeleteFunc(slices.Clone(above), func(h matcher) bool { return !h.attaches(state, l) })
		redirects := func(h matcher) bool {
			return h.toHTTPS && !l.secure() && (r.Host == "" || covers(l.hostname(), r.Host)) && h.ranks(l, client.Host, h.match) != nil
		}
		if i := slices.IndexFunc(attached, redirects); i >= 0 {
			redirect = fmt.Sprintf("the route %s only redirects these requests on listener %q", attached[i].name(), l.Name)
			continue
		}
		p.Only = append(p.Only, string(l.Name))
		if i := slices.IndexFunc(attached, func(h matcher) bool { return losesTo(r, h, l, client.Host) }); i >= 0 && !state.choosesHostFirst() {
			site = attached[i].name()
		}
	}
	switch {
	case redirect == "":
		p.Only = nil
	case p.Only == nil || len(keepTo(p.Only, state.arrivals(r, client))) == 0:
		p.Harm = route.Conflict.Errorf("%s; the route needs a listener for HTTPS, and a URL with https", redirect)
	}
	switch {
	case site == "":
		return p, ""
	case !isPublic || checkHost(route.Route{Host: client.Host}) != nil:
		return probe.Placement{Harm: route.Conflict.Errorf("without a host, this route would take its path from the site of the route %s; "+
			"give it a host, or have the operator set LIVEROUTE_PUBLIC_URL", site)}, ""
	}
	return p, client.Host
}

// losesTo reports whether a route that names hosts would lose requests to one without any, on other hosts than the clients' own.
// That is where the longer path wins.
func losesTo(r route.Route, h matcher, l Listener, own string) bool {
	_, isRecord := record.IDOf(h.Metadata.Name)
	switch names := h.Spec.Hostnames; {
	case r.Host != "", isRecord && h.Metadata.Namespace == r.Namespace: // a caller's own routes are no neighbours
		return false
	case len(names) == 0: // it has the listener's, and so would ours
		return !isRecord && l.hostname() != "" && l.hostname() != own
	default:
		return (r.Path != "/" || r.Index != "") && slices.ContainsFunc(names, func(name gatewayv1.Hostname) bool { return string(name) != own })
	}
}

// hiddenBy refuses a new route for the public host while routes without a host are reached there.
func (p *proxy) hiddenBy(ctx context.Context, others *neighbours, around neighbourhood, state State, rev *record.Revision, listeners []Listener) error {
	r := rev.Route
	if rev.ID != "" || state.isTraefik() || r.Protocol != route.HTTP || p.PublicURL == nil || r.Host != strings.ToLower(p.PublicURL.Hostname()) {
		return nil
	}
	ours := p.wanted(rev)
	isStored := func(h matcher) bool { return h.name() == ours.name() && h.Spec.ParentRefs != nil }
	if slices.ContainsFunc(around, func(listing index) bool { return slices.ContainsFunc(listing[ours.matches()[0].matchKey], isStored) }) {
		return nil
	}
	hostless, err := others.list(ctx, listSource{kind: HTTPRoutes, labels: kube.ManagedByLabel + "=" + kube.Manager + ",!" + record.AnyHostSelector})
	if err != nil {
		return probe.HarmUnknown(fmt.Errorf("liveroute %w", probe.ListingNeighbours(err)))
	}
	for _, h := range slices.Concat(slices.Collect(maps.Values(hostless))...) {
		if h.kind == aPath && h.Spec.Hostnames == nil && slices.ContainsFunc(listeners, func(l Listener) bool { return !l.takesOneName() && h.attaches(state, l) }) {
			return route.Conflict.Errorf("host: on this Gateway, a route for %s would hide the routes without a host that are reached there, such as %s; leave the host out", r.Host, h.name())
		}
	}
	return nil
}

// serves reports whether another route may have a revision's requests now, and would keep them during its trial.
func (n neighbourhood) serves(state State, rev *record.Revision) bool {
	r := rev.Route
	listeners := state.Listeners(r.Protocol, r.Namespace)
	return r.Protocol == route.HTTP && slices.ContainsFunc(n.above(rev), func(h matcher) bool {
		return slices.ContainsFunc(listeners, func(l Listener) bool {
			switch {
			case !h.attaches(state, l):
				return false
			case r.Host == "":
				return true
			case state.choosesHostFirst() && l.hostname() != r.Host: // where even a trial rule would hide the routes for wider hosts
				return slices.Contains(h.Spec.Hostnames, gatewayv1.Hostname(r.Host))
			}
			return h.ranks(l, r.Host, h.match) != nil
		})
	})
}

// above returns the other routes that have a revision's path, or one above it, as a prefix.
func (n neighbourhood) above(rev *record.Revision) (all []matcher) {
	own := (&record.Record{ID: rev.Route.Identity().ID()}).Name()
	for _, prefix := range route.Prefixes(rev.Route.Path) {
		for _, listing := range n {
			all = append(all, listing[matchKey{aPath, string(gatewayv1.PathMatchPathPrefix) + " " + strings.TrimSuffix(prefix, "/")}]...)
		}
	}
	return slices.DeleteFunc(all, func(h matcher) bool { return h.Metadata.Name == own })
}

func (o *routeObject) name() string { return o.Metadata.Namespace + "/" + o.Metadata.Name }

func redirectsToHTTPS(r rule) bool {
	return slices.ContainsFunc(r.Filters, func(f gatewayv1.HTTPRouteFilter) bool { return value(value(f.RequestRedirect).Scheme) == "https" })
}

// keepTo returns the listeners that have one of some names, or all if none is given.
func keepTo(names []string, listeners []Listener) []Listener {
	return slices.DeleteFunc(listeners, func(l Listener) bool { return names != nil && !slices.Contains(names, string(l.Name)) })
}
