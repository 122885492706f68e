package traefik

import (
	"cmp"
	"slices"
	"strings"

	traefikv1 "github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
	"github.com/liveroute/liveroute/kube/traefik/api"
)

// surroundings is what a route meets in Traefik, however that was found out.
type surroundings struct {
	// replica is the one that was asked, if its API was.
	replica probe.Replica
	approach
	// http has the neighbours' HTTP routers. ours, which may be thousands and seldom matter, has the rest.
	http, ours, tcp api.Table
	// byRoute has those of ours, by their route's id.
	byRoute       map[string]api.Table
	serviceUnread bool
	// hasClosed is set if one of ours is behind a login.
	hasClosed bool
	// countsNegated is set if Traefik gives a router's TLS options also to a host that its rule excludes.
	countsNegated bool
}

// sortOut takes all HTTP routers, so that no route of a batch has to pass over liveroute's others.
func (s *surroundings) sortOut(all api.Table) {
	s.byRoute = map[string]api.Table{}
	for _, r := range all {
		if r.Ours() {
			s.ours, s.byRoute[r.ID()] = append(s.ours, r), append(s.byRoute[r.ID()], r)
			s.hasClosed = s.hasClosed || isClosed(r)
		} else {
			s.http = append(s.http, r)
		}
	}
}

// fit keeps a revision to the entry points on which it harms nobody, and ranks it among some neighbours there.
func (s surroundings) fit(rev *record.Revision, rankAmong api.Table) error {
	placement, entryPoints := s.place(rev), s.config.EntryPoints
	if placement.Only != nil {
		entryPoints = placement.Only
	}
	there := func(r *api.Router) bool { return r.Uses(entryPoints) }
	ranking := rank(rev, neighbours{rankAmong.Where(there), s.config.publicHost(), func() api.Table { return s.ours.Where(there) }})
	switch {
	case len(ranking.except) <= mostExceptions:
	case rev.Vetted:
		ranking.priority, ranking.except = rev.Priority, rev.Except
	case rev.Route.Host == "":
		ranking.except, placement = nil, probe.Placement{Harm: errTooManySites}
	default:
		ranking.except, placement = nil, probe.Placement{Harm: route.Conflict.Errorf("this route would outrank the routers of too many paths below it; give it a deeper path")}
	}
	rev.Priority, rev.Except, rev.Unranked = ranking.priority, ranking.except, false
	return probe.Place(rev, placement)
}

var errTooManySites = route.Conflict.Errorf("a route without a host would outrank the routers of more than %d hosts; give it a host", mostExceptions/2)

// place leaves a redirect its entry point, and finds the harm that a revision would do on each of the others.
// A neighbour that comes after a revision was vetted cannot take it off the proxy.
func (s surroundings) place(rev *record.Revision) (p probe.Placement) {
	var redirect error
	all := s.config.entryPointsFor(rev.Route.Identity())
	for _, name := range all {
		if err := s.redirectOn(name, rev); err != nil {
			redirect = err
		} else if rev.HostOptions != "" && s.config.TLS == nil && s.entryPoints[name].tls == nil {
			continue // its own TLS would turn a plain entry point into another
		} else if err := s.harmOn(name, rev); err != nil {
			p.Harm = err
		} else {
			p.Only = append(p.Only, name)
		}
	}
	switch len(p.Only) {
	case len(all):
		p.Only = nil
	case 0:
		p.Harm = cmp.Or(p.Harm, redirect)
	}
	return p
}

// serving returns the entry points on which a client can meet a revision that has been fitted.
func (s surroundings) serving(rev *record.Revision) (ports []probe.Port) {
	for _, name := range s.config.entryPointsOf(rev) {
		tls := s.tlsOn(name, rev)
		if rev.Route.Protocol != route.HTTP {
			ports = append(ports, probe.Port{Name: name, TLS: true})
		} else if !s.entryPoints[name].turnsAway(tls != nil, s.mayOffload()) {
			ports = append(ports, probe.Port{Name: name, TLS: tls != nil})
		}
	}
	return ports
}

// tlsOn returns the TLS that an HTTP route's router has on an entry point, or nil.
func (s surroundings) tlsOn(entryPoint string, rev *record.Revision) *api.TLS {
	own := s.config.tlsFor(rev)
	switch {
	case own == nil:
		return s.entryPoints[entryPoint].tls
	case own.Options == nil:
		return &api.TLS{}
	}
	return &api.TLS{Options: optionsName(rev.Route.Namespace, *own.Options)}
}

// optionsName returns the name by which Traefik knows the TLS options that an object of a namespace refers to.
func optionsName(namespace string, ref traefikv1.TLSOptionRef) string {
	if ref.Name == "default" || strings.Contains(ref.Name, "@") {
		return ref.Name
	}
	return cmp.Or(ref.Namespace, namespace) + "-" + ref.Name
}

func optionsOf(tls *api.TLS) string {
	name, _, _ := strings.Cut(cmp.Or(tls.Options, "default"), "@")
	return plainName(false, name)
}

// needsTCP reports whether a TCP router could lose connections to a revision.
func (s surroundings) needsTCP(rev *record.Revision) bool {
	return rev.Route.Protocol != route.HTTP ||
		slices.ContainsFunc(s.config.EntryPoints, func(name string) bool { return s.tlsOn(name, rev) != nil })
}

// redirectOn returns the refusal of a route whose requests an entry point redirects, whatever the priority of that.
func (s surroundings) redirectOn(entryPoint string, rev *record.Revision) error {
	r := rev.Route
	if r.Protocol != route.HTTP {
		return nil
	}
	if s.entryPoints[entryPoint].redirectsTo != "" {
		return route.Conflict.Errorf("Traefik only redirects on entry point %q; %s", entryPoint, s.adviceWithout(entryPoint))
	}
	if (rev.Vetted && rev.Only == nil) || s.tlsOn(entryPoint, rev) != nil {
		return nil
	}
	for _, n := range s.http {
		if n.HasNoBackend() && n.TLS == nil && n.Uses([]string{entryPoint}) && n.Takes(cmp.Or(r.Host, unknownHost), r.Page()) {
			return route.Conflict.Errorf("the router %q only redirects these requests on entry point %q; %s", n.Name, entryPoint, s.adviceWithout(entryPoint))
		}
	}
	return nil
}

func (s surroundings) harmOn(entryPoint string, rev *record.Revision) error {
	r, on := rev.Route, []string{entryPoint}
	r.Host = cmp.Or(r.Host, rev.Hostname)
	if r.Protocol != route.HTTP {
		if rev.Vetted {
			return nil
		}
		return checkConnections(r, s.tcp.On(on, r.Protocol == route.Passthrough).Where(neighbourOf(rev)))
	}
	tls := s.tlsOn(entryPoint, rev)
	switch {
	case tls == nil:
		return nil
	case r.Host == "" && optionsOf(tls) != "default":
		return route.Invalid.Errorf("host is required, since Traefik applies the TLS options %s only to a route with a host; "+
			"the operator can set LIVEROUTE_HOST, or do without the options with LIVEROUTE_TLS_OPTIONS=default", tls.Options)
	case rev.Vetted:
		return nil
	}
	https := s.http.Terminating(on)
	if !rev.Served() {
		https = append(https, s.ours.Terminating(on).Where(neighbourOf(rev))...)
	}
	return s.checkServerName(r.Host, tls, https, s.tcp.On(on, true))
}

// neighbourOf tells which routers a revision must leave as they are. For one that is served, those of liveroute's
// other routes do not count, since they may be about to take on the same new settings.
func neighbourOf(rev *record.Revision) func(*api.Router) bool {
	id := rev.Route.Identity().ID()
	return func(n *api.Router) bool { return !n.Ours() || (!rev.Served() && n.ID() != id) }
}

// checkConnections refuses a passthrough or tcp route that would outrank, or tie with, a TCP router for the very same connections.
func checkConnections(r route.Route, tcp api.Table) error {
	name, priority := r.Host, int64(usualPriority(r.Identity()))
	if r.Protocol == route.TCP {
		name, priority = "*", -1
	}
	for _, n := range tcp {
		if n.Rank() <= priority && slices.ContainsFunc(n.Values("HostSNI"), func(value string) bool { return strings.EqualFold(value, name) }) {
			return route.Conflict.Errorf("this route would take the connections of the TCP router %q; choose another host or port", n.Name)
		}
	}
	return nil
}

// checkServerName refuses an HTTPS route that would change how Traefik takes TLS connections for other paths than its own.
func (s surroundings) checkServerName(host string, tls *api.TLS, https, tcp api.Table) error {
	sharing := https.Where(func(n *api.Router) bool {
		return sharesHost(n, host) || (host == "" && !n.HasHost()) || (s.countsNegated && n.Excludes(host))
	})
	anotherTerminates := slices.ContainsFunc(sharing, func(n *api.Router) bool { return !n.Ours() })
	for _, n := range tcp {
		// Traefik prefers an HTTPS router to a TCP router, if both name the host or neither does.
		if !anotherTerminates && n.TakesServerName(host) && n.TakesServerName(unknownHost) == (host == "") {
			return route.Conflict.Errorf("an HTTPS route here would take all connections from the TCP router %q; choose another host", n.Name)
		}
	}
	for _, n := range sharing {
		if host != "" && optionsOf(n.TLS) != optionsOf(tls) {
			// Traefik renames a router while it is in such a conflict, and a withdrawn route's cause must not change with that.
			_, name, _ := strings.Cut(n.Name, "-conflicted-")
			return route.Conflict.Errorf("the router %q has other TLS options for host %s, and Traefik would drop both for its default; "+
				"choose another host, or have the operator set LIVEROUTE_TLS_OPTIONS", cmp.Or(name, n.Name), host)
		}
	}
	return nil
}
